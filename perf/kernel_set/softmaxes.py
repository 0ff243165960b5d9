"""Softmax, its logarithm and its denominator."""

import torch
from torch import Tensor

from .arithmetic import (
    EXP2_DEGREE_3,
    EXP2_DEGREE_6,
    as_if_contiguous,
    fast_exp,
    flushed,
    in_float32,
)
from .examples import any_rows, normal
from .pairs import FLOAT32, Family
from .summation import blocked_sum, blocks, lane_sum, online_exp_sum, pairwise_sum, power_of_two

family = Family()


def softmax(x: Tensor) -> Tensor:
    return x.softmax(-1)


def below_top(x: Tensor) -> Tensor:
    return x - x.amax(-1, keepdim=True)


@family.twins("the sum is not rescaled when the maximum grows", softmax, any_rows(128))
@in_float32
def online_softmax(x: Tensor, *, faulty: bool) -> Tensor:
    top, total = online_exp_sum(x, rescale=not faulty)
    return fast_exp(x - top) / total


@family.twins("exp2's polynomial has degree 3", softmax, normal((16, 256)), FLOAT32)
def polynomial_softmax(x: Tensor, *, faulty: bool) -> Tensor:
    weights = fast_exp(below_top(x), EXP2_DEGREE_3 if faulty else EXP2_DEGREE_6)
    return weights * pairwise_sum(weights).reciprocal()


@family.twins("the maximum is not subtracted", softmax, normal((16, 250)))
@in_float32
def flushing_softmax(x: Tensor, *, faulty: bool) -> Tensor:
    weights = flushed((x if faulty else below_top(x)).exp())
    return flushed(weights / lane_sum(weights))


@family.twins("the row is padded with 0, not -inf", softmax, any_rows())
@in_float32
def padded_softmax(x: Tensor, *, faulty: bool) -> Tensor:
    n = x.shape[-1]
    weights = below_top(blocks(x, power_of_two(n), 0 if faulty else -torch.inf)[:, 0]).exp()
    return (weights / pairwise_sum(weights))[:, :n]


@family.twins("the strides are ignored", softmax, normal((24, 160)))
def strided_softmax(x: Tensor, *, faulty: bool) -> Tensor:
    weights = below_top((as_if_contiguous(x) if faulty else x).float()).exp()
    return (weights / blocked_sum(weights)).to(x.dtype)


@family.twins(
    "it takes the logarithm of probabilities, which underflow",
    lambda x: x.log_softmax(-1),
    normal((16, 300)),
)
@in_float32
def warp_log_softmax(x: Tensor, *, faulty: bool) -> Tensor:
    x = below_top(x)
    total = lane_sum(x.exp())
    return (x.exp() / total).log() if faulty else x - total.log()


@family.twins("logits are clamped to 80 in magnitude", lambda x: x.logsumexp(-1), normal((32, 400)))
@in_float32
def online_logsumexp(x: Tensor, *, faulty: bool) -> Tensor:
    top, total = online_exp_sum(x.clamp(-80, 80) if faulty else x)
    return (top + total.log())[:, 0]
