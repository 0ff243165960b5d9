"""Differentiable stand-ins for PyTorch's functions, on lastbit's kernels.

They are the custom ops torch.ops.lastbit.*, and have first derivatives only.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from lastbit._kernels.torch_ops import differentiable
from lastbit._names import dtype_name

__all__ = [
    "log_softmax",
    "logcumsumexp",
    "logsumexp",
    "segment_reduce",
    "soft_margin_loss",
    "softmax",
]

_OPS = {name: differentiable(name) for name in __all__}


def _apply(op: str, jvp: Callable[..., Tensor], input: Tensor, *arguments: Any) -> Tensor:
    """A custom op has no rule for forward mode, so the tangent is attached here."""
    primal, tangent = forward_ad.unpack_dual(input)  # type: ignore[no-untyped-call]
    if tangent is None:
        return _OPS[op](input, *arguments)
    result, change = _OPS[op](primal, *arguments), jvp(primal, tangent, *arguments)
    dual: Tensor = forward_ad.make_dual(result, change)  # type: ignore[no-untyped-call]
    return dual


def _loss_jvp(input: Tensor, tangent: Tensor, target: Tensor, reduction: str) -> Tensor:
    each: Tensor = torch.ops.lastbit.soft_margin_loss_backward(tangent, input, target, "none")
    return each if reduction == "none" else each.sum() if reduction == "sum" else each.mean()


def _no_jvp(*arguments: Any) -> Tensor:
    raise NotImplementedError("segment_reduce has no forward mode, here or in PyTorch")


def _cast(input: Tensor, dtype: torch.dtype | str | None) -> Tensor:
    named = getattr(torch, dtype_name(dtype)) if isinstance(dtype, str) else dtype
    return input.to(named or input.dtype)


def soft_margin_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """As torch.nn.functional.soft_margin_loss. The target gets no gradient."""
    return _apply("soft_margin_loss", _loss_jvp, input, target.detach(), reduction)


def softmax(input: Tensor, dim: int, dtype: torch.dtype | str | None = None) -> Tensor:
    """As torch.softmax."""
    return _apply("softmax", torch.ops.lastbit.softmax_jvp, _cast(input, dtype), dim)


def log_softmax(input: Tensor, dim: int, dtype: torch.dtype | str | None = None) -> Tensor:
    """As torch.log_softmax."""
    return _apply("log_softmax", torch.ops.lastbit.log_softmax_jvp, _cast(input, dtype), dim)


def logsumexp(input: Tensor, dim: int | Sequence[int], keepdim: bool = False) -> Tensor:
    """As torch.logsumexp."""
    dims = list(dim) if isinstance(dim, Sequence) else [dim]
    return _apply("logsumexp", torch.ops.lastbit.logsumexp_jvp, input, dims, keepdim)


def logcumsumexp(input: Tensor, dim: int) -> Tensor:
    """As torch.logcumsumexp."""
    return _apply("logcumsumexp", torch.ops.lastbit.logcumsumexp_jvp, input, dim)


def segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    indices: None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
) -> Tensor:
    """As torch.segment_reduce."""
    if indices is not None or (lengths is None) == (offsets is None):
        raise ValueError("segment_reduce: give either lengths or offsets, and no indices")
    return _apply("segment_reduce", _no_jvp, data, reduce, lengths, offsets, axis, unsafe, initial)
