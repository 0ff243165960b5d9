"""References that are a layer and then two to five operators, as a compiler would fuse them."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from ..examples import Shape
from ..pairs import Kernel
from .building import module
from .singles import ACTIVATIONS

LAYERS: dict[str, tuple[Callable[[], nn.Module], Shape]] = {
    "linear": (lambda: nn.Linear(24, 32), (10, 24)),
    "conv2d": (lambda: nn.Conv2d(3, 8, 3), (2, 3, 10, 10)),
    "conv3d": (lambda: nn.Conv3d(2, 8, 3), (2, 2, 6, 6, 6)),
    "conv_transpose2d": (lambda: nn.ConvTranspose2d(3, 8, 3, 2, 1, 1), (2, 3, 4, 4)),
    "conv_transpose3d": (lambda: nn.ConvTranspose3d(2, 8, 3, 2, 1), (2, 2, 3, 3, 3)),
}

# Reductions run over the channels unless they say otherwise.
FUNCTIONS: dict[str, Kernel] = {
    **ACTIVATIONS,
    "scale": lambda x: x * 1.5,
    "divide": lambda x: x / 3,
    "shift": lambda x: x - 0.25,
    "clamp": lambda x: x.clamp(-0.5, 1),
    "floor_at": lambda x: x.clamp(min=-0.3),
    "cap": lambda x: torch.minimum(x, torch.tensor(0.4)),
    "residual": lambda x: x + x.clone().detach(),
    "gate": lambda x: x * x.sigmoid() + x,
    "centre": lambda x: x - x.mean(1, keepdim=True),
    "logsumexp": lambda x: x.logsumexp(1, keepdim=True),
    "sum": lambda x: x.sum(1, keepdim=True),
    "mean": lambda x: x.mean(1, keepdim=True),
    "max": lambda x: x.max(1, keepdim=True).values,
    "min": lambda x: x.min(1, keepdim=True).values,
    "sum_last": lambda x: x.sum(-1, keepdim=True),
    "mean_all": lambda x: x.flatten(1).mean(1),
    "softmax_space": lambda x: x.flatten(2).softmax(2).view_as(x),
}


class _PerChannel(nn.Module):
    def __init__(self, operator: Kernel, x: Tensor) -> None:
        super().__init__()
        self.operator = operator
        self.values = nn.Parameter(torch.randn(x.shape[1], *[1] * (x.ndim - 2)))

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.operator(x, self.values)
        return result


def _spatial(layer: str, x: Tensor, size: int) -> nn.Module:
    """A matrix counts as one spatial axis: its rows are pooled, and its columns normalised."""
    made: nn.Module = getattr(nn, f"{layer}{max(x.ndim - 2, 1)}d")(size)
    return made


# Each is built to fit the tensor that it will be given. Norms are left in training mode.
MODULES: dict[str, Callable[[Tensor], nn.Module]] = {
    "bias": partial(_PerChannel, torch.add),
    "subtract": partial(_PerChannel, torch.sub),
    "weight": partial(_PerChannel, torch.mul),
    "batch_norm": lambda x: _spatial("BatchNorm", x, x.shape[1]),
    "instance_norm": lambda x: _spatial("InstanceNorm", x, x.shape[-2 if x.ndim == 2 else 1]),
    "group_norm": lambda x: nn.GroupNorm(2, x.shape[1]),
    "layer_norm": lambda x: nn.LayerNorm(x.shape[-1]),
    "max_pool": lambda x: _spatial("MaxPool", x, 2),
    "avg_pool": lambda x: _spatial("AvgPool", x, 2),
    "global_pool": lambda x: _spatial("AdaptiveAvgPool", x, 1),
    "dropout": lambda x: nn.Dropout(0.2).eval(),
    "linear": lambda x: nn.Linear(x.shape[-1], 12),
}

# The chains that follow each layer, separated by commas.
STEPS = {
    "linear": """
        bias relu, scale leaky_relu, swish scale, divide gelu, sigmoid sum, mish mish,
        dropout softmax, gelu softmax, residual scale, shift weight relu, gate hardtanh,
        batch_norm gelu relu, weight batch_norm softmax, batch_norm bias divide swish,
        group_norm hardtanh, group_norm leaky_relu residual, group_norm swish weight swish,
        group_norm min bias, instance_norm residual weight, layer_norm gelu linear,
        max_pool sum scale, avg_pool gelu scale max, centre gelu residual, cap shift,
        scale clamp logsumexp mish, logsumexp leaky_relu gelu, sigmoid linear logsumexp,
        bias hardtanh mish group_norm, subtract tanh hardswish mean, floor_at log_softmax,
        bias swish tanh gelu hardtanh, divide sum scale, softplus elu max
    """,
    "conv2d": """
        relu bias, divide leaky_relu, hardswish relu, shift mish, mish tanh, scale min,
        weight leaky_relu gelu, min tanh tanh, batch_norm scale, mish batch_norm,
        instance_norm divide, group_norm weight max_pool clamp, bias weight sigmoid group_norm,
        gelu global_pool, avg_pool sigmoid sum, tanh scale bias max_pool,
        shift hardswish max_pool mish, shift tanh avg_pool, group_norm tanh gate logsumexp,
        cap bias scale
    """,
    "conv3d": """
        softmax max_pool max_pool, min softmax_space, mish tanh, group_norm mean_all,
        hardswish group_norm global_pool, leaky_relu bias clamp gelu, max_pool logsumexp relu,
        divide max_pool global_pool bias sum, weight instance_norm clamp weight max,
        group_norm cap floor_at dropout, weight tanh weight sigmoid, relu gelu sigmoid bias,
        batch_norm selu avg_pool, hardsigmoid sum_last softmax
    """,
    "conv_transpose2d": """
        subtract tanh, bias clamp scale divide, gelu group_norm, mish shift hardtanh scale,
        max_pool hardtanh global_pool tanh, softmax bias scale sigmoid, min sum_last gelu bias,
        batch_norm tanh max_pool group_norm, global_pool bias logsumexp sum, cap gelu scale,
        scale global_pool, instance_norm softsign, layer_norm silu dropout,
        softmax_space weight sum_last
    """,
    "conv_transpose3d": """
        floor_at divide, softmax sigmoid, batch_norm centre, bias layer_norm avg_pool gelu,
        scale max_pool global_pool clamp, batch_norm avg_pool avg_pool, relu group_norm,
        swish group_norm hardswish, logsumexp hardswish subtract tanh, max_pool max_pool sum,
        leaky_relu weight leaky_relu max_pool, avg_pool clamp softmax_space weight,
        max_pool softmax subtract swish max, scale batch_norm global_pool, bias gate residual,
        layer_norm gelu scale, scale avg_pool bias weight, mean bias softmax_space tanh scale,
        instance_norm gelu_tanh min
    """,
}


class _Chain(nn.Module):
    def __init__(self, layer: str, steps: list[str]) -> None:
        super().__init__()
        make, shape = LAYERS[layer]
        self.layers = nn.ModuleList([make()])
        self.steps: list[Kernel] = [self.layers[0]]
        for name in steps:
            if name in MODULES:
                self.layers.append(MODULES[name](self.forward(torch.zeros(shape))))
            self.steps.append(self.layers[-1] if name in MODULES else FUNCTIONS[name])

    def forward(self, x: Tensor) -> Tensor:
        for step in self.steps:
            x = step(x)
        return x


CHAINS = {
    "-".join([layer, *steps]): module(partial(_Chain, layer, steps), LAYERS[layer][1])
    for layer, chains in STEPS.items()
    for steps in map(str.split, chains.split(","))
}
