"""Checks Python arguments and packs them for the compiled code."""

import functools
import numbers
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lastbit import _core
from lastbit._kernels import arrays, cuda_arrays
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
    return arrays.borrow_input(array, argument, stream)


def _word(argument: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{argument} is {value!r}, but must be a name such as 'sum'")
    return value


_CHECKS: dict[str, Callable[[str, Any], object]] = {
    "flag": flag,
    "integer": integer,
    "integers": integers,
    "real": real,
    "word": _word,
}
OPTION_KINDS = _core.option_kinds()
"""For each option of any op, a key of _CHECKS or "indices", after "optional " if it may be None."""


def _checked(option: str, value: Any, stream: int) -> object:
    kind = OPTION_KINDS[option].removeprefix("optional ")
    if value is None and kind != OPTION_KINDS[option]:
        return None
    return indices(option, value, stream) if kind == "indices" else _CHECKS[kind](option, value)


def make_call(op: str, inputs: Sequence[Any], stream: int = 0, **options: Any) -> _core.Call:
    named = zip(inputs, SIGNATURES[op].inputs, strict=True)
    tensors = [arrays.borrow_input(array, argument, stream) for array, argument in named]
    return _core.Call(op, tensors, {k: _checked(k, value, stream) for k, value in options.items()})


def refuse_gradient(op: str, argument: str, array: Any) -> None:
    if arrays.needs_gradient(array):
        raise ValueError(
            f"{op}: {argument} requires a gradient, but lastbit.ops records none; "
            "detach it, call under torch.no_grad(), or see lastbit.torch"
        )
    if arrays.has_tangent(array):
        raise ValueError(
            f"{op}: {argument} has a forward-mode tangent, but lastbit.ops carries none; "
            "detach it, or see lastbit.torch"
        )


@functools.cache
def direct_calls(kind: type) -> _core.NumPyArrays | _core.TorchTensors:
    torch = sys.modules.get("torch")
    if torch and kind is torch.Tensor:
        return _core.TorchTensors(torch, getattr(kind, "__dlpack_c_exchange_api__", None))
    return _core.NumPyArrays(np)


def convert_and_run(op: str, inputs: tuple[Any, ...], out: Any, options: dict[str, Any]) -> Any:
    """For what direct_calls() declines. It reads the values, and ignores any gradient."""
    model = inputs[SIGNATURES[op].primary]
    stream = cuda_arrays.current_stream(model)
    call = make_call(op, inputs, stream, **options)
    if out is None:
        return arrays.run_like(call, model, stream)
    call.run(arrays.borrow_output(out, stream))
    return out


def apply(op: str, inputs: tuple[Any, ...], out: Any, **options: Any) -> Any:
    kind: type = type(inputs[0])
    result = direct_calls(kind).try_call(op, inputs, out, options)
    if result is not None:
        return result
    for argument, array in (*zip(SIGNATURES[op].inputs, inputs, strict=True), ("out", out)):
        refuse_gradient(op, argument, array)
    return convert_and_run(op, inputs, out, options)
