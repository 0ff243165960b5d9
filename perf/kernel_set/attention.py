"""Attention, and the rotary embedding that comes before it."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from .arithmetic import LOG2_E, fast_exp2, fma, half_of, in_float32, rounded, shift_of
from .examples import draw, normal
from .pairs import Arguments, Family
from .products import tiles
from .summation import accumulate, lane_sum

BLOCK = 32
WINDOW = 40
HEADS = normal(*[(2, 64, 24)] * 3)

family = Family()


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return (q @ k.mT / math.sqrt(q.shape[-1])).softmax(-1) @ v


def _inverse(total: Tensor) -> Tensor:
    """A query whose keys are all masked gives 0, as it does in PyTorch."""
    return total.reciprocal().masked_fill(total == 0, 0)


def flash(
    q: Tensor, k: Tensor, v: Tensor, seen: Tensor | None = None, rescale: bool = True
) -> tuple[Tensor, Tensor]:
    """FlashAttention's output in float32, and log2 of each denominator."""
    scale = LOG2_E / math.sqrt(q.shape[-1])
    scores = q.float() @ k.float().mT
    if seen is not None:
        scores = scores.masked_fill(~seen, -math.inf)
    top = torch.full_like(scores[..., :1], -math.inf)
    total = output = torch.zeros_like(top)
    for block, values in tiles(scores, v.float(), BLOCK):
        before, top = top, torch.maximum(top, block.amax(-1, keepdim=True))
        # Not fused: the maximum's exponent must be exactly 0, or huge scores would overflow.
        shift = shift_of(top) * scale
        weights, decay = fast_exp2(block * scale - shift), fast_exp2(before * scale - shift)
        total = total * decay + weights.sum(-1, keepdim=True)
        output = (output * decay if rescale else output) + rounded(weights, v.dtype) @ values
    return output * _inverse(total), top * scale + total.log2()


def _lag(q: Tensor) -> Tensor:
    """How far each key is behind each query."""
    positions = torch.arange(q.shape[-2])
    return positions[:, None] - positions


@family.twins(
    "the output is not rescaled when the maximum grows",
    attention,
    lambda dtype: lambda keys=BLOCK: draw(dtype, (2, 24, 16), *[(2, keys, 16)] * 2),
    sizes={"keys": range(1, 2200)},
)
def flash_attention(q: Tensor, k: Tensor, v: Tensor, *, faulty: bool) -> Tensor:
    return flash(q, k, v, rescale=not faulty)[0].to(q.dtype)


@family.twins(
    "each query sees one key of the future",
    lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
    HEADS,
)
def causal_attention(q: Tensor, k: Tensor, v: Tensor, *, faulty: bool) -> Tensor:
    return flash(q, k, v, _lag(q) >= (-1 if faulty else 0))[0].to(q.dtype)


def _window(q: Tensor, width: int) -> Tensor:
    return (_lag(q) >= 0) & (_lag(q) < width)


@family.twins(
    "the window is one key too wide",
    lambda q, k, v: F.scaled_dot_product_attention(q, k, v, _window(q, WINDOW)),
    lambda dtype: lambda length=WINDOW: draw(dtype, *[(2, length, 16)] * 3),
    sizes={"length": range(1, 300)},
)
def sliding_window_attention(q: Tensor, k: Tensor, v: Tensor, *, faulty: bool) -> Tensor:
    return flash(q, k, v, _window(q, WINDOW + 1 if faulty else WINDOW))[0].to(q.dtype)


@family.twins(
    "the splits are averaged without their weights",
    attention,
    lambda dtype: lambda keys=128: draw(dtype, (4, 1, 32), *[(4, keys, 32)] * 2),
    sizes={"keys": range(1, 2200)},
)
def split_decoding(q: Tensor, k: Tensor, v: Tensor, *, faulty: bool) -> Tensor:
    splits = [flash(q, keys.mT, values) for keys, values in tiles(k.mT, v, 128)]
    outputs, logs = map(torch.stack, zip(*splits, strict=True))
    weights = torch.ones_like(logs) if faulty else fast_exp2(logs - logs.amax(0))
    return (accumulate(outputs * weights) / accumulate(weights)).to(q.dtype)


@family.twins(
    "query heads take the shared heads in turn, not in groups",
    lambda q, k, v: F.scaled_dot_product_attention(q, k, v, enable_gqa=True),
    normal((1, 4, 16, 16), (1, 2, 48, 16), (1, 2, 48, 16)),
)
def grouped_query_attention(q: Tensor, k: Tensor, v: Tensor, *, faulty: bool) -> Tensor:
    heads, shared = torch.arange(q.shape[1]), k.shape[1]
    source = heads % shared if faulty else heads // (len(heads) // shared)
    return flash(q, k[:, source], v[:, source])[0].to(q.dtype)


def _masked_heads(dtype: torch.dtype) -> Arguments:
    seen = (torch.rand(48, 48) < 0.6) | torch.eye(48, dtype=torch.bool)
    return *draw(dtype, *[(2, 48, 16)] * 3), seen


@family.twins(
    "the mask subtracts 10,000, which large scores overcome",
    F.scaled_dot_product_attention,
    _masked_heads,
)
@in_float32
def masked_attention(q: Tensor, k: Tensor, v: Tensor, seen: Tensor, *, faulty: bool) -> Tensor:
    scores = (q / math.sqrt(q.shape[-1])) @ k.mT
    scores = scores.where(seen, scores - 1e4 if faulty else -math.inf)
    weights = (scores - shift_of(scores.amax(-1, keepdim=True))).exp()
    return weights @ v * _inverse(lane_sum(weights))


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1).to(x.dtype)


def _heads_and_tables(dtype: torch.dtype) -> Arguments:
    angles = torch.outer(torch.arange(64.0), torch.logspace(0, -3, 16))
    return *draw(dtype, (4, 64, 32)), angles.cos(), angles.sin()


@family.twins("the float32 tables are read in 16 bits", _rotate, _heads_and_tables, fixed=(1, 2))
def rotary_embedding(x: Tensor, cos: Tensor, sin: Tensor, *, faulty: bool) -> Tensor:
    if faulty:
        cos, sin = rounded(cos, half_of(x.dtype)), rounded(sin, half_of(x.dtype))
    first, second = x.float().chunk(2, -1)
    halves = fma(first, cos, -second * sin), fma(first, sin, second * cos)
    return torch.cat(halves, -1).to(x.dtype)
