"""Differentiable stand-ins for PyTorch's functions, on lastbit's kernels.

They are the custom ops torch.ops.lastbit.*, and work under torch.func, torch.compile and autocast.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from lastbit._kernels.torch_eager import shortcut
from lastbit._kernels.torch_ops import register
from lastbit._names import dtype_name

__all__ = [
    "log_softmax",
    "logcumsumexp",
    "logsumexp",
    "segment_reduce",
    "soft_margin_loss",
    "softmax",
]

for _name in __all__:
    register(_name)
_OPS = {name: shortcut(name) for name in __all__}


def _autocast(input: Tensor, *, on_cpu: bool = False) -> Tensor:
    """For an op that autocast runs in float32 on CUDA, and perhaps on the CPU. Float64 stays."""
    if not torch._C._is_any_autocast_enabled():
        return input
    device = "cuda" if input.is_cuda else "cpu" if on_cpu and input.is_cpu else None
    if device is None or not torch.is_autocast_enabled(device):
        return input
    return input.float() if input.is_floating_point() and input.dtype != torch.float64 else input


def _cast(input: Tensor, dtype: torch.dtype | str | None) -> Tensor:
    """Autocast leaves a dtype that is named alone."""
    if dtype is None:
        return _autocast(input)
    return input.to(getattr(torch, dtype_name(dtype)) if isinstance(dtype, str) else dtype)


def soft_margin_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """As torch.nn.functional.soft_margin_loss. The target gets no gradient."""
    inputs = _autocast(input, on_cpu=True), target.detach()
    return _OPS["soft_margin_loss"](inputs, {"reduction": reduction})


def softmax(input: Tensor, dim: int, dtype: torch.dtype | str | None = None) -> Tensor:
    """As torch.softmax."""
    return _OPS["softmax"]((_cast(input, dtype),), {"dim": dim})


def log_softmax(input: Tensor, dim: int, dtype: torch.dtype | str | None = None) -> Tensor:
    """As torch.log_softmax."""
    return _OPS["log_softmax"]((_cast(input, dtype),), {"dim": dim})


def logsumexp(input: Tensor, dim: int | Sequence[int] | None = (), keepdim: bool = False) -> Tensor:
    """As torch.logsumexp. With no dims it reduces all."""
    named = [] if dim is None else list(dim) if isinstance(dim, Sequence) else [dim]
    dims = named or list(range(max(input.ndim, 1)))
    return _OPS["logsumexp"]((_autocast(input),), {"dim": dims, "keepdim": keepdim})


def logcumsumexp(input: Tensor, dim: int) -> Tensor:
    """As torch.logcumsumexp."""
    return _OPS["logcumsumexp"]((input,), {"dim": dim})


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
    boundaries = {"lengths": lengths, "offsets": offsets, "axis": axis, "unsafe": unsafe}
    return _OPS["segment_reduce"]((data,), {"reduce": reduce, **boundaries, "initial": initial})
