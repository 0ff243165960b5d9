"""The losses whose decompositions in PyTorch are slow to load, or are not their usual formulas."""

import numpy as np

from lastbit._verify.lowering.pointwise import equal, log
from lastbit._verify.lowering.rules import lowers
from lastbit._verify.symbols import (
    Symbol,
    data,
    function,
    gather,
    maximum,
    mean,
    step,
    total,
    where,
)

_NONE, _MEAN = 0, 1


def _reduced(losses: Symbol, reduction: int) -> Symbol:
    return losses if reduction == _NONE else mean(losses) if reduction == _MEAN else total(losses)


@lowers("mse_loss")
def _mse(x: Symbol, target: Symbol, reduction: int = _MEAN) -> Symbol:
    return _reduced(step("square", x - target), reduction)


@lowers("smooth_l1_loss")
def _smooth_l1(x: Symbol, target: Symbol, reduction: int = _MEAN, beta: float = 1) -> Symbol:
    size = abs(x - target)
    return _reduced(where(size < beta, size * size / (2 * beta), size - beta / 2), reduction)


@lowers("huber_loss")
def _huber(x: Symbol, target: Symbol, reduction: int = _MEAN, delta: float = 1) -> Symbol:
    return _smooth_l1(x, target, reduction, delta) * delta


@lowers("soft_margin_loss")
def _soft_margin(x: Symbol, target: Symbol, reduction: int = _MEAN) -> Symbol:
    return _reduced(step("logaddexp", -x * target, 0.0), reduction)


@lowers("binary_cross_entropy")
def _binary_cross_entropy(
    x: Symbol, target: Symbol, weight: Symbol | None = None, reduction: int = _MEAN
) -> Symbol:
    losses = (target - 1) * maximum(function("log1p", -x), -100) - target * maximum(log(x), -100)
    return _reduced(losses if weight is None else losses * weight, reduction)


def _class_weights(x: Symbol, target: Symbol, weight: Symbol | None, ignored: int) -> Symbol:
    """For each target, with a dim of size 1 where x has its classes."""
    chosen = 1.0 if weight is None else gather(weight, 0, target.reshape(target.size))
    weights = where(equal(target.reshape(target.size), ignored), 0.0, chosen)
    return weights.reshape(*_per_target(x))


def _class_dim(x: Symbol) -> int:
    return min(x.ndim - 1, 1)


def _per_target(x: Symbol) -> list[int]:
    return [1 if dim == _class_dim(x) else size for dim, size in enumerate(x.shape)]


@lowers("nll_loss_forward nll_loss2d_forward")
def _nll(
    x: Symbol, target: Symbol, weight: Symbol | None, reduction: int, ignored: int
) -> tuple[Symbol, Symbol]:
    index = target.reshape(*_per_target(x))
    weights = _class_weights(x, target, weight, ignored)
    losses = where(equal(index, ignored), 0, -gather(x, _class_dim(x), index))
    losses = losses if weight is None else losses * weights
    if reduction == _NONE:
        return losses, total(weights)
    # PyTorch stores the sum in the dtype of x before it divides.
    loss = total(losses).to(x.dtype)
    return loss / total(weights) if reduction == _MEAN else loss, total(weights)


@lowers("nll_loss_backward nll_loss2d_backward")
def _nll_backward(
    grad: Symbol,
    x: Symbol,
    target: Symbol,
    weight: Symbol | None,
    reduction: int,
    ignored: int,
    total_weight: Symbol,
) -> Symbol:
    dim = _class_dim(x)
    grad = grad.reshape(*_per_target(x)) if reduction == _NONE else grad
    grad = grad / total_weight if reduction == _MEAN else grad
    classes = data(np.arange(x.shape[dim])).reshape(x.shape[dim], *[1] * (x.ndim - dim - 1))
    is_target = equal(classes, target.reshape(*_per_target(x)))
    return where(is_target, -grad * _class_weights(x, target, weight, ignored), 0)
