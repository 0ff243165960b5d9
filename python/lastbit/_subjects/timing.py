"""Times a call, in the process that runs the subject."""

import time
from collections.abc import Callable

import numpy as np

from lastbit import _core
from lastbit._calls import make_call
from lastbit._libraries import numpy_dtype
from lastbit._names import SIGNATURES, is_function
from lastbit._subjects.adapter import Array, Options, arguments_of


def arrays_for(
    op: str, dtype: str, shape: list[int], options: Options
) -> tuple[list[Array], Array]:
    """As in lastbit's own benchmarks, the first input is normal and any other is signs."""
    generator = np.random.default_rng(0)
    # Every function of one number is defined there.
    first = generator.uniform(0.1, 0.9, shape) if is_function(op) else generator.normal(size=shape)
    if "complex" in dtype:
        first = first + 1j * generator.normal(size=shape)
    signs = [generator.choice([-1.0, 1.0], shape) for _ in SIGNATURES[op].inputs[1:]]
    inputs = [each.astype(numpy_dtype(dtype)) for each in (first, *signs)]
    call, _ = make_call(op, inputs, **arguments_of(op, options))
    return inputs, np.empty(_core.graded_shape(call), numpy_dtype(dtype))


def nanoseconds(call: Callable[[], object], seconds: float) -> float:
    """The mean over at least that long, after one call that may compile or allocate."""
    call()
    count, started = 0, time.perf_counter_ns()
    while (elapsed := time.perf_counter_ns() - started) < seconds * 1e9 or not count:
        call()
        count += 1
    return elapsed / count
