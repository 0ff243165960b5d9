"""What each ATen op means, in symbols. The rest go through PyTorch's decompositions."""

from lastbit._verify.lowering import (
    activations,
    indexing,
    losses,
    norms,
    pointwise,
    products,
    reductions,
    windows,
)
from lastbit._verify.lowering.rules import RULES

__all__ = [
    "RULES",
    "activations",
    "indexing",
    "losses",
    "norms",
    "pointwise",
    "products",
    "reductions",
    "windows",
]
