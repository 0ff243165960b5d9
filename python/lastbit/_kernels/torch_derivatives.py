"""The derivatives of the custom ops, in terms of custom ops.

Below, f is a forward op with the input x, and `rest` are its other arguments. Its backward op gives
Jᴴ g and its JVP gives J v. Each is linear in g or v, and has the other as its adjoint there.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from lastbit._kernels.torch_arguments import operator_of


def _backward(f: str, g: Tensor, x: Tensor, rest: Sequence[Any]) -> Tensor:
    return operator_of(f"{f}_backward")(g, x, *rest)


def _jvp(f: str, x: Tensor, v: Tensor, rest: Sequence[Any]) -> Tensor:
    if f != "soft_margin_loss":
        return operator_of(f"{f}_jvp")(x, v, *rest)
    target, reduction = rest
    each = _backward(f, v, x, (target, "none"))
    return each if reduction == "none" else each.sum() if reduction == "sum" else each.mean()


def _curvature(f: str, g: Tensor, x: Tensor, v: Tensor, rest: Sequence[Any]) -> Tensor:
    """The change of Jᴴ g as x moves along v. It is its own adjoint in v, as a Hessian is."""
    if f == "softmax":
        centred_g, centred_v = (_jvp("log_softmax", x, each, rest) for each in (g, v))
        return _backward(f, centred_g * centred_v, x, rest)
    if f == "log_softmax":
        return -g.expand_as(x).sum(rest[0], keepdim=True) * _jvp("softmax", x, v, rest)
    if f == "soft_margin_loss":
        target: Tensor = rest[0].detach()
        return -_backward(f, g, x, rest) * v * (target * torch.sigmoid(target * x)).to(x.dtype)
    # Both logsumexp and logcumsumexp have the weights w = exp(x - y), which change by w (v - J v).
    mean_change = _jvp(f, x, v, rest).conj()
    return v.conj() * _backward(f, g, x, rest) - _backward(f, g * mean_change, x, rest)


def _forward_of(op: str) -> str:
    f = op.removesuffix("_backward").removesuffix("_jvp")
    if f == "segment_reduce" and f != op:
        raise NotImplementedError("segment_reduce has no second derivative, here or in PyTorch")
    return f


def pull_back(op: str, arguments: Sequence[Any], gradient: Tensor, index: int) -> Tensor | None:
    """The gradient of the argument at the index. The loss's target gets none."""
    f = _forward_of(op)
    if op == f:
        return _backward(f, gradient, arguments[0], arguments[1:]) if index == 0 else None
    first, second, *rest = arguments
    if index > 1:
        return None
    if op.endswith("_jvp"):
        if index == 0:
            return _curvature(f, gradient, first, second, rest)
        return _backward(f, gradient, first, rest)
    if index == 0:
        return _jvp(f, second, gradient, rest)
    return _curvature(f, first, second, gradient, rest)


def push_forward(op: str, arguments: Sequence[Any], tangent: Tensor, index: int) -> Tensor | None:
    """What the tangent of the argument at the index adds to the result's."""
    f = _forward_of(op)
    if f == "segment_reduce":
        raise NotImplementedError("segment_reduce has no forward mode, here or in PyTorch")
    if op == f:
        return _jvp(f, arguments[0], tangent, arguments[1:]) if index == 0 else None
    first, second, *rest = arguments
    if index > 1:
        return None
    if op.endswith("_jvp"):
        if index == 0:
            raise NotImplementedError(
                f"{f} has no forward mode over forward mode; take one of the two derivatives in "
                "reverse mode, as torch.func.hessian does"
            )
        return _jvp(f, first, tangent, rest)
    if index == 0:
        return _backward(f, tangent, second, rest)
    return _curvature(f, first, second, tangent, rest)
