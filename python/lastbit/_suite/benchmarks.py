"""Chooses benchmarks, runs the Google Benchmark program, and keeps its raw samples."""

import json
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lastbit import _core
from lastbit._names import KERNELS, dtypes_of, op_names
from lastbit._subjects.names import EMULATED, own_subjects_of
from lastbit._suite import Profile, Progress
from lastbit_reports.results import COPY, Timing

PROGRAM = Path(_core.__file__).with_name("lastbit-bench")

_SAMPLES = {Profile.QUICK: 3, Profile.NIGHTLY: 7}
_SECONDS_PER_SAMPLE = {Profile.QUICK: 0.004, Profile.NIGHTLY: 0.03}


class BenchmarkError(RuntimeError):
    """The benchmark program did not time all that it was asked to."""


class Benchmark(NamedTuple):
    op: str
    workload: str
    dtype: str
    size: str
    threads: str
    subject: str

    @classmethod
    def parse(cls, name: str) -> "Benchmark":
        return cls(*name.split("/")[: len(cls._fields)])


def _run_program(*flags: str) -> str:
    done = subprocess.run([PROGRAM, *flags], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchmarkError(f"{PROGRAM.name} ended with status {done.returncode}: {done.stderr}")
    return done.stdout


def _is_quick(benchmark: Benchmark, names_dtypes: bool, names_subjects: bool) -> bool:
    """Everything in cache on one thread; the rest for single precision, or what was asked for."""
    if (benchmark.size, benchmark.threads) == ("cache", "1"):
        return True
    is_forced = benchmark.subject.startswith("lastbit:") and benchmark.size != "gpu"
    return (names_dtypes or benchmark.dtype in ("float32", "complex64")) and (
        names_subjects or not is_forced
    )


def plan(
    profile: Profile,
    ops: Sequence[str] = (),
    dtypes: Sequence[str] = (),
    subjects: Sequence[str] = (),
) -> list[Benchmark]:
    """An empty list means all. The quick profile times only each op's first workload."""
    if EMULATED in subjects:
        raise ValueError(f"{EMULATED} is not timed: its speed says nothing about a GPU's")
    offered = list(map(Benchmark.parse, _run_program("--benchmark_list_tests").split()))
    chosen = []
    for op in op_names(ops, KERNELS):
        own = [benchmark for benchmark in offered if benchmark.op == op]
        op_dtypes = dtypes_of(op, dtypes)
        op_subjects = own_subjects_of(op, subjects)
        sizes = {benchmark.size for benchmark in own if benchmark.subject in op_subjects}
        chosen += [
            each
            for each in own
            if each.dtype in op_dtypes and each.size in sizes
            if each.subject in (*op_subjects, COPY)
            if profile == Profile.NIGHTLY
            or (each.workload == own[0].workload and _is_quick(each, bool(dtypes), bool(subjects)))
        ]
    return chosen


def _time_group(group: Sequence[Benchmark], profile: Profile) -> list[Timing]:
    """Samples are taken in random order, so that drift in the machine hits all subjects alike."""
    output = _run_program(
        f"--benchmark_filter=^({'|'.join('/'.join(benchmark) for benchmark in group)})/",
        f"--benchmark_repetitions={_SAMPLES[profile]}",
        f"--benchmark_min_time={_SECONDS_PER_SAMPLE[profile]}",
        "--benchmark_enable_random_interleaving",
        "--benchmark_format=json",
    )
    samples = defaultdict(list)
    for record in json.loads(output)["benchmarks"]:
        if record["run_type"] == "iteration" and not record.get("error_occurred"):
            samples[Benchmark.parse(record["name"])].append(record)
    if missing := [each for each in group if len(samples[each]) != _SAMPLES[profile]]:
        raise BenchmarkError(f"{'/'.join(missing[0])} was not timed")
    return [
        {
            "op": each.op,
            "workload": each.workload,
            "dtype": each.dtype,
            "size": each.size,
            "threads": int(each.threads),
            "subject": each.subject,
            "elements": int(samples[each][0]["elements"]),
            "bytes": int(samples[each][0]["bytes"]),
            "samples_ns": [record["real_time"] for record in samples[each]],
        }
        for each in group
    ]


def measure(benchmarks: Sequence[Benchmark], profile: Profile, progress: Progress) -> list[Timing]:
    groups = defaultdict(list)
    for benchmark in benchmarks:
        groups[benchmark.op, benchmark.workload, benchmark.dtype].append(benchmark)
    timings: list[Timing] = []
    for group in groups.values():
        timings += _time_group(group, profile)
        progress(len(timings), len(benchmarks))
    return timings
