"""Times the Python kernels of two revisions, in the gate's rounds."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from lastbit._gate import rounds, stretches
from lastbit._names import is_function, signature_of
from lastbit._subjects import dynamo, fitting, interpreter
from lastbit._subjects.functions import FunctionAdapter
from lastbit._subjects.intake import Intake
from lastbit._subjects.stopwatch import Benchmark, Stopwatch
from lastbit._system.workers import ProgressBar
from lastbit._timing import forks
from lastbit._timing.programs import BenchmarkError

_IN_CACHE, _ON_A_GPU = 1 << 16, 1 << 24
INTERPRETED = "times of Triton's interpreter say nothing of a GPU"
_SIDES: tuple[rounds.Side, ...] = ("BASE", "HEAD")


@dataclass(frozen=True)
class Pair:
    name: str
    base: forks.Call
    head: forks.Call
    fails_in_base: bool = False
    """Whether its grading has already shown that."""
    is_redeclared: bool = False
    """Whether HEAD has leave to refuse BASE's input."""


def workload_for(op: str, intake: Intake) -> str:
    options, length = signature_of(op).options, fitting.nearest_length(intake, 1024, at_most=True)
    by_option = {"reduction": "reduction_none", "reduce": "sum_of_64", "dim": f"rows_of_{length}"}
    plain = "between_0_and_1" if is_function(op) else "normal"
    return next((name for option, name in by_option.items() if option in options), plain)


def named_op(subject: str, op: str, workload: str, dtype: str) -> forks.Sampler:
    source, _, name = subject.rpartition(":")
    adapter = FunctionAdapter(source, name)
    size, elements = ("gpu", _ON_A_GPU) if adapter.is_on_gpu else ("cache", _IN_CACHE)
    stopwatch = Stopwatch({subject: adapter})
    benchmark = Benchmark(op, workload, dtype, size, elements)
    try:
        # The interpreter is stopped as soon as it begins.
        with dynamo.compiled_only(), interpreter.as_on_a_gpu(interpreter.Use(), seconds=-1):
            sizes = stopwatch.prepare(subject, list(benchmark), "numpy")
    except interpreter.TooSlow:
        raise forks.NotTimedError(INTERPRETED) from None
    if not sizes:
        raise forks.NotTimedError("it does not take the input that is timed")
    return stopwatch.sample


class _Timers:
    """Both sides of a round are timed together, when the first is asked for."""

    def __init__(
        self, measure: Callable[[int, float], list[forks.Times]], settings: rounds.Settings
    ) -> None:
        self._measure, self._settings = measure, settings
        self._waiting: dict[rounds.Side, forks.Times] = {}

    def _fastest(self, side: rounds.Side, samples: int, seconds: float) -> float:
        if side not in self._waiting:
            self._waiting = dict(zip(_SIDES, self._measure(samples, seconds), strict=True))
        times = self._waiting.pop(side)
        if reason := times.error or times.not_timed_because:
            raise BenchmarkError(reason)
        return min(times.nanoseconds)

    def short(self, side: rounds.Side, repetitions: int) -> float:
        # Samples cost little beside starting the two processes.
        return self._fastest(side, 3 * repetitions, self._settings.min_time)

    def long(self, side: rounds.Side) -> float:
        return self._fastest(side, 1, max(self._settings.stretch, self._settings.min_time))


def _excuse(pair: Pair, base: forks.Times, head: forks.Times) -> str:
    """Why the two cannot be compared, through no fault of the change."""
    if head.not_timed_because and not base.not_timed_because and not base.error:
        return f"in HEAD, {head.not_timed_because}"
    if base.error and pair.fails_in_base:
        return "it fails in BASE"
    if head.error and pair.is_redeclared:
        return "HEAD no longer takes BASE's example"
    return base.not_timed_because


def compare(
    pairs: Sequence[Pair],
    settings: rounds.Settings,
    timeout: float,
    time_in_turn: forks.Timer,
    bar: ProgressBar,
) -> tuple[list[rounds.Comparison], dict[str, str]]:
    """With the names of those that were not timed, and why."""
    generator = random.Random(settings.seed)

    def measure(pair: Pair, samples: int, seconds: float) -> list[forks.Times]:
        is_cpu_time, seed = settings.clock == "cpu_time", generator.getrandbits(64)
        plan = forks.Plan(samples, seconds, is_cpu_time, timeout, seed)
        return time_in_turn([pair.base, pair.head], plan)

    with bar("Timing") as progress:
        # This also loads the libraries and fills compilers' caches, outside the rounds' time.
        excuses = {pair.name: _excuse(pair, *measure(pair, 0, 0)) for pair in pairs}
        timers = {
            pair.name: _Timers(partial(measure, pair), settings)
            for pair in pairs
            if not excuses[pair.name]
        }
        short = [{name: partial(each.short, s) for name, each in timers.items()} for s in _SIDES]
        found = rounds.compare(short[0], short[1], settings, progress)
    with bar("Stretches") as progress:
        long = [{name: partial(each.long, s) for name, each in timers.items()} for s in _SIDES]
        stretches.compare(found, long[0], long[1], settings, progress)
    return found, {name: excuse for name, excuse in excuses.items() if excuse}
