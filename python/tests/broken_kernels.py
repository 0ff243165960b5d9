"""Subtly broken kernels, which a default check must fail, beside the right ones that they spoil."""

import os
import signal
import time

import numpy as np

import lastbit

float32 = lastbit.subject(dtypes=["float32"])


def right_softmax(x, dim):
    return lastbit.ops.softmax(x, dim)


def right_expm1(x):
    return np.asarray(np.expm1(x.astype(np.float64)).astype(x.dtype))


def few_ulp_off(y, x):
    codes = y.view(np.int32)
    codes += 3 * (np.isfinite(y) & (np.abs(y) > 0.26) & (np.abs(y) < 0.27))


def dropped_tail(y, x):
    if y.ndim and y.shape[-1] % 16 == 13:
        y[..., -1] = 0


def flushed_subnormals(y, x):
    y[...] = np.where(np.abs(y) < np.finfo(y.dtype).tiny, np.copysign(0, y), y)


def wrong_zero(y, x):
    y[...] = np.where(y == 0, -y, y)


def all_zeros(y, x):
    y[...] = 0


def only_on_long_rows(y, x):
    if max(x.shape, default=0) > 2**16:
        y *= np.float32(1 + 2**-20)


def only_on_strided_input(y, x):
    if not x.flags.c_contiguous:
        y *= np.float32(1 + 2**-20)


def only_on_one_special_value(y, x):
    y[...] = np.where(x == -np.finfo(x.dtype).max, np.nan, y)


SPOILERS = [
    few_ulp_off,
    dropped_tail,
    flushed_subnormals,
    wrong_zero,
    all_zeros,
    only_on_long_rows,
    only_on_strided_input,
    only_on_one_special_value,
]


def _define(spoil):
    def softmax(x, dim):
        y = right_softmax(x, dim)
        spoil(y, x)
        return y

    def expm1(x):
        y = right_expm1(x)
        spoil(y, x)
        return y

    globals()[f"softmax_{spoil.__name__}"] = float32(softmax)
    globals()[f"expm1_{spoil.__name__}"] = float32(expm1)


for _spoil in SPOILERS:
    _define(_spoil)


def _write_all_but_nans(out, y):
    np.copyto(out, y, where=~np.isnan(y))


def softmax_unwritten_output(x, dim, out):
    _write_all_but_nans(out, right_softmax(x, dim))


def expm1_unwritten_output(x, out):
    _write_all_but_nans(out, right_expm1(x))


def crashes(x):
    if (x == -2).any():
        os.kill(os.getpid(), signal.SIGSEGV)
    return right_expm1(x)


def hangs(x):
    if (x == -2).any():
        time.sleep(1000)
    return right_expm1(x)


def always_hangs(x):
    time.sleep(1000)


def exits(x):
    if (x == -2).any():
        os._exit(7)
    return right_expm1(x)


def raises(x):
    if (x == -2).any():
        raise NotImplementedError("<b>[/red]no\x1b</b>")
    return right_expm1(x)


def prints(x):
    print("chatter")
    return right_expm1(x)


def changes_its_input(x):
    y = right_expm1(x)
    x[x == -2] = 0
    return y


def widens(x):
    return np.expm1(x.astype(np.float64))


def flattens(x):
    return right_expm1(x).ravel()


def has_no_halves(x):
    if x.itemsize == 2:
        raise NotImplementedError("too narrow")
    return right_expm1(x)


def softmax_takes_the_limit(x, axis):
    is_top = x == np.inf
    limit = right_softmax(np.where(is_top, 0, -np.inf).astype(x.dtype), axis)
    has_limit = is_top.any(axis, keepdims=True) & ~np.isnan(x).any(axis, keepdims=True)
    return np.where(has_limit, limit, right_softmax(x, axis))
