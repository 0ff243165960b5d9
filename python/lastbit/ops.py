"""The kernels, under PyTorch's names, and a few functions for making and testing arrays.

Each kernel takes NumPy, PyTorch or any other DLPack arrays with any strides, and returns an array
of the kind and dtype of `input` or `data`. `out` may be an input itself, except for segments, but
may not overlap one in any other way. `dtype` converts the input first. Derivatives are taken at the
input.
"""

from typing import Any, Literal

from lastbit._kernels.arrays import rank_of
from lastbit._kernels.calls import apply, flag, real
from lastbit._kernels.casts import cast
from lastbit._kernels.tensors import (
    Dims,
    all,
    any,
    arange,
    cat,
    equal,
    format_tensor,
    full,
    index_select,
    item,
    linspace,
    narrow,
    slice,
    squeeze,
    zeros,
)
from lastbit._names import KERNELS

__all__ = [
    "all",
    "any",
    "arange",
    "cat",
    "equal",
    "format_tensor",
    "full",
    "index_select",
    "item",
    "linspace",
    "narrow",
    "slice",
    "squeeze",
    "zeros",
]
__all__ += KERNELS

Reduction = Literal["none", "sum", "mean"]
Reduce = Literal["sum", "mean", "min", "max", "prod", "amin", "amax"]

_PYTORCH_THRESHOLD = 20
"""Of softplus. Above it, the input is within 1.1e-10 of the result, relatively."""


def soft_margin_loss(
    input: Any, target: Any, reduction: Reduction = "mean", *, out: Any = None
) -> Any:
    """log(1 + exp(-target * input)). The target broadcasts to the input."""
    return apply("soft_margin_loss", (input, target), out, reduction=reduction)


def softmax(input: Any, dim: int, dtype: Any = None, *, out: Any = None) -> Any:
    """exp(input) / sum(exp(input)) along a dim."""
    input = input if dtype is None else cast("softmax", input, dtype)
    return apply("softmax", (input,), out, dim=dim)


def log_softmax(input: Any, dim: int, dtype: Any = None, *, out: Any = None) -> Any:
    """input - log(sum(exp(input))) along a dim."""
    input = input if dtype is None else cast("log_softmax", input, dtype)
    return apply("log_softmax", (input,), out, dim=dim)


def _named_dims(dim: Dims | None, input: Any) -> Dims:
    """The kernels of logsumexp take only dims that are named. A 0-d input accepts dim 0."""
    is_empty = isinstance(dim, tuple | list | range) and not dim
    return tuple(range(max(rank_of(input), 1))) if dim is None or is_empty else dim


def logsumexp(input: Any, dim: Dims | None = (), keepdim: bool = False, *, out: Any = None) -> Any:
    """log(sum(exp(input))) over some dims, or all, for real or complex input."""
    dim = _named_dims(dim, input)
    return apply("logsumexp", (input,), out, dim=dim, keepdim=keepdim)


def logcumsumexp(input: Any, dim: int, *, out: Any = None) -> Any:
    """log(cumsum(exp(input))) along a dim, for real or complex input."""
    return apply("logcumsumexp", (input,), out, dim=dim)


def soft_margin_loss_backward(
    grad_output: Any, input: Any, target: Any, reduction: Reduction = "mean", *, out: Any = None
) -> Any:
    """The input's gradient, from that of soft_margin_loss's result."""
    return apply(
        "soft_margin_loss_backward", (grad_output, input, target), out, reduction=reduction
    )


def softmax_backward(grad_output: Any, input: Any, dim: int, *, out: Any = None) -> Any:
    """The input's gradient, from that of softmax's result."""
    return apply("softmax_backward", (grad_output, input), out, dim=dim)


def softmax_jvp(input: Any, tangent: Any, dim: int, *, out: Any = None) -> Any:
    """The tangent of softmax's result, from the input's."""
    return apply("softmax_jvp", (input, tangent), out, dim=dim)


def log_softmax_backward(grad_output: Any, input: Any, dim: int, *, out: Any = None) -> Any:
    """The input's gradient, from that of log_softmax's result."""
    return apply("log_softmax_backward", (grad_output, input), out, dim=dim)


def log_softmax_jvp(input: Any, tangent: Any, dim: int, *, out: Any = None) -> Any:
    """The tangent of log_softmax's result, from the input's."""
    return apply("log_softmax_jvp", (input, tangent), out, dim=dim)


def logsumexp_backward(
    grad_output: Any, input: Any, dim: Dims | None = (), keepdim: bool = False, *, out: Any = None
) -> Any:
    """The input's gradient, from that of logsumexp's result."""
    dim = _named_dims(dim, input)
    return apply("logsumexp_backward", (grad_output, input), out, dim=dim, keepdim=keepdim)


def logsumexp_jvp(
    input: Any, tangent: Any, dim: Dims | None = (), keepdim: bool = False, *, out: Any = None
) -> Any:
    """The tangent of logsumexp's result, from the input's."""
    dim = _named_dims(dim, input)
    return apply("logsumexp_jvp", (input, tangent), out, dim=dim, keepdim=keepdim)


def logcumsumexp_backward(grad_output: Any, input: Any, dim: int, *, out: Any = None) -> Any:
    """The input's gradient, from that of logcumsumexp's result."""
    return apply("logcumsumexp_backward", (grad_output, input), out, dim=dim)


def logcumsumexp_jvp(input: Any, tangent: Any, dim: int, *, out: Any = None) -> Any:
    """The tangent of logcumsumexp's result, from the input's."""
    return apply("logcumsumexp_jvp", (input, tangent), out, dim=dim)


def segment_reduce(
    data: Any,
    reduce: Reduce,
    *,
    lengths: Any = None,
    indices: None = None,
    offsets: Any = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
    out: Any = None,
) -> Any:
    """One result for each segment of the data. Give either `lengths` or `offsets`."""
    if indices is not None:
        raise ValueError("segment_reduce: indices are not supported; give lengths or offsets")
    return apply(
        "segment_reduce",
        (data,),
        out,
        reduce=reduce,
        lengths=lengths,
        offsets=offsets,
        axis=axis,
        unsafe=unsafe,
        initial=initial,
    )


def segment_reduce_backward(
    grad_output: Any,
    data: Any,
    reduce: Reduce,
    *,
    lengths: Any = None,
    offsets: Any = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
    out: Any = None,
) -> Any:
    """The data's gradient, from that of segment_reduce's result."""
    return apply(
        "segment_reduce_backward",
        (grad_output, data),
        out,
        reduce=reduce,
        lengths=lengths,
        offsets=offsets,
        axis=axis,
        unsafe=unsafe,
        initial=initial,
    )


def _or_every(dim: Dims | None) -> Dims:
    return () if dim is None else dim


def sum(
    input: Any,
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """The sum over some dims, or all."""
    input = input if dtype is None else cast("sum", input, dtype)
    return apply("sum", (input,), out, dim=_or_every(dim), keepdim=keepdim)


def mean(
    input: Any,
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """The mean over some dims, or all."""
    input = input if dtype is None else cast("mean", input, dtype)
    return apply("mean", (input,), out, dim=_or_every(dim), keepdim=keepdim)


def prod(
    input: Any,
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """The product over some dims, or all."""
    input = input if dtype is None else cast("prod", input, dtype)
    return apply("prod", (input,), out, dim=_or_every(dim), keepdim=keepdim)


def amax(input: Any, dim: Dims | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    """The largest element, or NaN, over some dims, or all."""
    return apply("amax", (input,), out, dim=_or_every(dim), keepdim=keepdim)


def amin(input: Any, dim: Dims | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    """The least element, or NaN, over some dims, or all."""
    return apply("amin", (input,), out, dim=_or_every(dim), keepdim=keepdim)


def _spread(
    op: str,
    input: Any,
    dim: Dims | None,
    unbiased: bool | None,
    keepdim: bool,
    correction: float | None,
    out: Any,
) -> Any:
    # PyTorch also has the form var(input, unbiased).
    if isinstance(dim, bool) and unbiased is None:
        dim, unbiased = None, dim
    if unbiased is not None:
        if correction is not None:
            raise ValueError(f"{op}: give either unbiased or correction, not both")
        correction = int(flag("unbiased", unbiased))
    correction = 1 if correction is None else correction
    return apply(op, (input,), out, dim=_or_every(dim), correction=correction, keepdim=keepdim)


def var(
    input: Any,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Any = None,
) -> Any:
    """The variance over some dims, or all. Its divisor is max(0, n - correction).

    The correction is 1 by default, and 0 for `unbiased=False`.
    """
    return _spread("var", input, dim, unbiased, keepdim, correction, out)


def std(
    input: Any,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Any = None,
) -> Any:
    """The square root of var."""
    return _spread("std", input, dim, unbiased, keepdim, correction, out)


def cumsum(input: Any, dim: int, *, dtype: Any = None, out: Any = None) -> Any:
    """Running sums along a dim."""
    input = input if dtype is None else cast("cumsum", input, dtype)
    return apply("cumsum", (input,), out, dim=dim)


def log1p(input: Any, *, out: Any = None) -> Any:
    """log(1 + input), real or complex."""
    return apply("log1p", (input,), out)


def expm1(input: Any, *, out: Any = None) -> Any:
    """exp(input) - 1."""
    return apply("expm1", (input,), out)


def softplus(
    input: Any, beta: float = 1, threshold: float | None = None, *, out: Any = None
) -> Any:
    """log(1 + exp(beta * input)) / beta everywhere. A threshold from 20 up has no effect."""
    if threshold is not None and not real("threshold", threshold) >= _PYTORCH_THRESHOLD:
        raise ValueError(
            f"softplus: threshold is {threshold}, but lastbit needs none, since its formula never "
            f"overflows, and one below {_PYTORCH_THRESHOLD} makes another function of it; leave it "
            "out, or select the input yourself where beta * input > threshold"
        )
    return apply("softplus", (input,), out, beta=beta)


def logsigmoid(input: Any, *, out: Any = None) -> Any:
    """-log(1 + exp(-input))."""
    return apply("logsigmoid", (input,), out)


def logaddexp(input: Any, other: Any, *, out: Any = None) -> Any:
    """log(exp(input) + exp(other)). The two broadcast to each other."""
    return apply("logaddexp", (input, other), out)
