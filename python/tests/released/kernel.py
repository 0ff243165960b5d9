import numpy as np


def expm1(x):
    """Loses small results, and has no answer for -2."""
    y = (np.exp(x.astype("f8")) - 1).astype(x.dtype)
    return np.where(x == -2, x.dtype.type("nan"), y)
