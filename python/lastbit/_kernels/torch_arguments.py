"""The arguments of the custom ops torch.ops.lastbit.*, which PyTorch passes by position."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from lastbit._names import SIGNATURES


def operator_of(op: str) -> Callable[..., Tensor]:
    operator: Callable[..., Tensor] = getattr(torch.ops.lastbit, op).default
    return operator


def names_of(op: str) -> list[str]:
    return [*SIGNATURES[op].inputs, *SIGNATURES[op].options]


def by_name(op: str, arguments: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(names_of(op), arguments, strict=True))
