"""Turns a row of a table into a reference and its example."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ..examples import Shape
from ..pairs import Arguments, Kernel

Builder = Callable[[], tuple[Kernel, Arguments]]

# A bare shape stands for normal values.
Input = Shape | Callable[[], Tensor]


def positive(*shape: int) -> Input:
    return lambda: torch.rand(shape) + 0.5


def probabilities(*shape: int) -> Input:
    return lambda: torch.randn(shape).softmax(-1)


def integers(limit: int, *shape: int) -> Input:
    return lambda: torch.randint(limit, shape)


def mask(*shape: int) -> Input:
    """The first of each row is true, so that no row is empty."""
    return lambda: (torch.rand(shape) < 0.6) | (torch.arange(shape[-1]) == 0)


def signs(*shape: int) -> Input:
    return lambda: torch.randn(shape).sign()


def _example(inputs: tuple[Input, ...]) -> Arguments:
    return tuple(item() if callable(item) else torch.randn(item) for item in inputs)


def function(reference: Kernel, *inputs: Input) -> Builder:
    return lambda: (reference, _example(inputs))


def module(make: Callable[[], nn.Module], *inputs: Input) -> Builder:
    """The parameters are disturbed, because weights of 1 and biases of 0 would hide mistakes."""

    def build() -> tuple[Kernel, Arguments]:
        reference = make()
        with torch.no_grad():
            for parameter in reference.parameters():
                parameter.add_(torch.randn_like(parameter), alpha=0.1)
        return reference, _example(inputs)

    return build
