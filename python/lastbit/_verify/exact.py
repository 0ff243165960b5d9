"""The certified values of a program's outputs, with their expected noise."""

import os
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lastbit._system import memory
from lastbit._verify.program import Program
from lastbit._verify.symbols import TooLarge, Unsupported

Reals = NDArray[np.float64]
Indices = NDArray[np.int64]

THREADS = len(os.sched_getaffinity(0))
_BITS = (192, 1024)
_AUDIT_WORK = 10_000


@dataclass
class Exact:
    """Of one output, in row-major order. The exact value is within `radius` of value + rest."""

    program: Program
    place: int
    value: Reals
    radius: Reals
    variance: Reals
    flags: NDArray[np.uint32]
    rest: Reals

    def _refine(self, elements: Indices, bits: int, work: int, seconds: float) -> None:
        found = self.program.graph.refine(self.place, elements, bits, work, seconds)
        if not found:
            return
        high, low, radius = np.array(found).T
        elements = elements[: len(found)]
        distance = np.abs(self.value[elements] - high + self.rest[elements] - low)
        if (distance > (self.radius[elements] + radius) * (1 + 2**-40)).any():
            raise Unsupported("float64 balls and MPFR disagree on it, which is a fault in lastbit")
        is_better = radius < self.radius[elements]
        for column, new in ((self.value, high), (self.rest, low), (self.radius, radius)):
            column[elements[is_better]] = new[is_better]

    def audit(self, elements: Indices) -> None:
        """Computes a few elements again with MPFR, as far as that is cheap."""
        self._refine(elements, _BITS[0], _AUDIT_WORK, 1)

    def narrow(self, elements: Indices, enough: Reals, seconds: float) -> None:
        """Takes elements in turn to MPFR, until their radii are `enough` or the time is spent."""
        end = time.monotonic() + seconds
        for bits in _BITS:
            elements = elements[self.radius[elements] > enough[elements]]
            if len(elements) and (left := end - time.monotonic()) > 0:
                self._refine(elements, bits, 2**62, left)


def require_memory(size: int) -> None:
    """Half of the machine's memory is left to the kernel and to everything else."""
    try:
        memory.require(2 * size, "it")
    except memory.Shortage:
        need = f"{size / 2**30:,.1f} GiB"
        raise TooLarge(f"its exact result needs {need}, which is too much memory here") from None


def evaluate(program: Program, seconds: float) -> list[Exact]:
    """Raises TooLarge, or _graph.OutOfTime."""
    graph = program.graph
    require_memory(program.peak_bytes)
    return [
        Exact(
            program,
            place,
            value.copy(),
            radius.copy(),
            variance.copy(),
            flags.copy(),
            np.zeros(len(value)),
        )
        for place, (value, radius, variance, flags) in enumerate(graph.evaluate(THREADS, seconds))
    ]
