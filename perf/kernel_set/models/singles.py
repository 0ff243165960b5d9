"""References that are one operator."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn

from ..pairs import Kernel
from .building import Builder, function, integers, mask, module, positive, probabilities, signs

ROWS = (12, 40)
SQUARE = (20, 20)
CUBE = (6, 10, 14)
HEADS = (2, 2, 12, 8)

# A batch with four channels, by its number of spatial axes.
BATCHES = {1: (2, 4, 40), 2: (2, 4, 7, 9), 3: (2, 4, 4, 3, 5)}

PRODUCTS = {
    "matmul_square": function(torch.matmul, SQUARE, SQUARE),
    "matmul_odd": function(torch.matmul, (13, 29), (29, 17)),
    "matmul_deep": function(torch.matmul, (4, 600), (600, 4)),
    "matmul_shallow": function(torch.matmul, (40, 3), (3, 40)),
    "matmul_tall": function(torch.matmul, (200, 6), (6, 5)),
    "matmul_batched": function(torch.bmm, CUBE, (6, 14, 8)),
    "matmul_broadcast": function(torch.matmul, CUBE, (14, 8)),
    "matmul_left_transposed": function(lambda a, b: a.T @ b, ROWS, (12, 9)),
    "matmul_right_transposed": function(lambda a, b: a @ b.T, ROWS, (9, 40)),
    "matmul_both_transposed": function(lambda a, b: a.T @ b.T, ROWS, (9, 12)),
    "matmul_symmetric": function(lambda a, b: (a + a.T) @ (b + b.T), SQUARE, SQUARE),
    "matmul_upper": function(lambda a, b: (a.triu() @ b.triu()).triu(), SQUARE, SQUARE),
    "matmul_lower": function(lambda a, b: (a @ b).tril(), SQUARE, SQUARE),
    "matmul_diagonal": function(lambda d, b: d.diag() @ b, (12,), ROWS),
    "matvec": function(torch.matmul, ROWS, (40,)),
    "times_scalar": function(lambda a: a * 2.7, ROWS),
    "einsum": function(partial(torch.einsum, "abcd,de->abce"), HEADS, (8, 6)),
    "attention": function(F.scaled_dot_product_attention, HEADS, HEADS, HEADS),
}

ACTIVATIONS: dict[str, Kernel] = {
    "relu": F.relu,
    "leaky_relu": F.leaky_relu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "softmax": lambda x: x.softmax(1),
    "log_softmax": lambda x: x.log_softmax(1),
    "silu": F.silu,
    "swish": lambda x: x * x.sigmoid(),
    "gelu": F.gelu,
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
    "gelu_formula": lambda x: x / 2 * (1 + (0.7978845608 * (x + 0.044715 * x**3)).tanh()),
    "selu": F.selu,
    "elu": F.elu,
    "hardsigmoid": F.hardsigmoid,
    "hardswish": F.hardswish,
    "hardtanh": F.hardtanh,
    "softplus": F.softplus,
    "softsign": F.softsign,
    "mish": F.mish,
}

NORMS = {
    "batch_norm": module(lambda: nn.BatchNorm2d(4), BATCHES[2]),
    "batch_norm_eval": module(lambda: nn.BatchNorm2d(4).eval(), BATCHES[2]),
    "instance_norm": module(lambda: nn.InstanceNorm2d(4), BATCHES[2]),
    "group_norm": module(lambda: nn.GroupNorm(2, 4), BATCHES[2]),
    "layer_norm": module(lambda: nn.LayerNorm([4, 7, 9]), BATCHES[2]),
    "rms_norm": function(lambda x: x / (x.pow(2).mean(1, keepdim=True) + 1e-5).sqrt(), CUBE),
    "frobenius_norm": function(lambda x: x / x.norm(p="fro"), CUBE),
    "l1_norm": function(lambda x: x / x.abs().sum(1, keepdim=True), ROWS),
    "l2_norm": function(lambda x: x / x.norm(p=2, dim=1, keepdim=True), ROWS),
}

REDUCTIONS: dict[str, Kernel] = {
    "sum": lambda x: x.sum(1, keepdim=True),
    "mean": lambda x: x.mean(1),
    "prod": lambda x: x.prod(1),
    "max": lambda x: x.max(1).values,
    "min": lambda x: x.min(1).values,
    "argmax": lambda x: x.argmax(1),
    "argmin": lambda x: x.argmin(1),
}

SCANS = {
    "cumsum": function(lambda x: x.cumsum(1), ROWS),
    "cumsum_reverse": function(lambda x: x.flip(1).cumsum(1).flip(1), ROWS),
    "cumsum_exclusive": function(
        lambda x: torch.cat([torch.zeros_like(x[:, :1]), x[:, :-1]], 1).cumsum(1), ROWS
    ),
    "cumsum_masked": function(lambda x, kept: (x * kept).cumsum(1), ROWS, mask(*ROWS)),
    "cumprod": function(lambda x: x.cumprod(1), positive(*ROWS)),
}

LOSSES = {
    "mse": function(F.mse_loss, ROWS, ROWS),
    "cross_entropy": function(F.cross_entropy, ROWS, integers(40, 12)),
    "huber": function(F.smooth_l1_loss, ROWS, ROWS),
    "cosine_loss": function(lambda a, b: (1 - F.cosine_similarity(a, b)).mean(), ROWS, ROWS),
    "kl_divergence": function(
        lambda p, q: F.kl_div(p.log(), q, reduction="batchmean"), *[probabilities(*ROWS)] * 2
    ),
    "triplet": module(nn.TripletMarginLoss, ROWS, ROWS, ROWS),
    "hinge": function(lambda x, y: (1 - x * y).clamp(min=0).mean(), ROWS, signs(*ROWS)),
}


def _spatial(layer: str, axes: int, *arguments: Any, **keywords: Any) -> Builder:
    return module(partial(getattr(nn, f"{layer}{axes}d"), *arguments, **keywords), BATCHES[axes])


def _convolutions(name: str, layer: str, axes: int) -> dict[str, Builder]:
    forms: dict[str, dict[str, Any]] = {
        "plain": {"bias": False},
        "uneven": {"kernel_size": (4, 2, 3)[:axes]},
        "strided": {"stride": 2, "padding": 1},
        "dilated": {"dilation": 2, "padding": (2, 1, 1)[:axes], "stride": (3, 1, 2)[:axes]},
        "grouped": {"groups": 2, "stride": 2},
    }
    if layer == "Conv":
        forms |= {"depthwise": {"groups": 4, "padding": 1}, "pointwise": {"kernel_size": 1}}
    else:
        forms |= {"output_padded": {"stride": 2, "padding": 1, "output_padding": 1}}
    return {
        f"{name}{axes}d_{form}": _spatial(layer, axes, 4, 8, **{"kernel_size": 3, **keywords})
        for form, keywords in forms.items()
    }


SINGLES = {
    **PRODUCTS,
    **{name: function(activation, ROWS) for name, activation in ACTIVATIONS.items()},
    **NORMS,
    **{name: function(reduction, CUBE) for name, reduction in REDUCTIONS.items()},
    **SCANS,
    **LOSSES,
    "conv2d_separable": module(
        lambda: nn.Sequential(nn.Conv2d(4, 4, 3, groups=4), nn.Conv2d(4, 8, 1)), BATCHES[2]
    ),
}
for _axes in BATCHES:
    SINGLES[f"max_pool{_axes}d"] = _spatial("MaxPool", _axes, 3, 2, 1, dilation=2)
    SINGLES[f"avg_pool{_axes}d"] = _spatial("AvgPool", _axes, 3, 2, 1)
    SINGLES |= _convolutions("conv", "Conv", _axes)
    SINGLES |= _convolutions("conv_transpose", "ConvTranspose", _axes)
