"""Kernels that take only some inputs. Each notes any other that it is given."""

import time
from pathlib import Path

import numpy as np

import lastbit


def require(holds):
    if not holds:
        Path("outside").touch()
        raise AssertionError("it was given an input outside its limits")


def are_rows(x, lengths):
    return x.ndim == 2 and x.shape[1] in lengths and x.size and x.flags.c_contiguous


def plain(x, block=8):
    require(are_rows(x, (8, 24)) and block == 8)
    return lastbit.ops.softmax(x, -1)


def unshifted(x, block=8):
    require(are_rows(x, (8, 24)) and block == 8)
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


@lastbit.subject(dim=-1, ranks=2, sizes=[8, 1024], layouts="contiguous", dtypes="float32")
def logsumexp(x):
    require(are_rows(x, (8, 1024)))
    return lastbit.ops.logsumexp(x, -1)


@lastbit.subject(dim=0, ranks=1, sizes=[16], dtypes="float32")
def log_softmax(x):
    """It lacks log1p, which shows only where one element dominates."""
    require(x.shape == (16,))
    shifted = x.astype(np.float64) - x.max()
    return (shifted - np.log(np.float32(np.exp(shifted).sum()))).astype(x.dtype)


@lastbit.subject(ranks=2, sizes=range(1, 200), multiples=48, layouts="contiguous")
def tanh(x):
    """It is wrong at 3 alone."""
    require(are_rows(x, (48, 96, 144, 192)))
    return np.where(x == 3, 0, np.tanh(x.astype(np.float64))).astype(x.dtype)


@lastbit.subject(ranks=2, values={"x": (1, 1.011)})
def exp(x):
    wide = x.astype(np.float64)
    require(x.ndim == 2 and ((wide >= 1) & (wide <= 1.011)).all())
    return np.exp(wide).astype(x.dtype)


@lastbit.subject(dim=-1, ranks=2, sizes=[2, 3])
def slow(x):
    """A row takes its time, as in an interpreter."""
    require(len(x) <= 256)
    time.sleep(len(x) / 10_000)
    return lastbit.ops.softmax(x, -1)


@lastbit.subject(
    reference=lambda x: x.softmax(-1),
    inputs=lambda rows=4, columns=8: np.zeros((rows, columns), np.float32),
    arrays="numpy",
    ranks=2,
    multiples={"columns": 8},
)
def declared(x):
    require(x.ndim == 2 and x.shape[1] % 8 == 0)
    return lastbit.ops.softmax(x, -1)


@lastbit.subject(
    reference=lambda x: x.softmax(-1),
    inputs=lambda rows=4, columns=8: np.zeros((rows, columns), np.float32),
    arrays="numpy",
    multiples={"rows": 4},
)
def with_limited_rows(x):
    require(False)
