"""Refuses work that cannot fit in memory, before it begins.

Left to run out, MPFR and safetensors abort, or else the system kills the process.
"""

import os
import resource
from pathlib import Path

from lastbit import _core


class Shortage(MemoryError):
    """One whose message is for the user."""


def shortage(purpose: str, size: int | None = None) -> Shortage:
    amount = f"at least {size >> 20:,} MiB, which is " if size else ""
    return Shortage(
        f"{purpose} takes {amount}more memory than this process can have; grade fewer or shorter "
        "rows at a time"
    )


def require(size: int, purpose: str, *, is_mapped: bool = False) -> None:
    """A mapped file takes only address space."""
    page = resource.getpagesize()
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * page
    lacks_addresses = limit != resource.RLIM_INFINITY and in_use + size > limit
    if lacks_addresses or (not is_mapped and size > os.sysconf("SC_PHYS_PAGES") * page):
        raise shortage(purpose, size)


def least_to_grade(op: str, dtype: str, elements: int, outputs: int, row: int) -> int:
    """In bytes. It errs low, so that nothing is refused that would have fitted."""
    if _core.can_screen(op, dtype):
        return 48 * row
    return (16 * elements + 40 * outputs) * (2 if "complex" in dtype else 1)
