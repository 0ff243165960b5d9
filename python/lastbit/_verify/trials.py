"""One input, through the kernel and the judge."""

import math
import time
from dataclasses import dataclass, field

from torch import Tensor

from lastbit._graph import NOISE_LIMIT
from lastbit._verify import exact, judging
from lastbit._verify.calls import Input
from lastbit._verify.kernel import Fault, Kernel
from lastbit._verify.reference import Expectation

_FAULT_NAMES = {
    "worst": "over_noise",
    "rms": "rms_over_noise",
    "cache": "cached_result",
    "mutation": "changed_input",
    "shape": "wrong_shape",
    "dtype": "wrong_dtype",
}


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
    def fault_name(self) -> str | None:
        """As results and budget files have it."""
        return self.kind and _FAULT_NAMES.get(self.kind, self.kind)

    @property
    def ratio(self) -> float:
        return math.inf if self.fault else self.worst.figures.worst if self.worst else -1


def judge(
    given: Input,
    expected: Expectation,
    got: list[Tensor],
    end: float,
    mpfr: judging.MpfrTime,
    limit: float = NOISE_LIMIT,
) -> Trial:
    """It must be over by `end`. Raises TooLarge or OutOfTime."""
    values = exact.evaluate(expected.program, end - time.monotonic())
    each = judging.MpfrTime(mpfr.for_all / max(len(got), 1), mpfr.for_a_sample / max(len(got), 1))
    outputs = [
        judging.judge(output.name, y, value, given.is_ordinary, each, limit)
        for output, y, value in zip(expected.outputs, got, values, strict=True)
    ]
    return Trial(given, expected, outputs)


def run(
    kernel: Kernel,
    given: Input,
    expected: Expectation,
    end: float,
    mpfr: judging.MpfrTime,
    limit: float = NOISE_LIMIT,
    patience: float = math.inf,
) -> Trial:
    """`patience` is the most seconds that Triton's interpreter gets."""
    exact.require_memory(expected.program.peak_bytes)
    try:
        got = kernel.run(given, expected, patience)
    except Fault as fault:
        return Trial(given, expected, fault=fault)
    # What a slow call returned is still worth the little time that judging it takes.
    end = max(
        end, time.monotonic() + min(kernel.last_seconds / 4, 2 * expected.program.seconds + 1)
    )
    trial = judge(given, expected, got, end, mpfr, limit)
    trial.kernel_seconds = kernel.last_seconds
    return trial
