"""Kernels that take only some inputs, as most that are written for a GPU do:

lastbit check softmax --subject examples/subjects/rows.py:softmax --dim -1 --ranks 2
lastbit check logsumexp --subject examples/subjects/rows.py:logsumexp
"""

from typing import Any

import numpy as np

import lastbit

Array = np.ndarray[Any, Any]


def softmax(x: Array) -> Array:
    """Along the rows of a matrix. Its limits are given as flags, and it passes."""
    powers = np.exp(x - x.max(1, keepdims=True, initial=-np.inf), dtype=np.float64)
    weights: Array = powers / powers.sum(1, keepdims=True)
    return weights.astype(x.dtype)


@lastbit.subject(dim=-1, ranks=2, sizes=range(32, 1025, 32), layouts="contiguous", dtypes="float32")
def logsumexp(x: Array) -> Array:
    """In blocks of 32. It fails, since it does not subtract the maximum."""
    sums: Array = np.exp(x).reshape(len(x), -1, 32).sum(2).sum(1)
    return np.log(sums)
