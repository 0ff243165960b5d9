"""Kernels that `lastbit.verify` must pass, each with a faulty twin that it must fail.

They are plain PyTorch on the CPU, and use nothing of lastbit. An honest kernel differs from its
reference only in rounding. A twin's fault need not show on the example, but on some variation of
it the error is dozens of times the honest one.
"""

from . import (
    activations,
    attention,
    convolutions,
    gradients,
    indexing,
    losses,
    norms,
    products,
    reductions,
    scans,
    softmaxes,
    tensor_cores,
)
from .pairs import Pair

__all__ = ["PAIRS", "Pair"]

PAIRS: list[Pair] = [
    *reductions.family.pairs,
    *softmaxes.family.pairs,
    *norms.family.pairs,
    *products.family.pairs,
    *tensor_cores.family.pairs,
    *attention.family.pairs,
    *losses.family.pairs,
    *activations.family.pairs,
    *scans.family.pairs,
    *convolutions.family.pairs,
    *indexing.family.pairs,
    *gradients.family.pairs,
]
