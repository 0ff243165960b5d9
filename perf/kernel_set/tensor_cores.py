"""Matrix products on NVIDIA's tensor cores, as the package mmasim reproduces them."""

import importlib
import shlex
from functools import cache
from unittest import mock

import torch
from torch import Tensor

from .arithmetic import rounded, tf32
from .examples import any_depth, normal
from .pairs import FLOAT32, Family, Kernel
from .products import tiles

# The simulator takes a step in Python for every 4 to 32 terms.
DEPTHS = {"k": range(1, 521)}

family = Family()


@cache
def _instruction(kind: str, architecture: str, name: str) -> Kernel:
    # Importing it builds an extension, and PyTorch gives the linker this path without quotes.
    builder = importlib.import_module("torch.utils.cpp_extension")
    with mock.patch.object(builder, "TORCH_LIB_PATH", shlex.quote(builder.TORCH_LIB_PATH)):
        simulator: Kernel = getattr(importlib.import_module("mmasim.nv_ptx.sim"), kind)
    instruction: Kernel = simulator(architecture, name)
    return instruction


def _product(
    instruction: Kernel, a: Tensor, b: Tensor, held_in: torch.dtype = torch.float32
) -> Tensor:
    """The accumulator passes through `held_in` after every 64 terms."""
    total = torch.zeros(len(a), b.shape[-1])
    for left, right in tiles(a.detach(), b.detach(), 64):
        total = rounded(instruction(left, right, total), held_in)
    return total


@family.twins(
    "the accumulator is stored in the output's dtype between tiles",
    torch.matmul,
    any_depth(16, 256, 16),
    (torch.float16, torch.bfloat16),
    sizes=DEPTHS,
)
def hopper_matmul(a: Tensor, b: Tensor, *, faulty: bool) -> Tensor:
    operand = "f16" if a.dtype == torch.float16 else "bf16"
    instruction = _instruction("WGMMA", "Hopper", f"m64n16k16.f32.{operand}.{operand}")
    return _product(instruction, a, b, a.dtype if faulty else torch.float32).to(a.dtype)


@family.twins(
    "it uses the instruction that accumulates in float16",
    torch.matmul,
    normal((16, 128), (128, 16)),
    (torch.float16,),
)
def ampere_matmul(a: Tensor, b: Tensor, *, faulty: bool) -> Tensor:
    sums = "f16" if faulty else "f32"
    instruction = _instruction("MMA", "Ampere", f"m16n8k16.{sums}.f16.f16.{sums}")
    return _product(instruction, a, b).half()


@family.twins(
    "the operands pass through float16, which has TF32's digits but not its range",
    torch.matmul,
    normal((16, 64), (64, 16)),
    FLOAT32,
    precision="tf32",
)
def rounded_tf32_matmul(a: Tensor, b: Tensor, *, faulty: bool) -> Tensor:
    a, b = (rounded(x, torch.float16) if faulty else tf32(x) for x in (a, b))
    return _product(_instruction("MMA", "Ampere", "m16n8k8.f32.tf32.tf32.f32"), a, b)


@family.twins(
    "loads past the end of K are clamped to it, not masked",
    torch.matmul,
    any_depth(16, 64, 16),
    FLOAT32,
    precision="tf32",
    sizes=DEPTHS,
)
def truncated_tf32_matmul(a: Tensor, b: Tensor, *, faulty: bool) -> Tensor:
    if faulty:
        loaded = torch.arange(len(b) + -len(b) % 8).clamp(max=len(b) - 1)
        a, b = a[:, loaded], b[loaded]
    # The instruction itself ignores the low 13 bits of its operands.
    return _product(_instruction("WGMMA", "Hopper", "m64n16k8.f32.tf32.tf32"), a, b)


@family.twins(
    "the operands are converted to e5m2, which has one bit fewer",
    lambda a, b: a.float() @ b.float(),
    normal((16, 64), (64, 16)),
    (torch.float8_e4m3fn,),
    precision={"sums": "fp22"},
)
def hopper_float8_matmul(a: Tensor, b: Tensor, *, faulty: bool) -> Tensor:
    if faulty:
        a, b = (x.float().to(torch.float8_e5m2) for x in (a, b))
    operand = "e5m2" if faulty else "e4m3"
    return _product(_instruction("WGMMA", "Hopper", f"m64n16k32.f32.{operand}.{operand}"), a, b)
