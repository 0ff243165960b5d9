"""Layer, group and batch norm, in two passes, and their gradients."""

import math
from collections.abc import Sequence

from lastbit._verify.lowering.pointwise import rsqrt
from lastbit._verify.lowering.reductions import centred
from lastbit._verify.lowering.rules import lowers
from lastbit._verify.symbols import Symbol, mean, step, total

Three = tuple[Symbol | None, Symbol | None, Symbol | None]


def _normalised(x: Symbol, dims: Sequence[int], eps: float) -> tuple[Symbol, Symbol, Symbol]:
    """With the mean and the reciprocal of the standard deviation."""
    deviations, centre = centred(x, dims)
    scale = rsqrt(mean(deviations * deviations, dims) + eps)
    return deviations * scale, centre, scale


def _affine(x: Symbol, weight: Symbol | None, bias: Symbol | None, shape: Sequence[int]) -> Symbol:
    x = x if weight is None else x * weight.reshape(*shape)
    return x if bias is None else x + bias.reshape(*shape)


def _centred_at(x: Symbol, centre: Symbol) -> Symbol:
    """For a mean that is given. Kernels fold it into the bias, which rounds at its size."""
    return step("perturb", x - centre, centre)


def _gradients(
    grad: Symbol,
    x: Symbol,
    statistics: tuple[Symbol, Symbol],
    weight: Symbol | None,
    shape: Sequence[int],
    dims: Sequence[int] | None,
) -> Three:
    """`shape` is the weight's, and `dims` are those that the statistics were taken over, if any."""
    centre, scale = statistics
    normalised = _centred_at(x, centre) * scale
    inner = _affine(grad, weight, None, shape)
    if dims is not None:
        inner = inner - mean(inner, dims) - normalised * mean(inner * normalised, dims)
    others = [dim for dim, size in enumerate(shape) if size == 1]
    return inner * scale, total(grad * normalised, others), total(grad, others)


@lowers("native_layer_norm")
def _layer_norm(
    x: Symbol, shape: Sequence[int], weight: Symbol | None, bias: Symbol | None, eps: float
) -> Three:
    y, centre, scale = _normalised(x, range(-len(shape), 0), eps)
    return _affine(y, weight, bias, shape), centre, scale


@lowers("native_layer_norm_backward")
def _layer_norm_backward(
    grad: Symbol,
    x: Symbol,
    shape: Sequence[int],
    centre: Symbol,
    scale: Symbol,
    weight: Symbol | None,
    *_: object,
) -> Three:
    rows, length = centre.size, math.prod(shape)
    statistics = centre.reshape(rows, 1), scale.reshape(rows, 1)
    grad, x = grad.reshape(rows, length), x.reshape(rows, length)
    return _gradients(grad, x, statistics, weight, (1, length), [1])


@lowers("native_group_norm")
def _group_norm(
    x: Symbol,
    weight: Symbol | None,
    bias: Symbol | None,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    eps: float,
) -> Three:
    y, centre, scale = _normalised(x.reshape(batch, groups, channels // groups, area), (2, 3), eps)
    return _affine(y, weight, bias, (groups, channels // groups, 1)), centre, scale


@lowers("native_group_norm_backward")
def _group_norm_backward(
    grad: Symbol,
    x: Symbol,
    centre: Symbol,
    scale: Symbol,
    weight: Symbol | None,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    _wanted: Sequence[bool],
) -> Three:
    shape = (batch, groups, channels // groups, area)
    statistics = centre.reshape(batch, groups, 1, 1), scale.reshape(batch, groups, 1, 1)
    grad, x = grad.reshape(*shape), x.reshape(*shape)
    return _gradients(grad, x, statistics, weight, (1, *shape[1:3], 1), (2, 3))


def _channels(x: Symbol) -> tuple[list[int], list[int]]:
    """The shape of a weight, and the dims that it is repeated along."""
    return [1, x.shape[1], *[1] * (x.ndim - 2)], [0, *range(2, x.ndim)]


@lowers("native_batch_norm")
def _batch_norm(
    x: Symbol,
    weight: Symbol | None,
    bias: Symbol | None,
    running_mean: Symbol,
    running_variance: Symbol,
    is_training: bool,
    _momentum: float,
    eps: float,
) -> Three:
    shape, dims = _channels(x)
    if is_training:
        y, centre, scale = _normalised(x, dims, eps)
        return _affine(y, weight, bias, shape), centre, scale
    scale = rsqrt(running_variance.reshape(*shape) + eps)
    y = _centred_at(x, running_mean.reshape(*shape)) * scale
    return _affine(y, weight, bias, shape), None, None


@lowers("native_batch_norm_backward")
def _batch_norm_backward(
    grad: Symbol,
    x: Symbol,
    weight: Symbol | None,
    running_mean: Symbol,
    running_variance: Symbol,
    centre: Symbol,
    scale: Symbol,
    is_training: bool,
    eps: float,
    _wanted: Sequence[bool],
) -> Three:
    shape, dims = _channels(x)
    if not is_training:
        centre, scale = running_mean, rsqrt(running_variance + eps)
    statistics = centre.reshape(*shape), scale.reshape(*shape)
    return _gradients(grad, x, statistics, weight, shape, dims if is_training else None)
