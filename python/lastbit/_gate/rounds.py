"""Times two sets of benchmarks in paired rounds, until each comparison is clear."""

import math
import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from lastbit import _core
from lastbit._system.workers import Progress
from lastbit._timing.programs import BenchmarkError, Program

RISK = 0.01
"""The chance that any of a gate's intervals misses its ratio."""

_MOST_REPETITIONS = 5
_NANOSECONDS_TO_REPEAT_FOR = 1e7
_ROUNDS_TO_SUSPECT = 8
_SUSPECTS_WEIGHT = 3
"""Their rounds, all together, for each round of the rest."""

Verdict = Literal["faster", "same", "slower", "inconclusive", "added", "removed", "errored"]
Side = Literal["BASE", "HEAD"]
Timer = Callable[[int], float]
"""Takes a number of repetitions, and gives nanoseconds. Raises BenchmarkError."""


@dataclass(frozen=True)
class Settings:
    threshold: float = 3
    """In percent."""
    seconds: float | None = None
    min_time: float = 0.0005
    clock: str = "real_time"
    seed: int | None = None
    stretch: float = 0.1
    """In seconds."""

    @property
    def limit(self) -> float:
        return 1 + self.threshold / 100


def timers(program: Program, pattern: str, settings: Settings) -> dict[str, Timer]:
    def fastest(name: str, repetitions: int) -> float:
        # Other work can only add time, and seldom interrupts every one of several short runs.
        return program.fastest(name, repetitions, settings.min_time, settings.clock)

    return {name: partial(fastest, name) for name in program.names(pattern)}


@dataclass
class Series:
    """Paired times, and what they show of the ratio of HEAD's to BASE's."""

    base_ns: list[float] = field(default_factory=list)
    head_ns: list[float] = field(default_factory=list)
    low: float = 0
    ratio: float = 1
    high: float = math.inf

    def add(self, base: float, head: float, risk: float) -> None:
        self.base_ns.append(base)
        self.head_ns.append(head)
        ratios = [after / before for before, after in zip(self.base_ns, self.head_ns, strict=True)]
        self.low, self.ratio, self.high = _core.median_interval(ratios, risk)


@dataclass
class Comparison:
    name: str
    verdict: Verdict = "inconclusive"
    series: Series = field(default_factory=Series)
    confirmation: Series | None = None
    """Fresh rounds, begun once the first ones show a regression."""
    stretches: Series | None = None
    is_by_stretches: bool = False
    """Whether those gave the verdict."""
    errored_in: Side | None = None
    message: str = ""

    def record_error(self, side: Side, error: BenchmarkError) -> None:
        self.verdict, self.errored_in, self.message = "errored", side, f"in {side}: {error}"


class _PairedRounds:
    def __init__(self, name: str, base: Timer | None, head: Timer | None, limit: float) -> None:
        self.found = Comparison(name)
        self._timers = {"BASE": base, "HEAD": head}
        self._limit = limit
        self._repetitions = 1
        self._most_rounds = math.inf
        self.is_settled = base is None or head is None
        if self.is_settled:
            self.found.verdict = "added" if base is None else "removed"

    @property
    def is_suspect(self) -> bool:
        series = self.found.series
        is_slow = len(series.base_ns) >= _ROUNDS_TO_SUSPECT and series.ratio > self._limit
        return is_slow or self.found.confirmation is not None

    def _time(self, order: Sequence[Side]) -> dict[str, float]:
        """Nothing, if either side errs."""
        times: dict[str, float] = {}
        for side in order:
            try:
                if timer := self._timers[side]:
                    times[side] = timer(self._repetitions)
            except BenchmarkError as error:
                self.found.record_error(side, error)
                self.is_settled = True
                return {}
        return times

    def warm_up(self) -> None:
        """HEAD goes first, since its error is the one to report if both have one."""
        if self.found.verdict != "removed" and (times := self._time(["HEAD", "BASE"])):
            affordable = int(_NANOSECONDS_TO_REPEAT_FOR / max(times.values()))
            self._repetitions = min(max(affordable, 1), _MOST_REPETITIONS)

    def run_round(self, head_first: bool, risk: float) -> None:
        if not (times := self._time(["HEAD", "BASE"] if head_first else ["BASE", "HEAD"])):
            return
        found = self.found
        if found.confirmation:
            # The first rounds have paid for the number of benchmarks.
            found.confirmation.add(times["BASE"], times["HEAD"], RISK)
            if found.confirmation.low > self._limit:
                found.verdict, found.message = "slower", ""
            elif found.confirmation.high < self._limit:
                found.message = "it was slower at first, but not in fresh rounds"
            self.is_settled = not found.confirmation.low <= self._limit <= found.confirmation.high
            return
        series = found.series
        series.add(times["BASE"], times["HEAD"], risk)
        if series.low > self._limit:
            found.verdict, found.confirmation = "inconclusive", Series()
            found.message = "it was slower at first, and time ran out before that was confirmed"
        elif series.high < self._limit:
            # This stands even if the interval widens again, since the risk covers every round.
            found.verdict = "faster" if series.high < 1 / self._limit else "same"
            self.is_settled = found.verdict == "faster" or series.low > 1 / self._limit
            # Whether it is faster changes no outcome, and is worth only as many rounds again.
            self._most_rounds = min(self._most_rounds, 2 * len(series.base_ns))
        if found.verdict == "same" and len(series.base_ns) >= self._most_rounds:
            self.is_settled = True


def _next_round(benchmarks: Sequence[_PairedRounds], share_spent: float) -> list[_PairedRounds]:
    """Whether a benchmark regressed comes before whether it got faster."""
    unsettled = [each for each in benchmarks if not each.is_settled]
    if share_spent >= 1:
        return [each for each in unsettled if each.found.confirmation and share_spent < 1.5]
    unclear = [each for each in unsettled if each.found.verdict == "inconclusive"]
    suspects = [each for each in unclear if each.is_suspect]
    others = [each for each in unclear if not each.is_suspect]
    # On a noisy machine the others may never settle, and must not starve a likely regression.
    turns = max(_SUSPECTS_WEIGHT * len(others) // max(len(suspects), 1), 1)
    return others + suspects * turns or unsettled


def compare(
    base: Mapping[str, Timer],
    head: Mapping[str, Timer],
    settings: Settings,
    progress: Progress = lambda _done, _total: None,
    now: Callable[[], float] = time.monotonic,
) -> list[Comparison]:
    benchmarks = [
        _PairedRounds(name, base.get(name), head.get(name), settings.limit)
        for name in {**head, **base}
    ]
    started = now()
    for benchmark in benchmarks:
        benchmark.warm_up()
    paired = sum(not each.is_settled for each in benchmarks)
    seconds = settings.seconds or max(10, 1.5 * paired, 60 * (now() - started))

    generator = random.Random(settings.seed)
    while chosen := _next_round(benchmarks, (now() - started) / seconds):
        generator.shuffle(chosen)
        for benchmark in chosen:
            if not benchmark.is_settled:
                benchmark.run_round(generator.random() < 0.5, RISK / paired)
        progress(sum(each.is_settled for each in benchmarks), len(benchmarks))
    return [each.found for each in benchmarks]
