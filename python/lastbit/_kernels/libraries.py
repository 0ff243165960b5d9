"""Recognises other libraries' arrays without importing them, which can take seconds."""

import importlib
import sys
from typing import Any

import numpy as np

MOST_DIMS = 64
"""Of a NumPy array."""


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


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "V" and dtype.name == "bfloat16"


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        # That teaches NumPy the name, and takes over half a second.
        importlib.import_module("ml_dtypes")
    return np.dtype(name)
