"""One input, through the kernel and the judge."""

import math
import time
from dataclasses import dataclass, field

from torch import Tensor

from lastbit._verify import exact, judging
from lastbit._verify.calls import Input
from lastbit._verify.kernel import Fault, Kernel
from lastbit._verify.reference import Expectation


@dataclass
class Trial:
    given: Input
    expected: Expectation
    outputs: list[judging.Judged] = field(default_factory=list)
    fault: Fault | None = None
    """One that is not a matter of accuracy."""
    kernel_seconds: float = 0
    earlier: "Trial | None" = None
    """The one whose result the kernel returned again."""

    @property
    def worst(self) -> judging.Judged | None:
        """A wrong output comes before the wrong gradients that follow from it."""
        failed = (each for each in self.outputs if each.figures.fault)
        judged = (each for each in self.outputs if each.counts["judged"])
        return next(failed, None) or max(judged, key=lambda each: each.figures.worst, default=None)

    @property
    def kind(self) -> str | None:
        """Of its fault, if it has one."""
        return self.fault.kind if self.fault else self.worst.figures.fault if self.worst else None

    @property
    def ratio(self) -> float:
        return math.inf if self.fault else self.worst.figures.worst if self.worst else -1


def judge(
    given: Input, expected: Expectation, got: list[Tensor], end: float, mpfr: judging.MpfrTime
) -> Trial:
    """It must be over by `end`. Raises TooLarge or OutOfTime."""
    values = exact.evaluate(expected.program, end - time.monotonic())
    each = judging.MpfrTime(mpfr.for_all / max(len(got), 1), mpfr.for_a_sample / max(len(got), 1))
    outputs = [
        judging.judge(output.name, y, value, given.is_ordinary, each)
        for output, y, value in zip(expected.outputs, got, values, strict=True)
    ]
    return Trial(given, expected, outputs)


def run(
    kernel: Kernel, given: Input, expected: Expectation, end: float, mpfr: judging.MpfrTime
) -> Trial:
    exact.require_memory(expected.program.peak_bytes)
    start = time.monotonic()
    try:
        got = kernel.run(given, expected)
    except Fault as fault:
        return Trial(given, expected, fault=fault)
    seconds = time.monotonic() - start
    trial = judge(given, expected, got, end, mpfr)
    trial.kernel_seconds = seconds
    return trial
