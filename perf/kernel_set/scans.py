"""Prefix sums, products and recurrences along rows."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .arithmetic import fma, in_float32, rounded, truncated
from .examples import any_rows, draw, normal
from .pairs import Family
from .summation import blocks, running

family = Family()


def _cumsum(x: Tensor) -> Tensor:
    return x.cumsum(-1)


def _delayed(x: Tensor, steps: int = 1) -> Tensor:
    return F.pad(x, (steps, 0))[..., :-steps]


def _distances(x: Tensor) -> list[int]:
    return [1 << level for level in range((x.shape[-1] - 1).bit_length())]


def _hillis_steele(
    x: Tensor, join: Callable[[Tensor, Tensor], Tensor] = torch.add, levels: int | None = None
) -> Tensor:
    for step in _distances(x)[:levels]:
        x = torch.cat([x[..., :step], join(x[..., :-step], x[..., step:])], -1)
    return x


@family.twins("it has eight levels, which reach back 256 terms", _cumsum, any_rows())
@in_float32
def hillis_steele_cumsum(x: Tensor, *, faulty: bool) -> Tensor:
    return _hillis_steele(x, levels=8 if faulty else None)


@family.twins("the carry between blocks is truncated to bfloat16", _cumsum, normal((8, 500)))
@in_float32
def blocked_cumsum(x: Tensor, *, faulty: bool) -> Tensor:
    carry, done = x.new_zeros(len(x), 1), []
    for block in _hillis_steele(blocks(x, 32)).unbind(-2):
        done.append(block + carry)
        carry = truncated(done[-1][:, -1:], 7) if faulty else done[-1][:, -1:]
    return torch.cat(done, -1)[:, : x.shape[-1]]


@family.twins(
    "it subtracts each term from the stored inclusive sum, which cancels",
    lambda x: _delayed(x.cumsum(-1)),
    normal((16, 200)),
)
def exclusive_cumsum(x: Tensor, *, faulty: bool) -> Tensor:
    inclusive = running(x).to(x.dtype)
    return inclusive - x if faulty else _delayed(inclusive)


@family.twins(
    "it sums logarithms, of factors clamped to 1e-4",
    lambda x: x.cumprod(-1),
    lambda dtype: ((0.5 + torch.rand(64, 24)).to(dtype),),
)
@in_float32
def sequential_cumprod(x: Tensor, *, faulty: bool) -> Tensor:
    return running(x.clamp(min=1e-4).log()).exp() if faulty else running(x, step=np.multiply)


@family.twins(
    "it subtracts the whole row's maximum, so early terms underflow",
    lambda x: x.logcumsumexp(-1),
    normal((16, 100)),
)
@in_float32
def parallel_logcumsumexp(x: Tensor, *, faulty: bool) -> Tensor:
    if faulty:
        top = x.amax(-1, keepdim=True)
        return _hillis_steele((x - top).exp()).log() + top
    return _hillis_steele(x, torch.logaddexp)


def _recurrence(x: Tensor, decay: Tensor) -> Tensor:
    states = [x[:, 0] * decay.new_ones(1)]
    for step in range(1, x.shape[-1]):
        states.append(decay[:, step] * states[-1] + x[:, step])
    return torch.stack(states, -1).to(x.dtype)


@family.twins(
    "the float32 decays are multiplied in bfloat16",
    _recurrence,
    lambda dtype: (*draw(dtype, (128, 24)), 1 - 0.1 * torch.rand(128, 24)),
    fixed=(1,),
)
@in_float32
def associative_recurrence(x: Tensor, decay: Tensor, *, faulty: bool) -> Tensor:
    for step in _distances(x):
        if faulty:
            decay = rounded(decay, torch.bfloat16)
        x, decay = fma(decay, _delayed(x, step), x), decay * _delayed(decay, step)
    return x
