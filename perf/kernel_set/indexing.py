"""Kernels that gather or scatter rows."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .arithmetic import half_of, in_float32
from .examples import draw, lookups
from .pairs import Family
from .summation import accumulate, arrival_order

family = Family()


def atomic_add(target: Tensor, indices: Tensor, rows: Tensor) -> Tensor:
    """Adds each row to its place in a copy of `target`, and rounds to that dtype each time."""
    target = target.clone()
    for row in arrival_order(len(indices)).tolist():
        target[int(indices[row])] += rows[row]
    return target


@family.twins(
    "a row that is in a bag twice is added once",
    lambda table, bags: F.embedding_bag(bags, table, mode="mean"),
    lookups,
)
@in_float32
def embedding_bag(table: Tensor, bags: Tensor, *, faulty: bool) -> Tensor:
    rows = table[bags]
    if faulty:
        repeated = (bags[:, :, None] == bags[:, None]).tril(-1).any(-1)
        rows = rows.masked_fill(repeated[..., None], 0)
    return accumulate(rows.unbind(1)) * (1 / bags.shape[-1])


@family.twins(
    "the atomic additions have 16 bits",
    lambda rows, indices: torch.zeros(8, 48).index_add(0, indices, rows.float()).to(rows.dtype),
    lambda dtype: (*draw(dtype, (160, 48)), torch.randint(8, (160,))),
)
def segment_sum(rows: Tensor, indices: Tensor, *, faulty: bool) -> Tensor:
    totals = torch.zeros(8, 48, dtype=half_of(rows.dtype) if faulty else torch.float32)
    return atomic_add(totals, indices, rows).to(rows.dtype)
