"""Converts an input for `dtype=`, through the array's own library."""

from typing import Any

import numpy as np

from lastbit import _core
from lastbit._kernels import arrays, cuda_arrays
from lastbit._kernels.libraries import cupy_of, numpy_dtype, torch_of
from lastbit._names import FLOAT8_DTYPES, INTEGRAL_DTYPES, single_dtype


def _converted(op: str, array: Any, name: str) -> Any:
    if torch := torch_of(array):
        return array.to(getattr(torch, name))
    if isinstance(array, np.ndarray) or cupy_of(array):
        return array.astype(numpy_dtype(name), copy=False)
    if not hasattr(array, "__array_namespace__"):
        raise TypeError(f"{op}: input is on a GPU and names no library; convert it to {name} first")
    library = array.__array_namespace__()
    # JAX gives float32 for float64, unless it is told otherwise.
    converted = library.astype(array, getattr(library, name)) if hasattr(library, name) else None
    if converted is None or converted.dtype != getattr(library, name):
        raise TypeError(f"{op}: dtype is {name}, which the input's library does not provide")
    return converted


def cast(op: str, array: Any, dtype: Any) -> Any:
    """As in PyTorch, the op then sees only the converted values."""
    name = single_dtype(dtype, INTEGRAL_DTYPES)
    if name in (*INTEGRAL_DTYPES, *FLOAT8_DTYPES) or not _core.signature(op).accepts(name):
        raise TypeError(f"{op}: dtype is {name}, but must be float16, bfloat16, float32 or float64")
    if not hasattr(array, "__dlpack__"):
        array = np.asarray(array)
    elif not (
        torch_of(array) or hasattr(array, "__array_namespace__") or cuda_arrays.is_cuda(array)
    ):
        array = arrays.wrap_like(arrays.borrow_input(array, "input"), is_view=True)
    if "complex" in str(getattr(array, "dtype", "")):
        raise TypeError(f"{op}: input is complex, and dtype={name} would drop its imaginary parts")
    if isinstance(array, np.ndarray) and array.dtype.kind in "OSUMm":
        raise TypeError(f"{op}: input has dtype {array.dtype}, but must hold numbers")
    return _converted(op, array, name)
