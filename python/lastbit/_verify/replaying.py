"""Runs a kernel on a case that `verify` saved."""

import math

from lastbit._verify import cases, trials, verdicts
from lastbit._verify.judging import MpfrTime
from lastbit._verify.kernel import Inconclusive, Kernel
from lastbit._verify.symbols import Unsupported
from lastbit._verify.tally import Tally

_MPFR_TIME = MpfrTime(5, 30)


def replay(case: cases.Case, kernel: Kernel, name: str) -> verdicts.Conclusion:
    tally, refusal = Tally(is_replay=True), None
    try:
        for given, expected in case.calls:
            if not kernel.is_lost:
                tally.add(trials.run(kernel, given, expected, math.inf, _MPFR_TIME, case.limit))
    except (Unsupported, Inconclusive) as error:
        refusal = error
    return verdicts.conclude(name, tally, kernel, refusal)
