"""Times several subjects on the same arrays, turn by turn, in the process that runs them."""

import random
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import lastbit
from lastbit._names import SIGNATURES
from lastbit._subjects import timing
from lastbit._subjects.adapter import Adapter, Array, ArrayKind, arguments_of, to_kind
from lastbit._subjects.libraries import LibraryAdapter
from lastbit._subjects.timing import Workload
from lastbit_reports.results import COPY


class Trial(NamedTuple):
    op: str
    dtype: str
    size: str
    """A "tiny" call allocates its result, as such calls usually do. The others are given `out`."""
    workload: Workload
    values: str = "normal"
    threads: int = 1


_FROM_NORMAL: dict[str, Callable[[Array], Array]] = {
    "normal": lambda x: x,
    "rising": lambda x: np.sort(x) + np.arange(x.shape[-1]) / 8,
    "half_masked": lambda x: np.where(np.arange(x.shape[-1]) < x.shape[-1] // 2, -np.inf, x),
    "log_probabilities": lambda x: lastbit.ops.log_softmax(x, -1),
    # Most of the exponentials are then subnormal in float32.
    "underflowing": lambda x: np.where(x > 2, x, 4 * x - 95),
}


def _own_call(
    subject: str, trial: Trial, inputs: Sequence[Array], out: Array | None, kind: ArrayKind
) -> tuple[str, Callable[[], object]]:
    """With the target that it needs."""
    arguments = arguments_of(trial.op, trial.workload.options(), kind)
    given = None if out is None else to_kind(out, kind)
    tensors = (to_kind(each, kind) for each in inputs)
    call = partial(getattr(lastbit.ops, trial.op), *tensors, **arguments, out=given)
    return subject.partition(":")[2] or lastbit.get_target(), call


def race(
    trial: Trial, subjects: Mapping[str, Adapter | None], rounds: int, seconds: float
) -> dict[str, list[float]]:
    """Nanoseconds for each round. A subject with no adapter is lastbit.ops on some target."""
    options = trial.workload.options()
    inputs, out = timing.arrays_for(trial.op, trial.dtype, trial.workload.shape, options)
    first = SIGNATURES[trial.op].primary
    inputs[first] = _FROM_NORMAL[trial.values](inputs[first]).astype(out.dtype)
    given = None if trial.size == "tiny" else out

    lastbit.set_num_threads(trial.threads)
    if "torch" in subjects:
        sys.modules["torch"].set_num_threads(trial.threads)
    usual = lastbit.get_target()
    calls: dict[str, tuple[str, Any]] = {}
    for subject, adapter in subjects.items():
        if adapter is None:
            kind: ArrayKind = "torch" if "torch" in subjects else "numpy"
            calls[subject] = _own_call(subject, trial, inputs, given, kind)
        elif isinstance(adapter, LibraryAdapter):
            calls[subject] = usual, adapter.fastest(trial.op, inputs, options, given)
        else:
            calls[subject] = usual, adapter.repeatable(trial.op, inputs, options, out)
    if given is not None and trial.threads == 1:
        source = inputs[first].view(np.uint8)
        calls[COPY] = usual, partial(np.copyto, np.empty_like(source), source)

    samples: dict[str, list[float]] = {subject: [] for subject in calls}
    for _ in range(rounds):
        for subject in random.sample(list(calls), len(calls)):
            target, call = calls[subject]
            lastbit.set_target(target)
            samples[subject].append(timing.nanoseconds(call, seconds, not samples[subject]))
    lastbit.set_target(usual)
    return samples
