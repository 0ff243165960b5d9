"""Lends the memory of NumPy, PyTorch and other DLPack arrays to the compiled code."""

import sys
from typing import Any

import ml_dtypes
import numpy as np

from lastbit import _core


def _is_torch(array: object) -> bool:
    # A tensor cannot exist unless torch is loaded already, and loading it takes seconds.
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def _is_numpy_like(array: object) -> bool:
    return isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__")


def _is_plain(array: np.ndarray[Any, Any]) -> bool:
    """Whether DLPack can describe it: in native byte order, with strides of whole elements."""
    size = array.itemsize or 1
    return array.dtype.isnative and all(stride % size == 0 for stride in array.strides)


def _borrow_numpy(array: np.ndarray[Any, Any], argument: str, is_output: bool) -> _core.Tensor:
    if array.dtype == ml_dtypes.bfloat16:
        return _core.Tensor.borrow(array.view(np.uint16), argument, is_output, True)
    return _core.Tensor.borrow(array, argument, is_output, False)


def needs_gradient(array: Any) -> bool:
    return _is_torch(array) and array.requires_grad and sys.modules["torch"].is_grad_enabled()


def borrow_input(array: Any, argument: str) -> _core.Tensor:
    """Copies only an array whose memory does not hold its values in a form DLPack describes."""
    if _is_torch(array):
        array = array.detach().resolve_conj().resolve_neg()
    elif _is_numpy_like(array):
        if isinstance(array, np.ma.MaskedArray):
            raise TypeError(f"{argument} is a masked array; pass {argument}.filled(value)")
        array = np.asarray(array)
        if not _is_plain(array):
            array = array.astype(array.dtype.newbyteorder("="), order="C")
        return _borrow_numpy(array, argument, False)
    return _core.Tensor.borrow(array, argument, False, False)


def borrow_output(out: Any) -> _core.Tensor:
    if isinstance(out, np.ndarray):
        if not _is_plain(out):
            raise ValueError("out must have native byte order, and strides of whole elements")
        return _borrow_numpy(out, "out", True)
    if _is_torch(out):
        if out.is_conj() or out.is_neg():
            raise ValueError("out is a lazily conjugated or negated view; pass a plain tensor")
        # So that autograd notices if it had saved the values that are about to be overwritten.
        sys.modules["torch"].autograd.graph.increment_version(out)
        return _core.Tensor.borrow(out.detach(), "out", True, False)
    if _is_numpy_like(out) or type(out).__module__.startswith("jax"):
        raise TypeError(f"out is a {type(out).__name__}, but must be a writable array")
    return _core.Tensor.borrow(out, "out", True, False)


def run_like(call: _core.Call, model: Any, dtype: str) -> Any:
    """Runs the call into a new array of the model's kind, or NumPy's if it names no namespace."""
    if _is_torch(model):
        out = model.new_empty(call.output_shape())
    elif _is_numpy_like(model) or not hasattr(model, "__array_namespace__"):
        out = np.empty(call.output_shape(), dtype)
    else:
        return model.__array_namespace__().from_dlpack(call.run(None).share())
    call.run(borrow_output(out))
    return out
