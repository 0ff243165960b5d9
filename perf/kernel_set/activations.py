"""Activations and other pointwise kernels."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from .arithmetic import flushed, fma, in_float32
from .examples import draw, normal
from .pairs import FLOAT32, Arguments, Family

VALUES = normal((32, 128))
QUANTUM = 0.05

# For faults that lose only values too small for float16.
WIDE_RANGE = (torch.float32, torch.bfloat16)

family = Family()


def normal_cdf(x: Tensor) -> Tensor:
    return 0.5 * torch.erfc(x * -math.sqrt(0.5))


@family.twins("it is the tanh approximation", F.gelu, VALUES)
@in_float32
def erfc_gelu(x: Tensor, *, faulty: bool) -> Tensor:
    return F.gelu(x, approximate="tanh") if faulty else x * normal_cdf(x)


@family.twins(
    "the cubic coefficient is cut to 0.0447",
    lambda x: F.gelu(x, approximate="tanh"),
    VALUES,
    FLOAT32,
)
def sigmoid_gelu(x: Tensor, *, faulty: bool) -> Tensor:
    inner = math.sqrt(8 / math.pi) * x * (1 + (0.0447 if faulty else 0.044715) * x * x)
    return x * inner.sigmoid()


@family.twins(
    "the sigmoid is exp(x) / (1 + exp(x)), which overflows",
    lambda gate, up: F.silu(gate) * up,
    normal((32, 128), (32, 128)),
)
@in_float32
def swiglu(gate: Tensor, up: Tensor, *, faulty: bool) -> Tensor:
    rising = gate.exp() if faulty else gate.clamp(max=0).exp()
    falling = 1 if faulty else (-gate).clamp(max=0).exp()
    return gate * (rising * (rising + falling).reciprocal()) * up


@family.twins("exp(x) - 1 cancels near 0", torch.tanh, VALUES, WIDE_RANGE)
@in_float32
def exponential_tanh(x: Tensor, *, faulty: bool) -> Tensor:
    doubled = -2 * x.abs()
    less_one = doubled.exp() - 1 if faulty else doubled.expm1()
    return (less_one / (less_one + 2)).copysign(x)


@family.twins("log(1 + y) loses a small y", F.softplus, VALUES, WIDE_RANGE)
@in_float32
def flushing_softplus(x: Tensor, *, faulty: bool) -> Tensor:
    small = flushed((-x.abs()).exp())
    return x.clamp(min=0) + ((1 + small).log() if faulty else small.log1p())


@family.twins("a sixth is written as 0.1667", F.hardswish, VALUES, FLOAT32)
def reciprocal_hardswish(x: Tensor, *, faulty: bool) -> Tensor:
    return x * ((x + 3).clamp(0, 6) * (0.1667 if faulty else 1 / 6))


@family.twins(
    "it truncates where it should round",
    lambda x: ((x.float() / QUANTUM).round().clamp(-127, 127) * QUANTUM).to(x.dtype),
    VALUES,
)
@in_float32
def fake_quantise(x: Tensor, *, faulty: bool) -> Tensor:
    steps = (x * (1 / QUANTUM)).clamp(-127, 127)
    # Beside this number float32 has no room for a fraction.
    magic = 1.5 * 2**23
    return (steps.trunc() if faulty else (steps + magic) - magic) * QUANTUM


def _adam_step(weight: Tensor, mean: Tensor, square: Tensor) -> Tensor:
    return weight - 1e-3 * (mean / (square.sqrt() + 1e-6))


def _adam_state(dtype: torch.dtype) -> Arguments:
    return *draw(dtype, (4096,), (4096,)), (torch.rand(4096) + 0.1).to(dtype)


@family.twins("epsilon is under the square root", _adam_step, _adam_state)
@in_float32
def adam_step(weight: Tensor, mean: Tensor, square: Tensor, *, faulty: bool) -> Tensor:
    root = (square + 1e-6).sqrt() if faulty else square.sqrt() + 1e-6
    return fma(-1e-3 / root, mean, weight)
