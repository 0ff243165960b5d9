"""Three Triton kernels, declared for `lastbit verify`. They have run only in the interpreter."""

# Triton reads the annotations of a kernel, so most of its parameters must have none.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

import lastbit

EPSILON = 1e-6
DTYPES = ["float32", "float16", "bfloat16"]


@triton.jit
def softmax_rows(x, out, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    places, inside = tl.program_id(0) * n + at, at < n
    row = tl.load(x + places, mask=inside, other=-float("inf")).to(tl.float32)
    terms = tl.exp(row - tl.max(row, 0))
    tl.store(out + places, terms / tl.sum(terms, 0), mask=inside)


@lastbit.subject(
    reference=lambda x: x.softmax(-1),
    inputs=lambda rows=8, n=300: (torch.randn(rows, n),),
    dtypes=DTYPES,
    devices=["cuda", "cpu"],
    layouts="contiguous",
    sizes={"rows": range(1, 34), "n": range(1, 16385)},
)
def softmax(x: Tensor) -> Tensor:
    rows, n = x.shape
    out = torch.empty_like(x)
    softmax_rows[(rows,)](x, out, n, BLOCK=triton.next_power_of_2(n))
    return out


@triton.jit
def norm_rows(x, weight, out, scales, n, epsilon, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    places, inside = tl.program_id(0) * n + at, at < n
    row = tl.load(x + places, mask=inside, other=0).to(tl.float32)
    scale = 1 / tl.sqrt(tl.sum(row * row, 0) / n + epsilon)
    tl.store(scales + tl.program_id(0), scale)
    gains = tl.load(weight + at, mask=inside, other=0).to(tl.float32)
    tl.store(out + places, row * scale * gains, mask=inside)


@triton.jit
def norm_rows_backward(grad, x, weight, scales, grad_x, weight_terms, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    places, inside = tl.program_id(0) * n + at, at < n
    scale = tl.load(scales + tl.program_id(0))
    unit = tl.load(x + places, mask=inside, other=0).to(tl.float32) * scale
    incoming = tl.load(grad + places, mask=inside, other=0).to(tl.float32)
    pulled = incoming * tl.load(weight + at, mask=inside, other=0).to(tl.float32)
    along = tl.sum(pulled * unit, 0) / n
    tl.store(grad_x + places, (pulled - unit * along) * scale, mask=inside)
    tl.store(weight_terms + places, incoming * unit, mask=inside)


class RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        rows, n = x.shape
        out, scales = torch.empty_like(x), x.new_empty(rows, dtype=torch.float32)
        norm_rows[(rows,)](x, weight, out, scales, n, EPSILON, BLOCK=triton.next_power_of_2(n))
        context.save_for_backward(x, weight, scales)
        return out

    @staticmethod
    def backward(context: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        x, weight, scales = context.saved_tensors
        rows, n = x.shape
        grad_x, terms = torch.empty_like(x), torch.empty_like(x, dtype=torch.float32)
        block = triton.next_power_of_2(n)
        norm_rows_backward[(rows,)](grad.contiguous(), x, weight, scales, grad_x, terms, n, block)
        return grad_x, terms.sum(0).to(weight.dtype)


def plain_rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    wide = x.float()
    unit = wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + EPSILON)
    return (unit * weight.float()).to(x.dtype)


@lastbit.subject(
    reference=plain_rms_norm,
    inputs=lambda rows=4, n=200: (torch.randn(rows, n), torch.randn(n)),
    backward=True,
    dtypes=DTYPES,
    devices=["cuda", "cpu"],
    layouts="contiguous",
    sizes={"rows": range(1, 9), "n": range(1, 8193)},
)
def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    out: Tensor = RmsNorm.apply(x, weight)
    return out


@triton.autotune([triton.Config({"TILE": tile}) for tile in (32, 64)], key=["m", "n", "k"])
@triton.jit
def product_tiles(a, b, out, m, n, k, a_down, a_across, b_down, b_across, TILE: tl.constexpr):
    rows = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    columns = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, TILE):
        inner = start + tl.arange(0, TILE)
        across, down = inner[None, :], inner[:, None]
        left = tl.load(a + rows * a_down + across * a_across, (rows < m) & (across < k), 0)
        right = tl.load(b + down * b_down + columns * b_across, (down < k) & (columns < n), 0)
        total += tl.dot(left, right, input_precision="ieee")
    tl.store(out + rows * n + columns, total, (rows < m) & (columns < n))


@lastbit.subject(
    reference=lambda a, b: a @ b,
    inputs=lambda m=24, k=64, n=32: (torch.randn(m, k), torch.randn(k, n)),
    dtypes=DTYPES,
    devices=["cuda", "cpu"],
)
def matmul(a: Tensor, b: Tensor) -> Tensor:
    (m, k), n = a.shape, b.shape[1]
    out = a.new_empty(m, n)

    def grid(tuned: dict[str, int]) -> tuple[int, int]:
        return triton.cdiv(m, tuned["TILE"]), triton.cdiv(n, tuned["TILE"])

    product_tiles[grid](a, b, out, m, n, k, *a.stride(), *b.stride())
    return out
