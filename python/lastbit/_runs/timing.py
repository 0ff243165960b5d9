"""A run's timings, in groups that can be done and kept one by one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lastbit._names import KERNELS, unique
from lastbit._runs.plan import Entry, Setup
from lastbit._subjects.names import EMULATED, is_naive, is_own, own_subjects
from lastbit._subjects.timing import Workload
from lastbit._suite import Profile, benchmarks, stopwatch
from lastbit_reports.results import Timing


@dataclass(frozen=True)
class Group:
    op: str
    dtype: str
    compiled: Sequence[benchmarks.Benchmark]
    others: Sequence[str] = ()


def _of_entry(entry: Entry, setup: Setup, offered: Sequence[benchmarks.Benchmark]) -> list[Group]:
    request, subjects = setup.request, entry.held + entry.baselines
    others = [name for name in subjects if not is_own(name)]
    if entry.op not in KERNELS:
        return [Group(entry.op, entry.dtype, (), others)]
    own = [name for name in subjects if is_own(name) and name != EMULATED]
    # Speed is followed as a ratio to these.
    timed = unique([*own, *filter(is_naive, own_subjects(entry.op))])
    chosen = benchmarks.choose(offered, entry.op, [entry.dtype], timed, request.profile)
    groups = [Group(entry.op, entry.dtype, each) for each in benchmarks.groups(chosen)]
    if all(map(is_naive, own)):
        in_cache = [
            each for each in groups[0].compiled if (each.size, each.threads) == ("cache", "1")
        ]
        return [Group(entry.op, entry.dtype, in_cache, others)]
    return [replace(groups[0], others=others), *groups[1:]]


def groups(setup: Setup) -> list[Group]:
    """Each op's first workload comes before any op's second."""
    offered = benchmarks.offered()
    ranked = [
        pair for entry in setup.entries for pair in enumerate(_of_entry(entry, setup, offered))
    ]
    return [group for _, group in sorted(ranked, key=lambda pair: pair[0])]


def measure(group: Group, profile: Profile, watch: stopwatch.Stopwatch) -> list[Timing]:
    timings = benchmarks.time_group(group.compiled, profile) if group.compiled else []
    if not group.others:
        return timings
    workload = stopwatch.PLAIN_WORKLOAD
    if group.compiled:
        name = "/".join(group.compiled[0])
        call = json.loads(benchmarks.PROGRAM.measure([name], 1, 1e-9)[name][0]["label"])
        workload = Workload(group.compiled[0].workload, **call)
    return timings + watch.measure(group.op, group.dtype, workload, group.others, not timings)
