"""Checks Python arguments and packs them for the compiled code."""

import functools
import numbers
import operator
import sys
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


def real(argument: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{argument} is {value!r}, but must be a real number")
    return float(value)


def flag(argument: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{argument} is {value!r}, but must be True or False")
    return bool(value)


def integers(argument: str, value: Any) -> list[int]:
    """From one integer, or several."""
    several = isinstance(value, tuple | list | range)
    return [integer(argument, each) for each in (value if several else [value])]


def indices(argument: str, value: Any, stream: int = 0) -> _core.Tensor:
    # NumPy would make an empty list float64.
    is_empty_list = isinstance(value, list | tuple) and not np.size(value)
    array = np.array(value, np.int64) if is_empty_list else value
    return _arrays.borrow_input(array, argument, stream)


def _set_segments(
    call: _core.Call,
    stream: int,
    reduce: Any,
    lengths: Any = None,
    offsets: Any = None,
    axis: Any = 0,
    unsafe: Any = False,
    initial: Any = None,
) -> None:
    if not isinstance(reduce, str):
        raise TypeError(f"reduce is {reduce!r}, but must be 'sum', 'mean', 'min', 'max' or 'prod'")
    call.set_segments(
        reduce,
        None if lengths is None else indices("lengths", lengths, stream),
        None if offsets is None else indices("offsets", offsets, stream),
        integer("axis", axis),
        flag("unsafe", unsafe),
        None if initial is None else real("initial", initial),
    )


def make_call(
    op: str,
    arrays: Sequence[Any],
    stream: int = 0,
    dim: Any = (),
    keepdim: Any = False,
    reduction: Any = "mean",
    beta: Any = 1.0,
    correction: Any = 1.0,
    **segments: Any,
) -> _core.Call:
    named = zip(arrays, SIGNATURES[op].inputs, strict=True)
    inputs = [_arrays.borrow_input(array, argument, stream) for array, argument in named]
    dims, keeps = integers("dim", dim), flag("keepdim", keepdim)
    if not isinstance(reduction, str):
        raise TypeError(f"reduction is {reduction!r}, but must be 'none', 'sum' or 'mean'")
    call = _core.Call(
        op, inputs, dims, keeps, reduction, real("beta", beta), real("correction", correction)
    )
    if segments:
        _set_segments(call, stream, **segments)
    return call


def refuse_gradient(op: str, argument: str, array: Any) -> None:
    if _arrays.needs_gradient(array):
        raise ValueError(
            f"{op}: {argument} requires a gradient, but lastbit.ops records none; "
            "detach it, call under torch.no_grad(), or see lastbit.torch"
        )
    if _arrays.has_tangent(array):
        raise ValueError(
            f"{op}: {argument} has a forward-mode tangent, but lastbit.ops carries none; "
            "detach it, or see lastbit.torch"
        )


@functools.cache
def _direct_calls(kind: type) -> _core.NumPyArrays | _core.TorchTensors:
    torch = sys.modules.get("torch")
    return _core.TorchTensors(torch) if torch and kind is torch.Tensor else _core.NumPyArrays(np)


def apply(op: str, arrays: tuple[Any, ...], out: Any, **options: Any) -> Any:
    kind: type = type(arrays[0])
    result = _direct_calls(kind).try_call(op, arrays, out, options)
    if result is not None:
        return result
    signature = SIGNATURES[op]
    for argument, array in (*zip(signature.inputs, arrays, strict=True), ("out", out)):
        refuse_gradient(op, argument, array)
    model = arrays[signature.primary]
    stream = _cuda_arrays.current_stream(model)
    call = make_call(op, arrays, stream, **options)
    if out is None:
        return _arrays.run_like(call, model, stream)
    call.run(_arrays.borrow_output(out, stream))
    return out
