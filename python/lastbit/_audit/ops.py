"""What kind of work an op does, and which tensors it writes."""

from typing import Any

import torch
from torch import DispatchKey, Tensor

from lastbit._verify.calls import tensors_of

_EMPTIES = frozenset(
    {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided"}
)
_FILLS = frozenset(
    {"zeros", "zeros_like", "new_zeros", "zero", "ones", "ones_like", "new_ones"}
    | {"full", "full_like", "new_full", "fill", "scalar_tensor", "_efficientzerotensor"}
)
_VIEWS = frozenset({"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes", "set"})
# These are sequences of ATen calls in C++, and no kernels of their own.
_SEQUENCES = frozenset({"_transformer_encoder_layer_fwd"})


def aten_name(op: Any) -> str:
    """The same for all overloads, in place too. It is empty for an op of another namespace."""
    return op.overloadpacket.__name__.removesuffix("_") if op.namespace == "aten" else ""


def is_view(op: Any) -> bool:
    is_marked = op.is_view or torch.Tag.inplace_view in op.tags
    return op.namespace == "aten" and (is_marked or aten_name(op) in _VIEWS)


def is_resize(op: Any) -> bool:
    return aten_name(op) in ("resize", "resize_as")


def is_empty(op: Any) -> bool:
    return aten_name(op) in _EMPTIES


def is_fill(op: Any) -> bool:
    """Whether it neither reads nor computes any values."""
    return aten_name(op) in _EMPTIES | _FILLS


def is_replaced(op: Any) -> bool:
    """Whether Python code has given an ATen op another kernel, through `torch.library`."""
    names = op.name().replace("::", "/"), f"{op.namespace}/{op.__name__}"
    keys = (f"{name}/{device}" for name in names for device in ("CPU", "CUDA"))
    return op.namespace == "aten" and not torch.library._impls.isdisjoint(keys)


def is_plain(x: Tensor) -> bool:
    """Whether its values lie in a storage of its own, at its strides."""
    is_wrapper = type(x).__torch_dispatch__ is not Tensor.__torch_dispatch__
    is_special = x.is_nested or x.is_quantized or x.is_meta or is_wrapper
    return x.layout == torch.strided and not is_special and torch._C._has_storage(x)


def is_floating(x: Tensor) -> bool:
    return x.dtype.is_floating_point or x.dtype.is_complex


def opening_key(op: Any, arguments: Any) -> DispatchKey | None:
    """If the op only makes other calls, the key of the kernel that makes them.

    Ops such as `linear` reach a dispatch mode whole only in inference mode.
    """
    tensors = tensors_of(arguments)
    if any(x.is_nested for x in tensors):
        return None
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    own = DispatchKey.CUDA if any(x.is_cuda for x in tensors) else DispatchKey.CPU
    if has_kernel(op.name(), own):
        return own if aten_name(op) in _SEQUENCES else None
    composite = DispatchKey.CompositeImplicitAutograd
    return composite if has_kernel(op.name(), composite) else None


def named_arguments(op: Any, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    return dict(zip((each.name for each in op._schema.arguments), args, strict=False)) | kwargs


def written_names(op: Any) -> list[str]:
    """Of the arguments that its schema says it writes to."""
    return [x.name for x in op._schema.arguments if x.alias_info and x.alias_info.is_write]
