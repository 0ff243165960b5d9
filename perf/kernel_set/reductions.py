"""Sums, means, variances and extremes of rows."""

import torch
from torch import Tensor

from .arithmetic import half_of, in_float32, rounded
from .examples import any_rows, normal
from .pairs import Family
from .summation import (
    arrival_order,
    blocked_sum,
    blocks,
    lane_sum,
    pairwise_sum,
    power_of_two,
    sequential_sum,
    welford,
)

family = Family()


def _sum(x: Tensor) -> Tensor:
    return x.sum(-1)


def _mean(x: Tensor) -> Tensor:
    return x.mean(-1)


@family.twins("the accumulator has 16 bits", _sum, any_rows(512))
def sequential_row_sum(x: Tensor, *, faulty: bool) -> Tensor:
    return sequential_sum(x, half_of(x.dtype) if faulty else torch.float32)[:, 0].to(x.dtype)


@family.twins("the terms after the last whole warp are dropped", _sum, any_rows())
@in_float32
def warp_sum(x: Tensor, *, faulty: bool) -> Tensor:
    if faulty:
        x = x[:, : max(x.shape[-1] // 32 * 32, 32)]
    return lane_sum(x)[:, 0]


@family.twins("at most 16 blocks of 128 are launched", _sum, any_rows(1024))
@in_float32
def atomic_sum(x: Tensor, *, faulty: bool) -> Tensor:
    partials = pairwise_sum(blocks(x, 128))[:, : 16 if faulty else None, 0]
    return sequential_sum(partials[:, arrival_order(partials.shape[-1])])[:, 0]


@family.twins("it divides by the length padded to a power of two", _mean, any_rows())
@in_float32
def pairwise_mean(x: Tensor, *, faulty: bool) -> Tensor:
    n = x.shape[-1]
    return pairwise_sum(x)[:, 0] * (1 / (power_of_two(n) if faulty else n))


@family.twins("the count is a 16-bit float, which stops at 256 or 2048", _mean, any_rows(200))
def counting_mean(x: Tensor, *, faulty: bool) -> Tensor:
    count = sequential_sum(torch.ones_like(x), half_of(x.dtype) if faulty else torch.float32)
    return (blocked_sum(x.float()) / count)[:, 0].to(x.dtype)


@family.twins(
    "it divides by n, not n - 1", lambda x: x.var(-1), any_rows(512), sizes={"n": range(2, 8194)}
)
@in_float32
def welford_variance(x: Tensor, *, faulty: bool) -> Tensor:
    n = x.shape[-1]
    return welford(x)[1][:, 0] / (n if faulty else n - 1)


@family.twins("the minimum starts from 0", lambda x: x.amin(-1), normal((32, 200)))
def warp_minimum(x: Tensor, *, faulty: bool) -> Tensor:
    least = blocks(x, 32, torch.inf).amin(-2).amin(-1)
    return least.clamp(max=0) if faulty else least


@family.twins(
    "the squares are held in float16, where they overflow and underflow",
    lambda x: torch.linalg.vector_norm(x, dim=-1),
    normal((32, 300)),
)
@in_float32
def blocked_length(x: Tensor, *, faulty: bool) -> Tensor:
    squares = rounded(x * x, torch.float16) if faulty else x * x
    return blocked_sum(squares)[:, 0].sqrt()
