"""Kernels with their own backward passes. Every fault here leaves the forward pass right."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .activations import VALUES, normal_cdf
from .arithmetic import LOG2_E, fast_exp2, half_of, rounded, widen
from .attention import attention, flash
from .examples import any_rows, draw, logits_and_labels, lookups, normal
from .indexing import atomic_add
from .losses import label_losses
from .norms import EPSILON, inverse_rms, layer_norm, rms_norm
from .pairs import Family, Kernel
from .products import partial_products, tiled_product
from .softmaxes import below_top, softmax
from .summation import accumulate, arrival_order, blocked_sum, lane_mean, lane_sum, sequential_sum

Gradients = tuple[Tensor | None, ...]
Passes = tuple[Tensor, Callable[[Tensor], Gradients]]

family = Family()


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, passes: Callable[..., Passes], *inputs: Tensor) -> Tensor:
        output, ctx.pull_back = passes(*(widen(x.detach()) for x in inputs))
        return output.to(inputs[0].dtype, copy=True)

    @staticmethod
    def backward(ctx: Any, *incoming: Tensor) -> Gradients:
        # Autograd rounds each gradient to its input's dtype.
        return None, *ctx.pull_back(incoming[0].float())


def differentiable(passes: Callable[..., Passes]) -> Kernel:
    """Makes a kernel of a function that gives its output and its backward pass, in float32.

    The function is told the inputs' own dtype by the keyword `dtype`.
    """
    apply: Kernel = _Function.apply

    @wraps(passes)
    def run(*inputs: Tensor, faulty: bool) -> Any:
        return apply(lambda *wide: passes(*wide, dtype=inputs[0].dtype, faulty=faulty), *inputs)

    return run


def _column_sums(x: Tensor) -> Tensor:
    return blocked_sum(x.T, 8)[:, 0]


@family.twins(
    "the input's gradient lacks the term that comes through the mean",
    layer_norm,
    normal((12, 256), (256,), (256,)),
    backward=True,
)
@differentiable
def layer_norm_gradient(
    x: Tensor, weight: Tensor, bias: Tensor, *, faulty: bool, **_: object
) -> Passes:
    centred = x - lane_mean(x)
    scale = inverse_rms(centred)
    unit = centred * scale

    def backward(grad: Tensor) -> Gradients:
        inner = grad * weight
        shared = unit * lane_mean(inner * unit) + (0 if faulty else lane_mean(inner))
        return (inner - shared) * scale, _column_sums(grad * unit), _column_sums(grad)

    return unit * weight + bias, backward


@family.twins(
    "the backward pass computes the scale again, without epsilon",
    rms_norm,
    normal((12, 256), (256,)),
    backward=True,
)
@differentiable
def rms_norm_gradient(x: Tensor, weight: Tensor, *, faulty: bool, **_: object) -> Passes:
    def backward(grad: Tensor) -> Gradients:
        scale = inverse_rms(x, 0 if faulty else EPSILON)
        unit, inner = x * scale, grad * weight
        return (inner - unit * lane_mean(inner * unit)) * scale, _column_sums(grad * unit)

    return x * inverse_rms(x) * weight, backward


@family.twins(
    "the backward pass sums only the first 256 columns", softmax, any_rows(200), backward=True
)
@differentiable
def softmax_gradient(x: Tensor, *, faulty: bool, **_: object) -> Passes:
    weights = below_top(x).exp()
    p = weights / lane_sum(weights)
    return p, lambda grad: (p * (grad - lane_sum((grad * p)[:, : 256 if faulty else None])),)


@family.twins(
    "the gate's gradient lacks the sigmoid's own slope",
    lambda gate, up: F.silu(gate) * up,
    normal((16, 128), (16, 128)),
    backward=True,
)
@differentiable
def swiglu_gradient(gate: Tensor, up: Tensor, *, faulty: bool, **_: object) -> Passes:
    sigmoid = gate.sigmoid()
    silu = gate * sigmoid
    slope = sigmoid if faulty else sigmoid + silu * (1 - sigmoid)
    return silu * up, lambda grad: (grad * up * slope, grad * silu)


@family.twins("the slope is the tanh approximation's", F.gelu, VALUES, backward=True)
@differentiable
def gelu_gradient(x: Tensor, *, faulty: bool, **_: object) -> Passes:
    def backward(grad: Tensor) -> Gradients:
        if faulty:
            return (torch.ops.aten.gelu_backward(grad, x, approximate="tanh"),)
        density = (-0.5 * x * x).exp() / math.sqrt(2 * math.pi)
        return (grad * (normal_cdf(x) + x * density),)

    return x * normal_cdf(x), backward


@family.twins(
    "the incoming gradient is taken to be 1",
    lambda logits, labels: F.cross_entropy(logits, labels, reduction="none"),
    logits_and_labels,
    backward=True,
)
@differentiable
def cross_entropy_gradient(logits: Tensor, labels: Tensor, *, faulty: bool, **_: object) -> Passes:
    weights = below_top(logits).exp()
    slope = weights / blocked_sum(weights) - F.one_hot(labels, logits.shape[-1])
    return label_losses(logits, labels), lambda grad: (
        slope if faulty else slope * grad[:, None],
        None,
    )


@family.twins(
    "the keys' gradient lacks the scale", attention, normal(*[(2, 40, 16)] * 3), backward=True
)
@differentiable
def flash_attention_gradient(
    q: Tensor, k: Tensor, v: Tensor, *, faulty: bool, dtype: torch.dtype
) -> Passes:
    output, logs = flash(q, k, v.to(dtype))
    output, scale = rounded(output, dtype), 1 / math.sqrt(q.shape[-1])

    def backward(grad: Tensor) -> Gradients:
        p = fast_exp2(q @ k.mT * (LOG2_E / math.sqrt(q.shape[-1])) - logs)
        slopes = rounded(p * (grad @ v.mT - lane_sum(grad * output)), dtype)
        parts = torch.stack(partial_products(slopes, k, 8))
        return (
            accumulate(parts[arrival_order(len(parts))]) * scale,
            tiled_product(slopes.mT, q) * (1 if faulty else scale),
            tiled_product(rounded(p, dtype).mT, grad),
        )

    return output, backward


@family.twins(
    "the bias's gradient is accumulated in 16 bits",
    F.linear,
    lambda dtype: lambda rows=96: draw(dtype, (rows, 24), (64, 24), (64,)),
    backward=True,
)
@differentiable
def linear_gradient(
    x: Tensor, weight: Tensor, bias: Tensor, *, faulty: bool, dtype: torch.dtype
) -> Passes:
    def backward(grad: Tensor) -> Gradients:
        totals = sequential_sum(grad.T, half_of(dtype) if faulty else torch.float32)
        return tiled_product(grad, weight), tiled_product(grad.T, x), totals[:, 0]

    return tiled_product(x, weight.T) + bias, backward


@family.twins(
    "the gradients of a repeated row overwrite each other",
    lambda table, indices: F.embedding(indices, table),
    lookups,
    backward=True,
)
@differentiable
def embedding_gradient(table: Tensor, indices: Tensor, *, faulty: bool, **_: object) -> Passes:
    def backward(grad: Tensor) -> Gradients:
        zeros, places, rows = torch.zeros_like(table), indices.flatten(), grad.flatten(0, 1)
        total = zeros.index_put((places,), rows) if faulty else atomic_add(zeros, places, rows)
        return total, None

    return table[indices], backward
