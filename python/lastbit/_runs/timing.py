"""A run's timings, in groups that can be done and kept one by one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lastbit import _core
from lastbit._names import KERNELS, Profile, unique
from lastbit._runs.plan import Entry, Request, Setup
from lastbit._subjects.names import EMULATED, is_naive, is_own, own_subjects, untuned_subjects
from lastbit._subjects.stopwatch import Benchmark
from lastbit._timing import benchmarks, peers
from lastbit._timing.paired import PairedTimer
from lastbit_results.schema import Timing

_WORKLOAD_OF_A_FUNCTION = ("between_0_and_1", 1 << 16)


@dataclass(frozen=True)
class Group:
    op: str
    dtype: str
    compiled: Sequence[benchmarks.CompiledBenchmark]
    others: Sequence[str] = ()


def _of_entry(
    entry: Entry, setup: Setup, offered: Sequence[benchmarks.CompiledBenchmark]
) -> list[Group]:
    request, subjects = setup.request, entry.held + entry.baselines
    others = [name for name in subjects if not is_own(name)]
    if entry.op not in KERNELS:
        return [Group(entry.op, entry.dtype, (), others)]
    if entry.dtype not in _core.dtypes():
        # The compiled benchmarks, which name the op's workloads, have no such dtype.
        return []
    untimed = [EMULATED, *(() if request.subjects else untuned_subjects())]
    if request.is_survey:
        untimed += [f"lastbit:{target}" for target in _core.targets()]
    own = [name for name in subjects if is_own(name) and name not in untimed]
    # Speed is followed as a ratio to these.
    timed = unique([*own, *filter(is_naive, own_subjects(entry.op))])
    chosen = benchmarks.choose(offered, entry.op, [entry.dtype], timed, request.profile)
    groups = [Group(entry.op, entry.dtype, each) for each in benchmarks.groups(chosen)]
    if request.is_survey or all(map(is_naive, own)):
        in_cache = [
            each for each in groups[0].compiled if each.size != "large" and each.threads == "1"
        ]
        return [Group(entry.op, entry.dtype, in_cache, others)]
    return [replace(groups[0], others=others), *groups[1:]]


def groups(setup: Setup) -> list[Group]:
    """Each op's first workload comes before any op's second."""
    offered = benchmarks.offered() if setup.entries else []
    ranked = [
        pair for entry in setup.entries for pair in enumerate(_of_entry(entry, setup, offered))
    ]
    return [group for _, group in sorted(ranked, key=lambda pair: pair[0])]


def timer_for(request: Request) -> PairedTimer:
    rounds, seconds = benchmarks.SAMPLES, benchmarks.SECONDS_PER_SAMPLE
    return PairedTimer(rounds[request.profile], seconds[request.profile], request.timeout)


def measure(group: Group, profile: Profile, timer: PairedTimer) -> list[Timing]:
    """Other people's subjects are timed in cache on one core, on a compiled benchmark's inputs.

    One that is on a GPU, or fails, gets no timing. Its faults show in the grading.
    """
    timings = benchmarks.time_group(group.compiled, profile) if group.compiled else []
    if not group.others:
        return timings
    cached = next((each for each in timings if each["size"] == "cache"), None)
    call = (cached["workload"], cached["elements"]) if cached else _WORKLOAD_OF_A_FUNCTION
    benchmark = Benchmark(group.op, call[0], group.dtype, "cache", call[1])
    copy = [] if timings else [None]
    return timings + peers.timings_of(benchmark, timer.measure(benchmark, [*group.others, *copy]))
