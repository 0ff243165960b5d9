"""The examples and tables of docs/ops.md."""

import math

import ml_dtypes
import numpy as np
import pytest
from numpy import inf, nan, pi
from numpy.testing import assert_allclose, assert_array_equal

from lastbit import ops

REAL = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]


def same(got, expected):
    assert_array_equal(got.astype(np.float64), np.array(expected, got.dtype).astype(np.float64))
    assert got.shape == np.shape(expected)


@pytest.mark.parametrize("dtype", REAL)
class TestEveryRealDtype:
    def test_soft_margin_special_values(self, dtype, target):
        x = np.array([nan, inf, 3, inf, 2, -1024], dtype)
        t = np.array([1, 0, 0, 1, -inf, 1], dtype)
        same(ops.soft_margin_loss(x, t, "none"), [nan, nan, math.log(2), 0, inf, 1024])

    def test_soft_margin_of_nothing(self, dtype):
        empty = np.empty((2, 0), dtype)
        assert ops.soft_margin_loss(empty, empty, "none").shape == (2, 0)
        same(ops.soft_margin_loss(empty, empty, "sum"), 0)
        same(ops.soft_margin_loss(empty, empty), nan)

    def test_a_mean_is_finite_where_its_sum_and_terms_are_not(self, dtype):
        top = ml_dtypes.finfo(dtype).max
        same(ops.soft_margin_loss(np.full(3, -top, dtype), dtype(1)), top)
        same(ops.soft_margin_loss(np.array([-top, top, top, top], dtype), dtype(4)), top)

    @pytest.mark.parametrize(
        ("row", "softmax", "log_softmax", "logsumexp"),
        [
            ([-inf, 2], [0, 1], [-inf, 0], 2),
            ([-inf, -inf], [nan, nan], [nan, nan], -inf),
            ([-inf], [nan], [nan], -inf),
            ([inf, 0], [nan, nan], [nan, nan], inf),
            ([inf, nan], [nan, nan], [nan, nan], nan),
            ([], [], [], -inf),
            (2.5, 1, 0, 2.5),
        ],
    )
    def test_special_rows(self, dtype, row, softmax, log_softmax, logsumexp):
        x = np.array(row, dtype)
        same(ops.softmax(x, -1), softmax)
        same(ops.log_softmax(x, -1), log_softmax)
        same(ops.logsumexp(x, -1), logsumexp)

    def test_zero_sized_dims(self, dtype):
        x = np.empty((4, 0, 0), dtype)
        for dim in range(3):
            for op in (ops.softmax, ops.log_softmax, ops.logcumsumexp):
                assert op(x, dim).shape == (4, 0, 0)
        assert ops.logsumexp(x, 1).shape == (4, 0)
        same(ops.logsumexp(x, (1, 2), keepdim=True), np.full((4, 1, 1), -inf))

    def test_scan_special_values(self, dtype):
        x = np.array([-inf, 2, inf, -inf, nan, inf], dtype)
        same(ops.logcumsumexp(x, 0), [-inf, 2, inf, inf, nan, nan])
        assert np.signbit(ops.logcumsumexp(dtype(-0.0), 0))


def test_a_dominant_element_keeps_its_tiny_logarithm():
    x = np.float32([0, -20])
    assert ops.logsumexp(x, 0) == np.float32(2.0611537e-9)
    assert ops.log_softmax(x, 0)[0] == np.float32(-2.0611537e-9)


def test_a_half_precision_sum_does_not_overflow():
    assert ops.logsumexp(np.zeros(70_000, np.float16), 0) == np.float16(math.log(70_000))


def test_subnormal_terms_add_up_before_they_are_rounded():
    x = np.append(np.full(1000, -745.0), 0.0)
    expected = math.exp(-745 + math.log(1000))
    assert ops.logsumexp(x, 0) == ops.logcumsumexp(x, 0)[-1] == expected
    assert ops.soft_margin_loss(x[:-1], -1.0, "sum") == expected


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (
            [(-inf, 4), (1.2, 2.1), (inf, 0), (inf, 1), (inf, 3), (nan, 2)],
            [(-inf, 0), (1.2, 2.1), (inf, 0), (inf, pi / 4), (inf, nan), (nan, nan)],
        ),
        ([(inf, 1), (inf, 1)], [(inf, 1), (inf, 1)]),
        ([(inf, -2), (inf, -3), (inf, 1)], [(inf, -2), (inf, -3 * pi / 4), (nan, nan)]),
        ([(inf, inf), (0, 0)], [(inf, nan), (inf, nan)]),
        ([(1, inf), (inf, 0)], [(nan, nan), (nan, nan)]),
        ([(-inf, inf), (-inf, nan)], [(-inf, 0), (nan, nan)]),
    ],
)
def test_complex_infinities(dtype, row, expected, target):
    z, wanted = (np.array([complex(*pair) for pair in pairs], dtype) for pairs in (row, expected))
    part = z.real.dtype
    assert_array_equal(ops.logcumsumexp(z, 0).view(part), wanted.view(part))
    assert_array_equal(ops.logsumexp(z, 0, keepdim=True).view(part), wanted[-1:].view(part))


def test_phases_are_wrapped_and_reduced_exactly():
    assert_allclose(ops.logcumsumexp(np.array([0, 7j]), 0)[1].imag, 3.5 - pi, rtol=1e-15)
    assert_allclose(ops.logcumsumexp(np.array([1e20j, 1j]), 0)[1].real, 0.277, atol=5e-4)
