"""Compares mean times over long stretches, which show a cost that is seldom paid."""

import random
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from lastbit._gate.rounds import RISK, Comparison, Series, Settings, Side
from lastbit._system.workers import Progress
from lastbit._timing.programs import BenchmarkError, Program

Timer = Callable[[], float]
"""Gives the mean nanoseconds of one stretch, in a fresh process. Raises BenchmarkError."""

# Other work disturbs most long stretches, so an interval would seldom show that a benchmark is not
# slower. But it disturbs either side as often, and so at least half of the rounds of an unchanged
# benchmark are within the threshold. Hardly any are if HEAD pays a cost in every stretch.
_LEAST_ROUNDS_WITHIN = 3
_LEAST_SHARE_WITHIN = 1 / 4
_MOST_ROUNDS = 40
# Bursts that happen to hit BASE could still clear a large slowdown, so the least disturbed
# stretches must also agree, to this factor beyond the threshold.
_MOST_BETWEEN_FASTEST = 1.25


def timers(program: Program, names: Sequence[str], settings: Settings) -> dict[str, Timer]:
    seconds = max(settings.stretch, settings.min_time)
    return {name: partial(program.fastest, name, 1, seconds, settings.clock) for name in names}


def _is_clear(series: Series, limit: float) -> bool:
    pairs = list(zip(series.base_ns, series.head_ns, strict=True))
    within = sum(head <= base * limit for base, head in pairs)
    if within < max(_LEAST_ROUNDS_WITHIN, _LEAST_SHARE_WITHIN * len(pairs)):
        return False
    return min(series.head_ns) <= min(series.base_ns) * limit * _MOST_BETWEEN_FASTEST


def _run_rounds(
    found: Comparison,
    timers: Mapping[Side, Timer],
    limit: float,
    risk: float,
    generator: random.Random,
) -> None:
    series = found.stretches = Series()
    while not _is_clear(series, limit):
        if series.low > limit:
            found.verdict, found.is_by_stretches = "slower", True
            found.message = (
                "its mean over long stretches is slower, though its fastest runs may not be"
            )
            return
        if len(series.base_ns) == _MOST_ROUNDS:
            found.verdict, found.is_by_stretches = "inconclusive", True
            found.message = "its mean over long stretches seemed slower, but stayed unclear"
            return
        times = {}
        for side in generator.sample(list(timers), 2):
            try:
                times[side] = timers[side]()
            except BenchmarkError as error:
                found.record_error(side, error)
                return
        series.add(times["BASE"], times["HEAD"], risk)


def compare(
    found: Sequence[Comparison],
    base: Mapping[str, Timer],
    head: Mapping[str, Timer],
    settings: Settings,
    progress: Progress = lambda _done, _total: None,
) -> None:
    """Revises the verdicts of the benchmarks that the short rounds did not fail."""
    chosen = [each for each in found if each.verdict in ("faster", "same", "inconclusive")]
    generator = random.Random(settings.seed)
    for done, each in enumerate(chosen, 1):
        # The square is the risk of a short series and its confirmation together.
        risk = RISK**2 / len(chosen)
        _run_rounds(
            each,
            {"BASE": base[each.name], "HEAD": head[each.name]},
            settings.limit,
            risk,
            generator,
        )
        progress(done, len(chosen))
