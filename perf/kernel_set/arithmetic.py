"""The roundings and fast functions that kernels are made of. All take and give float32."""

import math
from functools import wraps
from typing import Any

import torch
from torch import Tensor

from .pairs import Kernel

LOG2_E = math.log2(math.e)

# Least-squares fits of (2^f - 1) / f on [-1/2, 1/2], from the constant term up.
EXP2_DEGREE_6 = (
    0.693147206,
    0.240226485,
    0.0555032904,
    0.00961837325,
    0.00133998483,
    0.000153707048,
)
EXP2_DEGREE_3 = (0.693368601, 0.242217838, 0.0545928247)


def widen(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value


def in_float32(kernel: Kernel) -> Kernel:
    """Loads the inputs as float32, and stores the results in the first input's dtype."""

    @wraps(kernel)
    def run(*inputs: Any, **keywords: Any) -> Any:
        result = kernel(*map(widen, inputs), **keywords)
        if isinstance(result, tuple):
            return tuple(part.to(inputs[0].dtype) for part in result)
        return result.to(inputs[0].dtype)

    return run


def half_of(dtype: torch.dtype) -> torch.dtype:
    """The 16-bit format that a kernel for `dtype` would be tempted to use."""
    return torch.float16 if dtype == torch.float32 else dtype


def rounded(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x.to(dtype).float()


def truncated(x: Tensor, fraction_bits: int) -> Tensor:
    return (x.view(torch.int32) & -(1 << (23 - fraction_bits))).view(torch.float32)


def tf32(x: Tensor) -> Tensor:
    """Rounds to 10 fraction bits with ties away from zero, as NVIDIA's conversion does."""
    nudged = (x.view(torch.int32) + (1 << 12)).view(torch.float32)
    return torch.where(x.isfinite(), truncated(nudged, 10), x)


def flushed(x: Tensor) -> Tensor:
    return x.masked_fill(x.abs() < torch.finfo(torch.float32).tiny, 0)


def fma(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """A product of float32s is exact in float64, so only the sum is rounded."""
    return (a.double() * b.double() + c.double()).float()


def fast_exp2(x: Tensor, coefficients: tuple[float, ...] = EXP2_DEGREE_6) -> Tensor:
    x = x.clamp(-160, 130)
    whole = x.round()
    fraction = x - whole
    series = torch.zeros_like(x)
    for coefficient in reversed(coefficients):
        series = (series + coefficient) * fraction
    # 2^whole may be out of float32's range where the result is not.
    return ((series + 1).double() * whole.double().exp2()).float()


def fast_exp(x: Tensor, coefficients: tuple[float, ...] = EXP2_DEGREE_6) -> Tensor:
    """As CUDA's __expf, whose relative error grows with |x|. For arguments that are computed."""
    return fast_exp2(x * LOG2_E, coefficients)


def shift_of(top: Tensor) -> Tensor:
    """What to subtract for a maximum. Where all is masked, -inf less -inf would be NaN."""
    return top.masked_fill(top == -math.inf, 0)


def as_if_contiguous(x: Tensor) -> Tensor:
    """What a kernel reads if it takes the pointer and ignores the strides."""
    return x.as_strided(x.shape, torch.empty(x.shape, device="meta").stride())
