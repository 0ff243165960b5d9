"""Recognises other libraries' arrays without importing them, which can take seconds."""

import importlib
import sys
from typing import Any

import numpy as np

MOST_DIMS = 64
"""Of a NumPy array."""
ML_DTYPES = ("bfloat16", "float8_e4m3fn", "float8_e5m2")
"""Those that NumPy has only through ml_dtypes."""


def _owner(array: object, module: str, kind: str) -> Any:
    # An array cannot exist unless its library is loaded already.
    library = sys.modules.get(module)
    return library if library and isinstance(array, getattr(library, kind)) else None


def torch_of(array: object) -> Any:
    """The torch module if this is a PyTorch tensor, and otherwise None."""
    return _owner(array, "torch", "Tensor")


def cupy_of(array: object) -> Any:
    return _owner(array, "cupy", "ndarray")


def jax_of(array: object) -> Any:
    return _owner(array, "jax", "Array")


def codes_of(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any] | None:
    """A view of it as integers, if it has one of ML_DTYPES, which NumPy cannot export."""
    return array.view(f"i{array.itemsize}") if array.dtype.type.__name__ in ML_DTYPES else None


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name in ML_DTYPES:
        # That teaches NumPy the name, and takes over half a second.
        importlib.import_module("ml_dtypes")
    return np.dtype(name)
