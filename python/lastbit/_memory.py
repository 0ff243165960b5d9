"""Refuses work that cannot fit in memory, before it begins.

Left to run out, MPFR and safetensors abort, or else the system kills the process.
"""

import mmap
import os

from lastbit import _core


class Shortage(MemoryError):
    """One whose message is for the user."""


def shortage(purpose: str, size: int | None = None) -> Shortage:
    amount = f"at least {size >> 20:,} MiB, which is " if size else ""
    return Shortage(
        f"{purpose} takes {amount}more memory than this process can have; grade fewer or shorter "
        "rows at a time"
    )


def require_address_space(size: int, purpose: str) -> None:
    """That is all that a mapped file takes."""
    try:
        mmap.mmap(-1, max(size, 1), mmap.MAP_PRIVATE, mmap.PROT_READ).close()
    except OSError:
        raise shortage(purpose, size) from None


def require(size: int, purpose: str) -> None:
    if size > os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE:
        raise shortage(purpose, size)
    require_address_space(size, purpose)


def least_to_grade(op: str, dtype: str, elements: int, outputs: int, row: int) -> int:
    """In bytes. It errs low, so that nothing is refused that would have fitted."""
    if _core.can_screen(op, dtype):
        return 48 * row
    return (16 * elements + 40 * outputs) * (2 if "complex" in dtype else 1)
