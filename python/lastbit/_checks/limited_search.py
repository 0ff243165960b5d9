"""A search within a subject's limits. MPFR grades every call, so it is slower than the usual."""

import time

import numpy as np

from lastbit import _core
from lastbit._checks import limited
from lastbit._names import SIGNATURES, Profile, case_count
from lastbit._subjects import fitting
from lastbit._subjects.intake import Intake, parts_of

_MOST_MISSES = 1000
"""Cases in a row that cannot be made to fit, after which none is taken to."""


class Search:
    """Draws fresh cases from the families, and if it is guided, also varies the worst so far."""

    def __init__(self, op: str, dtype: str, seed: int, intake: Intake) -> None:
        self._op, self._dtype, self._intake = op, dtype, intake
        self._random = np.random.default_rng(seed)
        self._families = [each for each in _core.families(op, dtype) if not each.is_costly]
        self.summary = _core.Summary()
        self.calls: dict[str, _core.TestCase] = {}
        """By the key of their witness."""

    def _varied(self, case: _core.TestCase) -> _core.TestCase:
        record = case.record()
        call, dtype = limited.call_in(record), record["inputs"][0]["dtype"]
        size, share = 2.0 ** -self._random.uniform(1, 20), self._random.choice([0.05, 0.5, 1])
        for part in (
            p for name in SIGNATURES[self._op].inputs for p in parts_of(call.arrays[name])
        ):
            steps = self._random.normal(0, size, part.shape)
            with np.errstate(all="ignore"):
                moved = part * (1 + steps * (self._random.random(part.shape) < share))
                part[...] = fitting.rounded(moved, dtype)
        return limited.with_call(record, call)

    def _next_cases(self, is_guided: bool) -> list[_core.TestCase]:
        family = self._families[self._random.integers(len(self._families))]
        index = int(self._random.integers(case_count(self._op, family, Profile.QUICK)))
        seed = int(self._random.integers(2**63))
        fitted = limited.FittedFamily(self._op, self._dtype, family.name, seed, self._intake)
        worst = [self.calls[key] for key in ("tightest", "noisiest") if key in self.calls]
        if is_guided and worst and self._random.integers(2):
            return fitted.fitted(self._varied(worst[self._random.integers(len(worst))]), index)
        return fitted.fitted(fitted.original(index), index)

    def run(
        self, subject: _core.SubjectUnderTest, seconds: float, most_outputs: int, is_guided: bool
    ) -> None:
        deadline, misses = time.monotonic() + seconds, 0
        while misses < _MOST_MISSES and self.summary.outputs < most_outputs:
            before = self.summary.outputs
            for case in self._next_cases(is_guided):
                found = _core.replay(case, subject)
                found.attribute_to("search", 0)
                taken = [key for key in found.witnesses if self.summary.takes_witness(key, found)]
                self.calls |= dict.fromkeys(taken, case)
                self.summary.merge(found)
                if limited.lost_its_process(found):
                    return
            misses = 0 if self.summary.outputs > before else misses + 1
            if self.summary.calls and time.monotonic() > deadline:
                return
        if not self.summary.calls:
            self.summary = limited.outside("no case can be made to fit")
