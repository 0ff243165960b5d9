"""Measures how often the gate is wrong on this machine, beside Google Benchmark's own method."""

import random
import statistics
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol

from lastbit import _core
from lastbit._gate import rounds, stretches
from lastbit._system.workers import Progress
from lastbit._timing.programs import BenchmarkError, Program, nanoseconds

PROGRAM = Program(Path(_core.__file__).with_name("lastbit-calibration"))

_REPETITIONS = 10
_SIGNIFICANCE = 0.05
# Google Benchmark aims this far past the least time that it is given.
_OVERSHOOT = 1.4

Verdicts = dict[str, rounds.Verdict]


@dataclass
class Rates:
    """Counts of comparisons. Each trial has one with no change, and one with a planted slowdown."""

    false_alarms: int = 0
    inconclusive_unchanged: int = 0
    caught: int = 0
    inconclusive_planted: int = 0
    missed: int = 0
    mean_seconds: float = 0

    def add(self, unchanged: Verdicts, planted: rounds.Verdict) -> None:
        has_alarm = "slower" in unchanged.values()
        self.false_alarms += has_alarm
        self.inconclusive_unchanged += not has_alarm and "inconclusive" in unchanged.values()
        self.caught += planted == "slower"
        self.inconclusive_planted += planted == "inconclusive"
        self.missed += planted in ("same", "faster")


class Planted(NamedTuple):
    """One benchmark does so much more work."""

    name: str
    percent: float


class Benchmarks(Protocol):
    def names(self) -> list[str]: ...

    def paired(self, planted: Planted | None, settings: rounds.Settings) -> list[rounds.Comparison]:
        """As the gate compares them."""

    def in_one_go(
        self, planted: Planted | None, repetitions: int, seconds: float, clock: str
    ) -> dict[str, list[float]]:
        """The nanoseconds of each repetition, which takes about `seconds`."""


class Compiled:
    def names(self) -> list[str]:
        return PROGRAM.names()

    def _program(self, planted: Planted | None) -> Program:
        return replace(PROGRAM, arguments=tuple(map(str, planted or ())))

    def paired(self, planted: Planted | None, settings: rounds.Settings) -> list[rounds.Comparison]:
        head = self._program(planted)
        found = rounds.compare(
            rounds.timers(PROGRAM, ".", settings), rounds.timers(head, ".", settings), settings
        )
        names = [each.name for each in found]
        long = [stretches.timers(program, names, settings) for program in (PROGRAM, head)]
        stretches.compare(found, long[0], long[1], settings)
        return found

    def in_one_go(
        self, planted: Planted | None, repetitions: int, seconds: float, clock: str
    ) -> dict[str, list[float]]:
        found = self._program(planted).measure(self.names(), repetitions, seconds / _OVERSHOOT)
        return {name: [nanoseconds(each, clock) for each in own] for name, own in found.items()}


def _verdicts(found: list[rounds.Comparison]) -> Verdicts:
    if errors := [each.message for each in found if each.verdict == "errored"]:
        raise BenchmarkError(errors[0])
    return {each.name: each.verdict for each in found}


def by_mann_whitney(base: list[float], head: list[float], limit: float) -> rounds.Verdict:
    """Its p-value alone would flag any difference, so it is given the gate's threshold too."""
    is_significant = _core.mann_whitney(base, head) < _SIGNIFICANCE
    is_large = statistics.median(head) > limit * statistics.median(base)
    return "slower" if is_significant and is_large else "same"


def measure(
    benchmarks: Benchmarks,
    trials: int,
    slowdown: float,
    settings: rounds.Settings,
    progress: Progress,
) -> tuple[Rates, Rates]:
    """The gate's rates, and those of one run after the other, given the same time."""
    names = benchmarks.names()
    generator = random.Random(settings.seed)
    paired, sequential = Rates(), Rates()
    for trial in range(trials):
        victim = names[trial % len(names)]
        slowed = Planted(victim, slowdown)

        started = time.monotonic()
        unchanged, planted = (
            _verdicts(benchmarks.paired(each, replace(settings, seed=generator.getrandbits(64))))
            for each in (None, slowed)
        )
        paired.add(unchanged, planted[victim])
        seconds = (time.monotonic() - started) / 2
        paired.mean_seconds += seconds / trials

        # The run in the middle is the base of both comparisons.
        started = time.monotonic()
        each_takes = seconds / 2 / (len(names) * _REPETITIONS)
        same, base, slow = (
            benchmarks.in_one_go(each, _REPETITIONS, each_takes, settings.clock)
            for each in (None, None, slowed)
        )
        sequential.add(
            {name: by_mann_whitney(base[name], same[name], settings.limit) for name in names},
            by_mann_whitney(base[victim], slow[victim], settings.limit),
        )
        sequential.mean_seconds += (time.monotonic() - started) * 2 / 3 / trials
        progress(trial + 1, trials)
    return paired, sequential
