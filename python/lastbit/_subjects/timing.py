"""Times a call, in the process that runs the subject."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lastbit import _core
from lastbit._calls import make_call
from lastbit._libraries import numpy_dtype
from lastbit._names import SIGNATURES, is_function
from lastbit._subjects.adapter import Array, Options, arguments_of


class Workload(NamedTuple):
    """But for the name, it is the label of one of lastbit's own benchmarks."""

    name: str
    shape: list[int]
    dim: int
    reduction: str
    reduce: str = ""
    first_length: int = 0
    length: int = 0
    """Of every segment after the first."""

    def options(self) -> dict[str, Any]:
        options: dict[str, Any] = {"dim": [self.dim], "keepdim": False, "reduction": self.reduction}
        if self.reduce:
            others = (self.shape[0] - self.first_length) // self.length
            values = [self.first_length] + [self.length] * others
            options["lengths"] = {"dtype": "int64", "shape": [len(values)], "values": values}
            options["reduce"] = self.reduce
        return options


def result_shape(op: str, shape: list[int], options: Options) -> list[int]:
    if op.endswith("_backward"):
        return shape
    shaped = [np.broadcast_to(np.float32(0), shape)] * len(SIGNATURES[op].inputs)
    return _core.graded_shape(make_call(op, shaped, **arguments_of(op, options)))


def describe_inputs(op: str, shape: list[int], options: Options) -> list[tuple[list[int], str]]:
    """Each one's shape, and "normal", "signs" or "fractions", as in lastbit's own benchmarks."""
    is_product = "prod" in (op, options.get("reduce"))
    primary = "signs" if is_product else "fractions" if is_function(op) else "normal"
    values = {"input": primary, "data": primary, "target": "signs"}
    forward = result_shape(op.removesuffix("_backward"), shape, options)
    return [
        (forward if name == "grad_output" else shape, values.get(name, "normal"))
        for name in SIGNATURES[op].inputs
    ]


def elements_moved(op: str, shape: list[int], options: Options) -> int:
    shapes = [each for each, _ in describe_inputs(op, shape, options)]
    return sum(map(math.prod, [*shapes, result_shape(op, shape, options)]))


def arrays_for(
    op: str, dtype: str, shape: list[int], options: Options
) -> tuple[list[Array], Array]:
    generator = np.random.default_rng(0)

    def draw(size: list[int], values: str) -> Array:
        if values == "signs":
            return np.asarray(generator.choice([-1.0, 1.0], size))
        is_normal = values == "normal"
        return generator.normal(size=size) if is_normal else generator.uniform(0.1, 0.9, size)

    inputs = [
        np.asarray(draw(*each) + 1j * draw(*each) if "complex" in dtype else draw(*each))
        for each in describe_inputs(op, shape, options)
    ]
    out = np.empty(result_shape(op, shape, options), numpy_dtype(dtype))
    return [each.astype(out.dtype) for each in inputs], out


def nanoseconds(call: Callable[[], object], seconds: float, is_first: bool = True) -> float:
    """The mean over at least that long. A first call may compile or allocate, and is left out."""
    if is_first:
        call()
    count, started = 0, time.perf_counter_ns()
    while (elapsed := time.perf_counter_ns() - started) < seconds * 1e9 or not count:
        call()
        count += 1
    return elapsed / count
