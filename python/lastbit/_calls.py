"""Checks Python arguments and packs them for the compiled code."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from lastbit import _arrays, _core, _cuda_arrays
from lastbit._names import SIGNATURES


def integer(argument: str, value: Any) -> int:
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None:
        raise TypeError(f"{argument} is {value!r}, but must be an integer")
    if number.bit_length() > 63:
        raise ValueError(f"{argument} is {number}, which does not fit 64 bits")
    return number


def make_call(
    op: str,
    arrays: Sequence[Any],
    stream: int = 0,
    dim: Any = (),
    keepdim: Any = False,
    reduction: Any = "mean",
) -> tuple[_core.Call, str]:
    """Returns the call and its result's dtype."""
    named = zip(arrays, SIGNATURES[op].inputs, strict=True)
    inputs = [_arrays.borrow_input(array, argument, stream) for array, argument in named]
    dims = [integer("dim", each) for each in (dim if isinstance(dim, tuple | list) else [dim])]
    if not isinstance(keepdim, bool | np.bool_):
        raise TypeError(f"keepdim is {keepdim!r}, but must be True or False")
    if not isinstance(reduction, str):
        raise TypeError(f"reduction is {reduction!r}, but must be 'none', 'sum' or 'mean'")
    return _core.Call(op, inputs, dims, bool(keepdim), reduction), inputs[0].dtype


def apply(op: str, arrays: Sequence[Any], out: Any, **options: Any) -> Any:
    for argument, array in (*zip(SIGNATURES[op].inputs, arrays, strict=True), ("out", out)):
        if _arrays.needs_gradient(array):
            raise ValueError(
                f"{op}: {argument} requires a gradient, but lastbit.ops records none; "
                "detach it, or call under torch.no_grad()"
            )
    stream = _cuda_arrays.current_stream(arrays[0])
    call, dtype = make_call(op, arrays, stream, **options)
    if out is None:
        return _arrays.run_like(call, arrays[0], dtype, stream)
    call.run(_arrays.borrow_output(out, stream))
    return out
