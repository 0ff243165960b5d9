"""The engines and formulas that serve only some layouts and values, against the oracle."""

import ml_dtypes
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import lastbit
from lastbit import ops
from lastbit._kernels import arrays

REAL = ["float16", "bfloat16", "float32", "float64"]
# Tails of rows and of columns, more than one block, and scans whose lanes take different ways.
LAYOUTS = [((3, 32), 1), ((3, 131), 1), ((1, 1061), 1), ((5, 37), 0), ((70, 33), 0), ((9, 70), 1)]


def one_of(special):
    def with_special(x, rng):
        x.flat[rng.choice(x.size, 2)] = special
        return x

    return with_special


VALUES = {
    "normal": lambda x, rng: x,
    "wide": lambda x, rng: 40 * x,
    "log_probabilities": lambda x, rng: x - np.log(np.exp(x).sum(-1, keepdims=True)),
    "rising": lambda x, rng: np.linspace(-6, 3, x.size).reshape(x.shape) + x / 100,
    "underflowing": lambda x, rng: np.where(x > 2, 0, 4 * x - 100),
    "masked": lambda x, rng: np.where(x < 1.5, -np.inf, x),
    "all_masked": lambda x, rng: np.full_like(x, -np.inf),
    "offset": lambda x, rng: 1000 + x,
    "one_outlier": one_of(3000),
    "infinite": one_of(np.inf),
    "nan": one_of(np.nan),
    "zeros": lambda x, rng: 0 * x,
}


def inputs(dtype):
    rng = np.random.default_rng(7)
    largest = float(ml_dtypes.finfo(np.dtype(dtype)).max)
    for name, make in {**VALUES, "huge": lambda x, rng: np.tanh(x) * largest}.items():
        for shape, dim in LAYOUTS:
            x = make(rng.standard_normal(shape), rng).astype(dtype)
            if x.dtype.kind == "c":
                x.imag = rng.uniform(-4, 4, shape)
            yield f"{name} {shape}", x, dim


def assert_accurate(case, op, *arrays, **options):
    result = getattr(ops, op)(*arrays, **options)
    graded = lastbit.grade(op, result, *arrays, contract=True, **options)
    assert graded.passed, f"{case}: {graded}"


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize(
    "op", ["softmax", "log_softmax", "logsumexp", "logcumsumexp", "sum", "mean", "var", "amin"]
)
def test_rows_and_columns(op, dtype):
    for case, x, dim in inputs(dtype):
        assert_accurate(case, op, x, dim=dim)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_scans(dtype):
    for case, z, dim in inputs(dtype):
        if z.shape in ((3, 131), (9, 70)):
            assert_accurate(case, "logcumsumexp", z, dim=dim)


@pytest.mark.parametrize("dtype", REAL)
def test_losses_and_segments(dtype):
    for case, x, _ in inputs(dtype):
        if x.shape == (3, 131):
            target = np.resize([1, -1, 0.5, 0, -1], x.shape).astype(dtype)
            assert_accurate(case, "soft_margin_loss", x, target, reduction="none")
            assert_accurate(case, "soft_margin_loss_backward", target, x, target, reduction="none")
            lengths = np.array([32, 0, 33, 31, 64, 1, 232])
            for reduce in ("sum", "mean", "max"):
                assert_accurate(case, "segment_reduce", x.ravel(), reduce=reduce, lengths=lengths)


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_plain_arrays_go_straight_to_the_kernels(convert, monkeypatch):
    x, lengths = np.float32([[1, 2, 4], [-1, 0, 7]]).T, np.array([1, 2])

    def results(x, lengths):
        return [
            ops.softmax(x, 0),
            ops.logsumexp(x, (0, 1), True),
            ops.var(x, 1, correction=0),
            ops.softplus(x, beta=2.5),
            ops.soft_margin_loss(x, x, "sum"),
            ops.segment_reduce(x, "max", lengths=lengths, initial=1.5),
        ]

    expected = results(x.astype(">f4"), lengths.tolist())
    monkeypatch.delattr(arrays, "borrow_input")
    for got, wanted in zip(results(convert(x), convert(lengths)), expected, strict=True):
        assert type(got) is type(convert(x))
        assert np.asarray(got).flags.c_contiguous
        assert_array_equal(np.asarray(got), wanted, strict=True)
