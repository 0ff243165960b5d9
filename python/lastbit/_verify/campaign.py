"""Tries a kernel on the example, on its variations and on other sizes, while the time lasts."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from lastbit._graph import OutOfTime
from lastbit._verify import sizes, trials
from lastbit._verify.calls import Input, tensors_of
from lastbit._verify.judging import MpfrTime
from lastbit._verify.kernel import Kernel, describe_error
from lastbit._verify.precision import Precision
from lastbit._verify.reference import Reference, Rejected
from lastbit._verify.symbols import TooLarge
from lastbit._verify.tally import Tally
from lastbit._verify.variations import ESSENTIAL, POSITIVE, Variations

# As shares of `seconds`.
_FOR_ONE_SIZE = 1 / 150
_FOR_MPFR = 1 / 1500
_FOR_AN_MPFR_SAMPLE = 1 / 16
_FOR_MPFR_ON_THE_EXAMPLE = 1 / 60


@dataclass
class Campaign:
    kernel: Kernel
    reference: Reference
    precision: Precision
    seconds: float
    tally: Tally = field(default_factory=Tally)
    start: float = field(default_factory=time.monotonic)

    @property
    def end(self) -> float:
        return self.start + self.seconds

    def trial(self, given: Input, share: float = _FOR_MPFR) -> trials.Trial:
        """Raises Rejected, Unsupported or OutOfTime."""
        if time.monotonic() > self.end:
            raise OutOfTime
        expected = self.reference.trace(given)(self.precision)
        is_essential = len(self.tally.rows) <= ESSENTIAL
        mpfr = MpfrTime(share * self.seconds, is_essential * _FOR_AN_MPFR_SAMPLE * self.seconds)
        return trials.run(self.kernel, given, expected, self.end, mpfr)

    def _attempt(self, given: Input) -> trials.Trial | None:
        try:
            trial = self.trial(given)
        except Rejected:
            self.tally.rejected.append(given.words)
            return None
        self.tally.add(trial)
        return trial

    def _attempt_all(self, inputs: Iterable[Input]) -> None:
        for given in inputs:
            self._attempt(given)

    def _attempt_sizes(
        self, sized: sizes.SizedInputs, chosen: sizes.Sizes, variations: Variations
    ) -> float:
        """Returns about how many seconds one input of these sizes takes."""
        words = f"sizes {sizes.in_words(chosen)}"
        try:
            arguments = sized.draw(chosen, variations.next_seed())
        except Exception:
            self.tally.rejected.append(words)
            return 0
        given = Input(words, arguments, variations.next_seed(), is_ordinary=True, sizes=chosen)
        if not (trial := self._attempt(given)):
            return 0
        # A narrow accumulator stalls only on a long sum of one sign.
        is_long = any(size > max(256, sized.defaults[name]) for name, size in chosen.items())
        if is_long and (
            positive := variations.vary(arguments, POSITIVE, variations.places(arguments))
        ):
            self._attempt(replace(positive, words=f"{words}, {positive.words}", sizes=chosen))
        elements = sum(x.numel() for x in tensors_of(arguments))
        outputs = sum(math.prod(each.shape) for each in trial.expected.outputs)
        return (
            trial.expected.program.seconds + trial.kernel_seconds + (elements + 4 * outputs) * 2e-8
        )

    def _lengthen(self, sized: sizes.SizedInputs, name: str, variations: Variations) -> None:
        """The next length is tried if the cost, growing as it last did, stays affordable."""
        done: list[tuple[int, float]] = []
        for chosen in sized.long(name):
            if len(done) > 1:
                (shorter, less), (length, cost) = done[-2:]
                growth = min(max(math.log(cost / less, length / shorter), 1), 3)
                if cost * (chosen[name] / length) ** growth > self.seconds * _FOR_ONE_SIZE * 2:
                    return
            try:
                done.append((chosen[name], self._attempt_sizes(sized, chosen, variations) + 1e-6))
            except TooLarge:
                return
            if done[-1][1] > self.seconds * _FOR_ONE_SIZE:
                return

    def run(self, example: Input, variations: Variations, sized: sizes.SizedInputs | None) -> None:
        """Raises Unsupported, and ValueError if the reference refuses the example."""
        tally = self.tally
        try:
            try:
                tally.add(self.trial(example, _FOR_MPFR_ON_THE_EXAMPLE))
            except Rejected as error:
                cause = describe_error(error.__cause__ or error)
                raise ValueError(
                    f"on the example, the reference raises {cause}"
                ) from error.__cause__
            self._attempt_all(variations.together(example.arguments))
            for chosen in sized.short() if sized else ():
                assert sized
                try:
                    self._attempt_sizes(sized, chosen, variations)
                except TooLarge:
                    tally.left_out.append(f"sizes {sizes.in_words(chosen)}, which are too large")
            self._attempt_all(variations.alone(example.arguments))
            for name in sized.defaults if sized else ():
                assert sized
                self._lengthen(sized, name, variations)
        except OutOfTime:
            if len(tally.rows) + len(tally.rejected) <= ESSENTIAL:
                raise TooLarge(
                    f"only {len(tally.rows)} inputs fitted in {self.seconds:g} seconds, and a pass "
                    f"needs {ESSENTIAL + 1}"
                ) from None
            tally.left_out.append(
                f"the other variations, since the {self.seconds:g} seconds ran out"
            )
