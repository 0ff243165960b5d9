"""Times lastbit.ops beside other libraries, through their Python calls."""

import math
import os
from collections.abc import Sequence
from contextlib import closing

from lastbit._libraries import numpy_dtype
from lastbit._names import KERNELS, dtype_name, op_names, unique
from lastbit._subjects.client import Host
from lastbit._subjects.names import is_naive, is_own, subjects_of
from lastbit._subjects.race import Trial
from lastbit._subjects.timing import elements_moved
from lastbit._suite import Profile, Progress
from lastbit._suite.trials import trials
from lastbit_reports.results import COPY, Timing

_ROUNDS = 7
_SECONDS_PER_SAMPLE = 0.02
_TIMEOUT = 600


def plan(profile: Profile, ops: Sequence[str], dtypes: Sequence[str]) -> list[Trial]:
    """An empty list means all."""
    names, types = op_names(ops, KERNELS), list(map(dtype_name, dtypes))
    cores = len(os.sched_getaffinity(0))
    offered = [each for each in trials(profile) if each.threads <= cores]
    typed = [each for each in offered if each.dtype in types or not types]
    chosen = [each for each in typed if each.op in names]
    lacking = [op for op in names if ops and all(each.op != op for each in chosen)]
    if lacking or not chosen:
        raise ValueError(
            f"the {profile} profile does not time {' '.join([*lacking[:1], *types])} beside other "
            f"libraries; it has {', '.join(unique(each.op for each in offered))} "
            f"in {', '.join(unique(each.dtype for each in offered))}"
        )
    return sorted(chosen, key=lambda trial: trial.threads)


def _entrants(host: Host, trial: Trial, subjects: Sequence[str]) -> list[str]:
    """Those that offer the op. Only lastbit and PyTorch can be told a number of threads."""
    named = subjects_of(trial.op, subjects)
    if unfit := [name for name in named if is_naive(name) or ":cuda" in name]:
        raise ValueError(f"{unfit[0]} cannot be timed beside other libraries; name it apart")
    return [
        name
        for name in named
        if is_own(name)
        or (
            (trial.threads == 1 or name == "torch")
            and host.refusal(name, trial.op, trial.dtype, _TIMEOUT) is None
        )
    ]


def _time(host: Host, trial: Trial, subjects: Sequence[str]) -> list[Timing]:
    entrants, workload = _entrants(host, trial, subjects), trial.workload
    try:
        samples = host.race(_TIMEOUT, trial, entrants, _ROUNDS, _SECONDS_PER_SAMPLE)
    except ValueError as error:
        raise ValueError(f"cannot time {trial.op} in {trial.dtype}: {error}") from None
    elements, size = math.prod(workload.shape), numpy_dtype(trial.dtype).itemsize
    moved = elements_moved(trial.op, workload.shape, workload.options())
    return [
        {
            "op": trial.op,
            "workload": workload.name if trial.values == "normal" else trial.values,
            "dtype": trial.dtype,
            "size": trial.size,
            "threads": trial.threads,
            "subject": subject,
            "elements": elements,
            "bytes": (2 * elements if subject == COPY else moved) * size,
            "samples_ns": own,
        }
        for subject, own in samples.items()
    ]


def measure(chosen: Sequence[Trial], subjects: Sequence[str], progress: Progress) -> list[Timing]:
    timings: list[Timing] = []
    with closing(Host(has_one_core=True)) as pinned, closing(Host()) as free:
        for done, trial in enumerate(chosen, 1):
            timings += _time(pinned if trial.threads == 1 else free, trial, subjects)
            progress(done, len(chosen))
    return timings
