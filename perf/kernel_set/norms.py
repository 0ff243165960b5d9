"""Normalisation layers."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .arithmetic import fma, in_float32, rounded
from .examples import any_rows, normal
from .pairs import FLOAT32, Family
from .summation import blocked_sum, lane_mean, pairwise_sum, welford

EPSILON = 1e-5

family = Family()


def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    return F.rms_norm(x, x.shape[-1:], weight, EPSILON)


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:], weight, bias, EPSILON)


def inverse_rms(x: Tensor, epsilon: float = EPSILON) -> Tensor:
    return (lane_mean(x * x) + epsilon).rsqrt()


@family.twins("epsilon is added after the square root", rms_norm, normal((16, 512), (512,)))
@in_float32
def warp_rms_norm(x: Tensor, weight: Tensor, *, faulty: bool) -> Tensor:
    scale = 1 / (lane_mean(x * x).sqrt() + EPSILON) if faulty else inverse_rms(x)
    return x * scale * weight


def _add_and_norm(x: Tensor, residual: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    total = x + residual
    return rms_norm(total, weight), total


@family.twins("epsilon is missing", _add_and_norm, normal((8, 384), (8, 384), (384,)))
@in_float32
def residual_rms_norm(
    x: Tensor, residual: Tensor, weight: Tensor, *, faulty: bool
) -> tuple[Tensor, Tensor]:
    total = x + residual
    mean_square = blocked_sum(total * total) * (1 / x.shape[-1])
    return total * weight / (mean_square + (0 if faulty else EPSILON)).sqrt(), total


@family.twins("rsqrt lacks its last Newton step", rms_norm, normal((64, 96), (96,)), FLOAT32)
def newton_rms_norm(x: Tensor, weight: Tensor, *, faulty: bool) -> Tensor:
    mean_square = pairwise_sum(x * x) / x.shape[-1] + EPSILON
    # A processor's estimate instruction gives about 8 bits.
    scale = rounded(mean_square.rsqrt(), torch.bfloat16)
    for _ in range(1 if faulty else 2):
        scale = scale * (1.5 - 0.5 * mean_square * scale * scale)
    # A Newton step from the estimate for an infinity gives NaN.
    return x * (scale.masked_fill(mean_square.isinf(), 0) * weight)


@family.twins(
    "the variance is E[x^2] - E[x]^2, which cancels",
    layer_norm,
    normal((16, 320), (320,), (320,)),
)
@in_float32
def welford_layer_norm(x: Tensor, weight: Tensor, bias: Tensor, *, faulty: bool) -> Tensor:
    mean, squares = welford(x)
    variance = (lane_mean(x * x) - mean * mean).clamp(min=0) if faulty else squares / x.shape[-1]
    return fma((x - mean) * (variance + EPSILON).rsqrt(), weight, bias)


@family.twins("the variance is divided by n - 1, not n", layer_norm, any_rows(512, vectors=2))
@in_float32
def two_pass_layer_norm(x: Tensor, weight: Tensor, bias: Tensor, *, faulty: bool) -> Tensor:
    n = x.shape[-1]
    centred = x - blocked_sum(x) / n
    variance = blocked_sum(centred * centred) / (max(n - 1, 1) if faulty else n)
    return centred / (variance + EPSILON).sqrt() * weight + bias


@family.twins(
    "epsilon is 1e-6, whatever was asked for",
    lambda x, weight, bias: F.group_norm(x, 4, weight, bias, EPSILON),
    normal((3, 16, 9, 9), (16,), (16,)),
)
@in_float32
def warp_group_norm(x: Tensor, weight: Tensor, bias: Tensor, *, faulty: bool) -> Tensor:
    groups = x.reshape(len(x), 4, -1)
    centred = groups - lane_mean(groups)
    unit = centred * inverse_rms(centred, 1e-6 if faulty else EPSILON)
    return unit.reshape(x.shape) * weight[:, None, None] + bias[:, None, None]


@family.twins(
    "the samples' variances are merged without the spread of their means",
    lambda x, weight, bias: F.batch_norm(x, None, None, weight, bias, training=True),
    normal((6, 12, 50), (12,), (12,)),
)
@in_float32
def training_batch_norm(x: Tensor, weight: Tensor, bias: Tensor, *, faulty: bool) -> Tensor:
    channels = x.transpose(0, 1).flatten(1)
    mean, squares = welford(channels)
    if faulty:
        squares = welford(x)[1].sum(0)
    scale = weight[:, None] * (squares / channels.shape[-1] + EPSILON).rsqrt()
    return fma(x - mean, scale, bias[:, None])


@family.twins(
    "epsilon bounds the squared length, not the length",
    lambda x: F.normalize(x, dim=-1, eps=1e-4),
    normal((48, 64)),
)
@in_float32
def unit_rows(x: Tensor, *, faulty: bool) -> Tensor:
    return x * pairwise_sum(x * x).clamp(min=1e-4 if faulty else 1e-8).rsqrt()
