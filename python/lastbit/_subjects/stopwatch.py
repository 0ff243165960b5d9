"""Times a call from Python, in the process that runs the subject."""

import math
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lastbit import _core, ops
from lastbit._kernels.arrays import wrap_like
from lastbit._kernels.libraries import numpy_dtype
from lastbit._names import FLOAT8_DTYPES, SIGNATURES, split_dtypes
from lastbit._subjects import fitting
from lastbit._subjects.adapter import Adapter, Array, ArrayKind, Attributes, options_of, to_kind
from lastbit._subjects.functions import FunctionAdapter
from lastbit._subjects.intake import Intake, primary_of
from lastbit._subjects.names import is_own


class Benchmark(NamedTuple):
    """A call to time. Its inputs are those of the compiled benchmark with this workload."""

    op: str
    workload: str
    dtype: str
    size: str
    """A "tiny" call allocates its result, as such calls usually do. The others are given `out`."""
    elements: int
    values: str = "normal"
    threads: int = 1


_CACHE_LINE = 64
_MOST_INTERPRETED = 1 << 16
"""Elements. An interpreter would take minutes over a large input."""
_FROM_NORMAL: dict[str, Callable[[Array], Array]] = {
    "rising": lambda x: np.sort(x) + np.arange(x.shape[-1]) / 8,
    "half_masked": lambda x: np.where(np.arange(x.shape[-1]) < x.shape[-1] // 2, -np.inf, x),
    "log_probabilities": lambda x: ops.log_softmax(x, -1),
    # Most of the exponentials are then subnormal in float32.
    "underflowing": lambda x: np.where(x > 2, x, 4 * x - 95),
}


def _aligned(shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """As the libraries allocate their own results. In NumPy's, vector stores split cache lines."""
    memory = np.empty(math.prod(shape) * dtype.itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _CACHE_LINE)


def arguments_of(benchmark: Benchmark) -> tuple[dict[str, Array], Attributes, Array]:
    """The call's arrays by name, its attributes, and an array for its result."""
    op, workload, dtype, _, elements, values, _ = benchmark
    given, returned = split_dtypes(dtype)
    made = "float32" if given in FLOAT8_DTYPES else given
    tensors, attributes, shape = _core.workload(op, workload, made, elements)
    arrays = {name: wrap_like(tensor) for name, tensor in tensors.items()}
    for name in SIGNATURES[op].inputs:
        arrays[name] = arrays[name].astype(numpy_dtype(given), copy=False)
    out = _aligned(shape, numpy_dtype(returned))
    if values != "normal":
        name = SIGNATURES[op].inputs[SIGNATURES[op].primary]
        arrays[name] = _FROM_NORMAL[values](arrays[name]).astype(arrays[name].dtype)
    return arrays, attributes, out


def _within(
    intake: Intake, op: str, arrays: dict[str, Array], attributes: Attributes, out: Array
) -> tuple[dict[str, Array], Array] | None:
    """The same work within the limits. Only a pointwise op's is the same in another shape."""
    shape = arrays[primary_of(op)].shape
    if intake.is_interpreted and math.prod(shape) > _MOST_INTERPRETED:
        return None
    rank, size = fitting.nearest_rank(intake, op, len(shape)), math.prod(shape)
    if fitting.is_pointwise(op) and rank and intake.objection(op, arrays, attributes):
        length = fitting.nearest_length(intake, size if rank == 1 else 1024, at_most=True) or size
        if math.prod(new := fitting.shape_of_rows(size // length, length, rank)) == size:
            arrays = {n: x.reshape(new) if x.shape == shape else x for n, x in arrays.items()}
            out = out.reshape(new) if out.shape == shape else out
    return None if intake.objection(op, arrays | {"out": out}, attributes) else (arrays, out)


class Stopwatch:
    def __init__(self, adapters: Mapping[str, Adapter]) -> None:
        self._adapters = adapters
        self._call: Callable[[], object] = tuple

    def prepare(
        self, subject: str | None, fields: list[Any], kind: ArrayKind
    ) -> tuple[int, int] | None:
        """Makes a first call, which may compile or allocate. With no subject, the call is a copy.

        Returns its elements and the bytes that it moves, or None if the subject is on another
        device than the benchmark or does not take its input. lastbit's kernels are called through
        lastbit.ops, on arrays of this kind.
        """
        benchmark = Benchmark(*fields)
        self._call = tuple
        adapter = self._adapters.get(subject or "")
        if adapter and adapter.is_on_gpu != (benchmark.size == "gpu"):
            return None
        arrays, attributes, out = arguments_of(benchmark)
        op, may_fill = benchmark.op, benchmark.size != "tiny"
        if isinstance(adapter, FunctionAdapter) and adapter.intake.is_limited:
            if not (taken := _within(adapter.intake, op, arrays, attributes, out)):
                return None
            arrays, out = taken
        inputs = [arrays[name] for name in SIGNATURES[op].inputs]
        primary, moved = inputs[SIGNATURES[op].primary], sum(x.nbytes for x in [*inputs, out])
        if subject is None:
            source, moved = primary.view(np.uint8), 2 * primary.nbytes
            self._call = partial(np.copyto, np.empty_like(source), source)
        elif is_own(subject):
            _core.set_target(subject.partition(":")[2] or _core.get_target())
            given = {name: to_kind(array, kind) for name, array in arrays.items()}
            options = options_of(op, given, attributes)
            options["out"] = to_kind(out, kind) if may_fill else None
            self._call = partial(
                getattr(ops, op), *map(given.get, SIGNATURES[op].inputs), **options
            )
        else:
            self._adapters[subject].set_threads(benchmark.threads)
            self._call = self._adapters[subject].repeatable(op, arrays, attributes, out, may_fill)
        _core.set_num_threads(benchmark.threads)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(benchmark.threads)
        self._call()
        return primary.size, moved

    def sample(self, seconds: float) -> float:
        """The mean nanoseconds of the prepared call, over at least that long."""
        call, count, started = self._call, 0, time.perf_counter_ns()
        while (elapsed := time.perf_counter_ns() - started) < seconds * 1e9 or not count:
            call()
            count += 1
        return elapsed / count
