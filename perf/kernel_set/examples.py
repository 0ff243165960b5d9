"""The example inputs that several pairs share."""

import torch
from torch import Tensor

from .pairs import Inputs

Shape = tuple[int, ...]


def draw(dtype: torch.dtype, *shapes: Shape) -> tuple[Tensor, ...]:
    return tuple(torch.randn(shape).to(dtype) for shape in shapes)


def normal(*shapes: Shape) -> Inputs:
    """Tensors of these shapes, and no others."""
    return lambda dtype: draw(dtype, *shapes)


def any_rows(length: int = 256, vectors: int = 0) -> Inputs:
    """A matrix of any size, then so many vectors as long as its rows."""
    return lambda dtype: lambda rows=8, n=length: draw(dtype, (rows, n), *[(n,)] * vectors)


def any_depth(rows: int, depth: int, columns: int) -> Inputs:
    """The operands of a matrix product, which may share any size."""
    return lambda dtype: lambda k=depth: draw(dtype, (rows, k), (k, columns))


def logits_and_labels(dtype: torch.dtype, rows: int = 32, n: int = 300) -> tuple[Tensor, ...]:
    return *draw(dtype, (rows, n)), torch.randint(n, (rows,))


def lookups(dtype: torch.dtype) -> tuple[Tensor, ...]:
    """A table and 16 bags of its rows. The first bag always has a row twice."""
    indices = torch.randint(200, (16, 6))
    indices[0, 1] = indices[0, 0]
    return *draw(dtype, (200, 32)), indices
