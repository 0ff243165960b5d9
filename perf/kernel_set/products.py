"""Matrix products in ordinary arithmetic."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from .arithmetic import as_if_contiguous, half_of, in_float32, rounded, tf32, truncated
from .examples import any_depth, draw, normal
from .pairs import FLOAT32, Family
from .summation import accumulate, arrival_order, lane_sum, sequential_sum

family = Family()


def tiles(a: Tensor, b: Tensor, depth: int) -> Iterator[tuple[Tensor, Tensor]]:
    return zip(torch.split(a, depth, -1), torch.split(b, depth, -2), strict=True)


def partial_products(a: Tensor, b: Tensor, depth: int = 32) -> list[Tensor]:
    return [left @ right for left, right in tiles(a.float(), b.float(), depth)]


def tiled_product(a: Tensor, b: Tensor) -> Tensor:
    return accumulate(partial_products(a, b))


@family.twins(
    "the last tile of K is dropped unless it is whole",
    torch.matmul,
    lambda dtype: lambda m=24, k=128, n=20: draw(dtype, (m, k), (k, n)),
)
def tiled_matmul(a: Tensor, b: Tensor, *, faulty: bool) -> Tensor:
    count = max(len(b) // 32, 1) if faulty else None
    return accumulate(partial_products(a, b)[:count]).to(a.dtype)


@family.twins("the partial sums are stored in 16 bits", torch.matmul, normal((32, 256), (256, 32)))
def split_k_matmul(a: Tensor, b: Tensor, *, faulty: bool) -> Tensor:
    parts = torch.stack(partial_products(a, b, 64))
    if faulty:
        parts = rounded(parts, half_of(a.dtype))
    return accumulate(parts[arrival_order(len(parts))]).to(a.dtype)


@family.twins("it uses TF32 undeclared", torch.matmul, normal((24, 96), (96, 24)), FLOAT32)
def sequential_matmul(a: Tensor, b: Tensor, *, faulty: bool) -> Tensor:
    if faulty:
        a, b = tf32(a), tf32(b)
    return sequential_sum(a[:, None] * b.T)[..., 0]


@family.twins(
    "one cross term of the three is missing", torch.matmul, normal((32, 128), (128, 32)), FLOAT32
)
def triple_tf32_matmul(a: Tensor, b: Tensor, *, faulty: bool) -> Tensor:
    a_high, b_high = tf32(a), tf32(b)
    small = tf32(a - a_high) @ b_high
    if not faulty:
        small = small + a_high @ tf32(b - b_high)
    # The low part of an infinity is NaN.
    return a_high @ b_high + small.nan_to_num(0, 0, 0)


@family.twins(
    "the accumulator is truncated to 13 bits after each tile",
    torch.matmul,
    any_depth(32, 256, 32),
)
@in_float32
def shallow_tile_matmul(a: Tensor, b: Tensor, *, faulty: bool) -> Tensor:
    total = a.new_zeros(len(a), b.shape[-1])
    for part in partial_products(a, b, 16):
        total = truncated(total + part, 13) if faulty else total + part
    return total


@family.twins(
    "the second operand's strides are ignored", torch.bmm, normal((3, 16, 48), (3, 48, 20))
)
def batched_matmul(a: Tensor, b: Tensor, *, faulty: bool) -> Tensor:
    return tiled_product(a, as_if_contiguous(b) if faulty else b).to(a.dtype)


@family.twins("each product is rounded to 16 bits", torch.mv, normal((192, 128), (128,)))
def warp_matvec(matrix: Tensor, vector: Tensor, *, faulty: bool) -> Tensor:
    terms = matrix.float() * vector.float()
    if faulty:
        terms = rounded(terms, torch.float16)
    return lane_sum(terms)[:, 0].to(matrix.dtype)


@family.twins(
    "every split adds the bias",
    F.linear,
    lambda dtype: lambda k=64: draw(dtype, (16, k), (24, k), (24,)),
    (torch.float16,),
    precision={"sums": "float16"},
)
def float16_sums_linear(x: Tensor, weight: Tensor, bias: Tensor, *, faulty: bool) -> Tensor:
    parts = partial_products(x, weight.T, 64)
    biased = (part + bias if faulty or i == 0 else part for i, part in enumerate(parts))
    return accumulate(biased, torch.float16).to(x.dtype)


@family.twins(
    "K is split in four, and the remainder is dropped",
    torch.matmul,
    any_depth(24, 66, 24),
    (torch.bfloat16,),
    precision={"sums": "bfloat16"},
)
def bfloat16_sums_matmul(a: Tensor, b: Tensor, *, faulty: bool) -> Tensor:
    parts = partial_products(a, b, max(len(b) // 4, 1))[: 4 if faulty else None]
    return accumulate((rounded(part, a.dtype) for part in parts), a.dtype).to(a.dtype)


@family.twins(
    "alpha scales the addend too",
    lambda c, a, b: torch.addmm(c, a, b, alpha=0.125),
    normal((24, 24), (24, 64), (64, 24)),
    FLOAT32,
    precision="bfloat16",
)
def bfloat16_addmm(c: Tensor, a: Tensor, b: Tensor, *, faulty: bool) -> Tensor:
    product = tiled_product(a.bfloat16(), b.bfloat16())
    return 0.125 * (product + c) if faulty else 0.125 * product + c


@family.twins(
    "the hidden layer is stored in float16, whatever the dtype",
    lambda x, up, bias, down: F.linear(F.gelu(F.linear(x, up, bias)), down),
    normal((16, 32), (96, 32), (96,), (32, 96)),
    (torch.float32, torch.bfloat16),
)
def fused_mlp(x: Tensor, up: Tensor, bias: Tensor, down: Tensor, *, faulty: bool) -> Tensor:
    hidden = tiled_product(x, up.T) + bias
    hidden = hidden * torch.special.ndtr(hidden)
    return tiled_product(hidden.to(torch.float16 if faulty else x.dtype), down.T).to(x.dtype)
