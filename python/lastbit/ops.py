"""The kernels, under PyTorch's names.

Each takes NumPy, PyTorch or any other DLPack arrays with any strides, and returns an array of the
first one's kind and dtype. `out` may be an input itself, but may not overlap one in any other way.
"""

from collections.abc import Sequence
from typing import Any, Literal

from lastbit._calls import apply

__all__ = ["log_softmax", "logcumsumexp", "logsumexp", "soft_margin_loss", "softmax"]


def soft_margin_loss(
    input: Any, target: Any, reduction: Literal["none", "sum", "mean"] = "mean", *, out: Any = None
) -> Any:
    """log(1 + exp(-target * input)). The target broadcasts to the input."""
    return apply("soft_margin_loss", (input, target), out, reduction=reduction)


def softmax(input: Any, dim: int, *, out: Any = None) -> Any:
    """exp(input) / sum(exp(input)) along a dim."""
    return apply("softmax", (input,), out, dim=dim)


def log_softmax(input: Any, dim: int, *, out: Any = None) -> Any:
    """input - log(sum(exp(input))) along a dim."""
    return apply("log_softmax", (input,), out, dim=dim)


def logsumexp(
    input: Any, dim: int | Sequence[int], keepdim: bool = False, *, out: Any = None
) -> Any:
    """log(sum(exp(input))) over one dim or several, for real or complex input."""
    return apply("logsumexp", (input,), out, dim=dim, keepdim=keepdim)


def logcumsumexp(input: Any, dim: int, *, out: Any = None) -> Any:
    """log(cumsum(exp(input))) along a dim, for real or complex input."""
    return apply("logcumsumexp", (input,), out, dim=dim)
