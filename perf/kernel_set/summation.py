"""Orders of summation. Each runs along the last axis, and a total keeps that axis."""

from collections.abc import Iterable
from typing import Any

import ml_dtypes
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .arithmetic import fast_exp, shift_of

_NUMPY: dict[torch.dtype, Any] = {
    torch.float32: np.float32,
    torch.float16: np.float16,
    torch.bfloat16: ml_dtypes.bfloat16,
}

# Seeded once, so that two calls differ but two runs of a program agree.
_ARRIVALS = torch.Generator().manual_seed(0)


def arrival_order(count: int) -> Tensor:
    """The order in which atomic additions land, which is new at each call."""
    return torch.randperm(count, generator=_ARRIVALS)


def blocks(x: Tensor, size: int, fill: float = 0) -> Tensor:
    """Splits the last axis in two, and fills up the last block."""
    return torch.unflatten(F.pad(x, (0, -x.shape[-1] % size), value=fill), -1, (-1, size))


def power_of_two(n: int) -> int:
    """The least that is at least n."""
    return 1 << (n - 1).bit_length()


def running(x: Tensor, held_in: torch.dtype = torch.float32, step: np.ufunc = np.add) -> Tensor:
    """Every prefix, rounded at each step. PyTorch's CPU scans accumulate in a wider format."""
    with np.errstate(all="ignore"):
        terms = x.detach().float().numpy().astype(_NUMPY[held_in])
        return torch.from_numpy(step.accumulate(terms, axis=-1).astype(np.float32))


def sequential_sum(x: Tensor, held_in: torch.dtype = torch.float32) -> Tensor:
    return running(x, held_in)[..., -1:]


def pairwise_sum(x: Tensor) -> Tensor:
    x = F.pad(x, (0, power_of_two(x.shape[-1]) - x.shape[-1]))
    while x.shape[-1] > 1:
        x = x[..., ::2] + x[..., 1::2]
    return x


def lane_sum(x: Tensor, lanes: int = 32) -> Tensor:
    """As a warp sums: each lane takes every 32nd term, and a tree joins the lanes."""
    return pairwise_sum(sequential_sum(blocks(x, lanes).mT).squeeze(-1))


def blocked_sum(x: Tensor, size: int = 64) -> Tensor:
    return sequential_sum(pairwise_sum(blocks(x, size)).squeeze(-1))


def lane_mean(x: Tensor) -> Tensor:
    return lane_sum(x) / x.shape[-1]


def accumulate(parts: Iterable[Tensor], held_in: torch.dtype = torch.float32) -> Tensor:
    """Adds whole tensors in turn."""
    first, *rest = parts
    total = first.to(held_in)
    for part in rest:
        total = (total.float() + part).to(held_in)
    return total.float()


def welford(x: Tensor, lanes: int = 64) -> tuple[Tensor, Tensor]:
    """The mean and the sum of squared deviations: Welford in each lane, then a tree of merges."""
    values, present = blocks(x, lanes), blocks(x.new_ones(x.shape[-1]), lanes)
    count = x.new_zeros(lanes)
    mean = squares = torch.zeros_like(values[..., 0, :])
    for value, counts in zip(values.unbind(-2), present, strict=True):
        count = count + counts
        delta = (value - mean) * counts
        mean = mean + delta / count.clamp(min=1)
        squares = squares + delta * (value - mean)
    while len(count) > 1:
        (left, right), (left_mean, right_mean) = count.chunk(2), mean.chunk(2, -1)
        count = left + right
        share, delta = right / count.clamp(min=1), right_mean - left_mean
        mean = left_mean + delta * share
        squares = torch.add(*squares.chunk(2, -1)) + delta * (delta * (left * share))
    return mean, squares


def online_exp_sum(x: Tensor, rescale: bool = True) -> tuple[Tensor, Tensor]:
    """The maximum, and the sum of exp(x - maximum), in one pass over blocks of 128."""
    top, total = torch.full_like(x[..., :1], -torch.inf), torch.zeros_like(x[..., :1])
    for block in torch.split(x, 128, -1):
        before, top = top, torch.maximum(top, block.amax(-1, keepdim=True))
        if rescale:
            total = total * fast_exp(before - shift_of(top))
        total = total + fast_exp(block - shift_of(top)).sum(-1, keepdim=True)
    return top, total
