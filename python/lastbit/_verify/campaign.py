"""Tries a kernel on the example, on its variations and on other sizes, while the time lasts."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice, zip_longest

from lastbit._graph import OutOfTime
from lastbit._subjects.interpreter import TooSlow
from lastbit._verify import exact, explaining, scaling, sizes, trials
from lastbit._verify.calls import Input, tensors_of
from lastbit._verify.judging import MpfrTime
from lastbit._verify.kernel import Inconclusive, Kernel, describe_error
from lastbit._verify.limiting import Domain
from lastbit._verify.precision import Precision
from lastbit._verify.reference import Reference, Rejected
from lastbit._verify.symbols import TooLarge
from lastbit._verify.tally import Tally
from lastbit._verify.variations import ESSENTIAL, POSITIVE, Variations

# As shares of `seconds`.
_FOR_ONE_SIZE = 1 / 150
_FOR_ONE_INPUT = 1 / 25
_FOR_A_LARGE_INPUT = 1 / 10
_FOR_ONE_INTERPRETED_CALL = 1 / 10
_FOR_MPFR = 1 / 1500
_FOR_AN_MPFR_SAMPLE = 1 / 16
_FOR_MPFR_ON_THE_EXAMPLE = 1 / 60
# How many times fewer elements to try, when the cost is known only to be too high.
_BLIND_FACTOR = 8
_LEAST_GAIN = 1.3
_SECONDS_FOR_ELEMENT = 2e-8
# A copy for the kernel, one for the trace, the doubles, and a variation with its own doubles.
_BYTES_FOR_ELEMENT = 64

_Step = Callable[[], object]


class _Ended(Exception):
    """The kernel's process is gone."""


def _cost(trial: trials.Trial) -> float:
    """About how many seconds another input of these sizes takes."""
    elements = sum(x.numel() for x in tensors_of(trial.given.arguments))
    outputs = sum(math.prod(each.shape) for each in trial.expected.outputs)
    return (
        trial.expected.program.seconds
        + trial.kernel_seconds
        + (elements + 4 * outputs) * _SECONDS_FOR_ELEMENT
    )


@dataclass
class Campaign:
    kernel: Kernel
    reference: Reference
    precision: Precision
    seconds: float
    domain: Domain
    variations: Variations
    sized: sizes.SizedInputs | None
    may_skip_example: bool
    """Whether an example that is too large for an exact result gives way to a smaller one."""
    tally: Tally
    start: float = field(default_factory=time.monotonic)

    @property
    def end(self) -> float:
        return self.start + self.seconds

    @property
    def _patience(self) -> float:
        """For one call in Triton's interpreter. A first call loads much, whatever its size."""
        return max(_FOR_ONE_INTERPRETED_CALL * self.seconds, min(1, self.seconds / 4))

    def trial(self, given: Input, share: float = _FOR_MPFR, most: float = math.inf) -> trials.Trial:
        """Raises Rejected, Unsupported, Inconclusive, TooSlow or OutOfTime.

        Raises TooLarge if the exact result would take over `most` seconds.
        """
        if time.monotonic() > self.end:
            raise OutOfTime
        elements = sum(x.numel() for x in tensors_of(given.arguments))
        exact.require_memory(_BYTES_FOR_ELEMENT * elements)
        too_large = TooLarge("its exact result would take longer than `seconds` allows")
        if elements * _SECONDS_FOR_ELEMENT > most:
            raise too_large
        expected = self.reference.trace(given)(self.precision)
        if expected.program.seconds > most:
            raise too_large
        is_essential = len(self.tally.rows) <= ESSENTIAL
        mpfr = MpfrTime(share * self.seconds, is_essential * _FOR_AN_MPFR_SAMPLE * self.seconds)
        limit = self.tally.budget.limit(given.family)
        return trials.run(self.kernel, given, expected, self.end, mpfr, limit, self._patience)

    def _add(self, trial: trials.Trial) -> None:
        self.tally.add(trial)
        if self.kernel.is_lost:
            raise _Ended

    def _attempt(self, given: Input) -> trials.Trial | None:
        if self.domain.objection(given.arguments):
            return None
        try:
            trial = self.trial(replace(given, arguments=self.domain.clamped(given.arguments)))
        except Rejected:
            self.tally.rejected.append(given.words)
            return None
        except TooSlow:
            self.tally.too_slow.append(given.words)
            return None
        self._add(trial)
        return trial

    def _attempt_sizes(self, chosen: sizes.Sizes) -> float:
        """Returns about how many seconds one input of these sizes takes."""
        words, sized, variations = f"sizes {sizes.in_words(chosen)}", self.sized, self.variations
        assert sized
        try:
            arguments = sized.draw(chosen, variations.next_seed())
        except Exception:
            self.tally.rejected.append(words)
            return 0
        given = Input(words, arguments, variations.next_seed(), True, sizes=chosen, family="sizes")
        if not (trial := self._attempt(given)):
            return math.inf if words in self.tally.too_slow else 0
        # A narrow accumulator stalls only on a long sum of one sign.
        is_long = any(size > max(256, sized.defaults[name]) for name, size in chosen.items())
        if is_long and (positive := variations.vary(given, POSITIVE, variations.places(arguments))):
            self._attempt(replace(positive, words=f"{words}, {positive.words}", family="sizes"))
        return _cost(trial)

    def _attempt_short(self, chosen: sizes.Sizes) -> None:
        try:
            self._attempt_sizes(chosen)
        except TooLarge:
            self.tally.left_out.append(f"sizes {sizes.in_words(chosen)}, which are too large")

    def _lengthen(self, name: str) -> None:
        """The next length is tried if the cost, growing as it last did, stays affordable."""
        assert self.sized
        done: list[tuple[int, float]] = []
        for chosen in self.sized.long(name):
            if len(done) > 1:
                (shorter, less), (length, cost) = done[-2:]
                growth = min(max(math.log(cost / less, length / shorter), 1), 3)
                if cost * (chosen[name] / length) ** growth > self.seconds * _FOR_ONE_SIZE * 2:
                    return
            try:
                done.append((chosen[name], self._attempt_sizes(chosen) + 1e-6))
            except TooLarge:
                return
            if done[-1][1] > self.seconds * _FOR_ONE_SIZE:
                return

    def _try_example(self, example: Input) -> trials.Trial | None:
        """None if it is too large or too slow, and a smaller one may stand in for it."""
        most = _FOR_A_LARGE_INPUT * self.seconds if self.may_skip_example else math.inf
        try:
            return self.trial(example, _FOR_MPFR_ON_THE_EXAMPLE, most)
        except Rejected as error:
            cause = describe_error(error.__cause__ or error)
            raise ValueError(f"on the example, the reference raises {cause}") from error.__cause__
        except TooSlow:
            return None
        except TooLarge:
            if not self.may_skip_example:
                raise
            return None

    def _require_fault_of_its_own(self, failure: trials.Trial, example: Input) -> None:
        with suppress(TooSlow):
            if scaling.holds_at_full_size(
                failure, example, self.kernel, self.reference, self._patience
            ):
                return
        shapes = explaining.shapes(failure.given.arguments, self.kernel.names)
        raise Inconclusive(
            f"{explaining.cause(failure)}, but only on inputs that were cut to {shapes}, which it "
            "may not take; give a smaller example, or inputs as a function of sizes"
        )

    def _judge_example(self, example: Input) -> float:
        """Returns its cost, which is infinite if it was not judged."""
        if not (first := self._try_example(example)):
            return math.inf
        self._add(first)
        # A first call may have had much to load or to compile.
        is_unclear = 1 < first.kernel_seconds / (_FOR_ONE_INPUT * self.seconds) < 4
        return _cost((is_unclear and self._try_example(example)) or first)

    def _settle(self, example: Input) -> tuple[Input, float]:
        """Judges the example, and returns a version of it that is cheap enough to vary."""
        most, base, cost = _FOR_ONE_INPUT * self.seconds, example, self._judge_example(example)
        is_judged = cost < math.inf
        ladder = (
            scaling.Redraws(example, self.sized, self.domain)
            if self.sized
            else scaling.Cuts(example, self.reference, self.domain)
        )
        while cost > most and (
            given := ladder.smaller(2 * cost / most if cost < math.inf else _BLIND_FACTOR)
        ):
            try:
                trial = self.trial(given, most=_FOR_A_LARGE_INPUT * self.seconds)
            except (TooLarge, TooSlow):
                continue
            except Rejected:
                break
            if trial.kind and not self.sized and base is example:
                if is_judged and not self.kernel.is_lost:
                    break
                self._require_fault_of_its_own(trial, example)
            self._add(trial)
            if _cost(trial) * _LEAST_GAIN > cost:
                break
            base, cost = given, _cost(trial)
        if not self.tally.rows:
            raise Inconclusive(
                f"could not be judged in {self.seconds:g} seconds, even on the smallest inputs; "
                "give it more"
            )
        if base is not example:
            shapes = explaining.shapes(base.arguments, self.kernel.names)
            self.tally.smaller = shapes, is_judged
            if self.sized:
                self.sized.defaults = base.sizes
        return base, cost

    def _steps(self, base: Input, cost: float, earlier: Sequence[Input]) -> Iterator[_Step]:
        def attempts(inputs: Iterator[Input]) -> Iterator[_Step]:
            return (partial(self._attempt, given) for given in inputs)

        together = attempts(self.variations.together(base))
        alone = attempts(self.variations.alone(base))
        short = [
            partial(self._attempt_short, s) for s in (self.sized.short() if self.sized else ())
        ]
        long = [partial(self._lengthen, name) for name in base.sizes]
        yield from attempts(iter(earlier))
        if cost < _FOR_ONE_SIZE * self.seconds:
            yield from chain(together, short, alone, long)
            return
        # Time may run out, so each kind of input gets its turns.
        yield from islice(together, ESSENTIAL)
        turns = zip_longest(together, short[::-1], long)
        yield from filter(None, chain(chain.from_iterable(turns), alone))

    def run(self, example: Input, earlier: Sequence[Input]) -> None:
        """Raises Unsupported, Inconclusive, and ValueError if the reference refuses the example."""
        tally = self.tally
        try:
            for step in self._steps(*self._settle(example), earlier):
                step()
        except _Ended:
            tally.is_cut_short = True
            return
        except OutOfTime:
            tally.left_out.append(
                f"the other variations, since the {self.seconds:g} seconds ran out"
            )
        else:
            if not tally.too_slow:
                return
        tried = sum(row.family != "replay" for row in tally.rows) + len(tally.rejected)
        if tried <= ESSENTIAL:
            raise Inconclusive(
                f"was tried on only {explaining.counted(len(tally.rows), 'input')} in "
                f"{self.seconds:g} seconds, and a pass needs {ESSENTIAL + 1}; give smaller inputs "
                "or more seconds"
            )
