"""Chooses among lastbit's own benchmarks, and keeps their raw samples."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lastbit import _core
from lastbit._names import KERNELS, Profile, dtypes_of, op_names
from lastbit._subjects.names import EMULATED, own_subjects_of, untuned_subjects
from lastbit._system.workers import Progress
from lastbit._timing.programs import Program, nanoseconds
from lastbit_results.schema import COPY, Timing

PROGRAM = Program(Path(_core.__file__).with_name("lastbit-bench"))

SAMPLES = {Profile.QUICK: 3, Profile.NIGHTLY: 7}
SECONDS_PER_SAMPLE = {Profile.QUICK: 0.004, Profile.NIGHTLY: 0.03}


class CompiledBenchmark(NamedTuple):
    op: str
    workload: str
    dtype: str
    size: str
    threads: str
    subject: str
    clock: str


def _is_quick(benchmark: CompiledBenchmark, names_dtypes: bool, names_subjects: bool) -> bool:
    """Everything in cache on one thread; the rest for single precision, or what was asked for."""
    if (benchmark.size, benchmark.threads) == ("cache", "1"):
        return True
    is_forced = benchmark.subject.startswith("lastbit:") and benchmark.size != "gpu"
    return (names_dtypes or benchmark.dtype in ("float32", "complex64")) and (
        names_subjects or not is_forced
    )


def offered() -> list[CompiledBenchmark]:
    return [CompiledBenchmark(*name.split("/")) for name in PROGRAM.names()]


def choose(
    among: Sequence[CompiledBenchmark],
    op: str,
    dtypes: Sequence[str],
    subjects: Sequence[str],
    profile: Profile,
    named: tuple[bool, bool] = (False, False),
) -> list[CompiledBenchmark]:
    """The quick profile times only the first workload. `named` is as for _is_quick."""
    own = [benchmark for benchmark in among if benchmark.op == op]
    sizes = {benchmark.size for benchmark in own if benchmark.subject in subjects}
    return [
        each
        for each in own
        if each.dtype in dtypes and each.size in sizes and each.subject in (*subjects, COPY)
        if profile == Profile.NIGHTLY
        or (each.workload == own[0].workload and _is_quick(each, *named))
    ]


def plan(
    profile: Profile, ops: Sequence[str], dtypes: Sequence[str], subjects: Sequence[str]
) -> list[CompiledBenchmark]:
    """An empty list means all."""
    if EMULATED in subjects:
        raise ValueError(f"{EMULATED} is not timed: its speed says nothing about a GPU's")
    among, named = offered(), (bool(dtypes), bool(subjects))
    untimed = [] if subjects else untuned_subjects()
    among = [each for each in among if each.subject not in untimed]
    return [
        each
        for op in op_names(ops, KERNELS)
        for each in choose(
            among, op, dtypes_of(op, dtypes), own_subjects_of(op, subjects), profile, named
        )
    ]


def time_group(group: Sequence[CompiledBenchmark], profile: Profile) -> list[Timing]:
    """Samples are taken in random order, so that drift in the machine hits all subjects alike."""
    samples = Program(PROGRAM.path, (group[0].op,)).measure(
        ["/".join(each) for each in group],
        SAMPLES[profile],
        SECONDS_PER_SAMPLE[profile],
        "--benchmark_enable_random_interleaving",
    )
    return [
        {
            "op": each.op,
            "workload": each.workload,
            "dtype": each.dtype,
            "size": each.size,
            "threads": int(each.threads),
            "subject": each.subject,
            "elements": int(records[0]["elements"]),
            "bytes": int(records[0]["bytes"]),
            "samples_ns": list(map(nanoseconds, records)),
        }
        for each, records in zip(group, samples.values(), strict=True)
    ]


def groups(benchmarks: Sequence[CompiledBenchmark]) -> list[list[CompiledBenchmark]]:
    """Those that share their inputs."""
    grouped = defaultdict(list)
    for benchmark in benchmarks:
        grouped[benchmark.op, benchmark.workload, benchmark.dtype].append(benchmark)
    return list(grouped.values())


def measure(
    benchmarks: Sequence[CompiledBenchmark], profile: Profile, progress: Progress
) -> list[Timing]:
    timings: list[Timing] = []
    for group in groups(benchmarks):
        timings += time_group(group, profile)
        progress(len(timings), len(benchmarks))
    return timings
