"""Making, viewing, testing and printing arrays of any dtype, by the rules of docs/tensors.md."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from lastbit import _core
from lastbit._kernels.arrays import borrow_input, wrap_like
from lastbit._kernels.calls import flag, indices, integer, integers, real, refuse_gradient
from lastbit._kernels.cuda_arrays import current_stream
from lastbit._names import INTEGRAL_DTYPES, single_dtype

Dims = int | Sequence[int]
_ENDLESS = 2**63 - 1


def _dtype(dtype: Any) -> str:
    return single_dtype(dtype, INTEGRAL_DTYPES)


def _scalar(argument: str, value: Any) -> complex:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return integer(argument, value)
    if isinstance(value, numbers.Complex) and not isinstance(value, numbers.Real):
        return complex(value)
    return real(argument, value)


def _read(array: Any, argument: str = "input") -> _core.Tensor:
    return borrow_input(array, argument, current_stream(array))


def _carried(op: str, array: Any, argument: str = "input") -> _core.Tensor:
    """For an array whose values reach the result, where a gradient would be lost."""
    refuse_gradient(op, argument, array)
    return _read(array, argument)


def zeros(size: Dims, *, dtype: Any = "float32") -> Any:
    """A NumPy array, as from the other factories."""
    return wrap_like(_core.zeros(integers("size", size), _dtype(dtype)))


def full(size: Dims, fill_value: complex, *, dtype: Any = None) -> Any:
    """With no dtype, the value's kind chooses bool, int64, float32 or complex64."""
    named = None if dtype is None else _dtype(dtype)
    return wrap_like(_core.full(integers("size", size), _scalar("fill_value", fill_value), named))


def arange(start: float, end: float | None = None, step: float = 1, *, dtype: Any = None) -> Any:
    """start, start + step, ... short of `end`. A lone argument is the end."""
    start, end = (0, start) if end is None else (start, end)
    bounds = (_scalar("start", start), _scalar("end", end), _scalar("step", step))
    return wrap_like(_core.arange(*bounds, None if dtype is None else _dtype(dtype)))


def linspace(start: float, end: float, steps: int, *, dtype: Any = "float32") -> Any:
    """`steps` evenly spaced values, with both ends."""
    bounds = (real("start", start), real("end", end))
    return wrap_like(_core.linspace(*bounds, integer("steps", steps), _dtype(dtype)))


def narrow(input: Any, dim: int, start: int, length: int) -> Any:
    """A view of `length` entries along a dim."""
    place = (integer("dim", dim), integer("start", start), integer("length", length))
    return wrap_like(_core.narrow(_carried("narrow", input), *place), input, is_view=True)


def slice(
    input: Any, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Any:
    """A view, as input[start:end:step] along a dim. The step must be positive."""
    first = 0 if start is None else integer("start", start)
    last = _ENDLESS if end is None else integer("end", end)
    place = (integer("dim", dim), first, last, integer("step", step))
    return wrap_like(_core.slice(_carried("slice", input), *place), input, is_view=True)


def squeeze(input: Any, dim: Dims | None = None) -> Any:
    """A view without those of the dims, or of all, that have size 1."""
    tensor = _carried("squeeze", input)
    dims = range(len(tensor.shape)) if dim is None else dim
    return wrap_like(_core.squeeze(tensor, integers("dim", dims)), input, is_view=True)


def index_select(input: Any, dim: int, index: Any) -> Any:
    """A copy of the entries at these indices along a dim."""
    tensor = _carried("index_select", input)
    chosen = _core.index_select(tensor, integer("dim", dim), indices("index", index))
    return wrap_like(chosen, input)


def cat(tensors: Sequence[Any], dim: int = 0) -> Any:
    """Joins arrays of one dtype along a dim."""
    parts = [_carried("cat", each, f"tensors[{i}]") for i, each in enumerate(tensors)]
    return wrap_like(_core.cat(parts, integer("dim", dim)), tensors[0])


def any(input: Any, dim: Dims | None = None, keepdim: bool = False) -> Any:
    """Whether any element is not 0: over every dim by default, and over none for ()."""
    dims = None if dim is None else integers("dim", dim)
    return wrap_like(_core.any(_read(input), dims, flag("keepdim", keepdim)), input)


def all(input: Any, dim: Dims | None = None, keepdim: bool = False) -> Any:
    """Whether no element is 0: over every dim by default, and over none for ()."""
    dims = None if dim is None else integers("dim", dim)
    return wrap_like(_core.all(_read(input), dims, flag("keepdim", keepdim)), input)


def equal(input: Any, other: Any) -> bool:
    """Whether the shapes match and all elements compare equal. The dtypes must match."""
    return _core.equal(_read(input), _read(other, "other"))


def item(input: Any) -> complex:
    """The only element, as a Python bool, int, float or complex."""
    return _core.item(_read(input))


def format_tensor(input: Any) -> str:
    """As PyTorch prints a tensor. Only the elements that are shown are read."""
    return _core.format_tensor(_read(input))
