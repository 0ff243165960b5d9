"""Python functions as subjects:

lastbit check softmax --subject examples/subjects/python_functions.py:softmax --ulps 1
lastbit check silu --subject examples/subjects/python_functions.py:silu
"""

from typing import Any

import numpy as np

import lastbit


@lastbit.subject(dtypes=["float16", "float32"])
def softmax(input: np.ndarray[Any, Any], dim: int) -> np.ndarray[Any, Any]:
    """Takes NumPy arrays, and passes."""
    wide = np.atleast_1d(input).astype(np.float64)
    powers = np.exp(wide - wide.max(dim, keepdims=True, initial=-np.inf))
    weights: np.ndarray[Any, Any] = powers / powers.sum(dim, keepdims=True)
    return weights.reshape(input.shape).astype(input.dtype)


@lastbit.subject(arrays="torch", dtypes=["float32"])
def silu(input: Any) -> Any:
    """Takes PyTorch tensors, and gets a remark: it gives NaN at -inf, where the limit is 0."""
    return input * input.sigmoid()
