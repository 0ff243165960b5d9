"""The derivatives in docs/ops.md, above all where PyTorch's are wrong."""

import math

import ml_dtypes
import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import lastbit
from lastbit import ops

REAL = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]


def check(op, expected, *inputs, dtype=np.float32, **options):
    """The kernel gives exactly this, and the oracle agrees."""
    arrays = [np.array(each, dtype) for each in inputs]
    got, wanted = getattr(ops, op)(*arrays, **options), np.array(expected, dtype)
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    assert_array_equal(got.astype(complex), wanted.astype(complex))
    graded = lastbit.grade(op, wanted, *arrays, **options, contract=True)
    assert graded.passed, graded.explanation


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize(
    ("x", "t", "gradient"),
    [
        (nan, 1, nan),
        (inf, 0, nan),
        (3, 0, -0.0),
        (inf, 1, -0.0),
        (2, inf, -0.0),
        (-inf, 3, -3),
        (2, -inf, inf),
        (-1024, 1, -1),
        (-22, 4, -4),
    ],
)
def test_soft_margin_loss(x, t, gradient, dtype, target):
    check("soft_margin_loss_backward", gradient, 1, x, t, dtype=dtype, reduction="none")


def test_the_loss_at_a_large_margin_is_the_margin():
    check("soft_margin_loss", 88, -22, 4)
    check("soft_margin_loss", 12, -12, 1, dtype=np.float16)
    check("soft_margin_loss", 710, -710, 1, dtype=np.float64)


def test_a_mean_loss_shares_its_gradient():
    check("soft_margin_loss_backward", [[-0.5, 0.5]] * 2, 4, [[0, 0]] * 2, [1, -1])
    check("soft_margin_loss_backward", [], 1, [], [])


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
class TestSumsOfExponentials:
    def test_logsumexp_s_weights_sum_to_one(self, dtype, target):
        check("logsumexp_backward", [0.5, 0.5], 1, [1e8, 1e8], dtype=dtype, dim=0)

    def test_logsumexp_s_tangent_over_nothing_is_zero(self, dtype):
        check("logsumexp_jvp", [0, 0], [[], []], [[], []], dtype=dtype, dim=1)

    def test_a_masked_start_gets_no_gradient(self, dtype, target):
        got = ops.logcumsumexp_backward(*np.array([[0, 1, 1], [-inf, 0, 1]], dtype), 0)
        assert got[0] == 0
        assert_allclose(got[1:], [1 + 1 / (1 + math.e), math.e / (1 + math.e)], rtol=1e-7)

    def test_a_large_input_keeps_its_gradient(self, dtype, target):
        check("logcumsumexp_backward", [3], [3], [1e8], dtype=dtype, dim=0)

    def test_a_nan_gradient_reaches_every_earlier_element(self, dtype, target):
        assert np.isnan(ops.logcumsumexp_backward(*np.array([[1, nan], [0, 1]], dtype), 0)).all()

    @pytest.mark.parametrize("x", [[0, 40], [100, 100]])
    def test_each_prefix_s_weights_sum_to_one(self, x, dtype, target):
        check("logcumsumexp_jvp", [1, 1], x, [1, 1], dtype=dtype, dim=0)

    def test_a_zero_gradient_skips_a_nan_prefix(self, dtype):
        check("logcumsumexp_backward", [2, 0], [2, 0], [1, nan], dtype=dtype, dim=0)


@pytest.mark.parametrize("forward", ["softmax", "log_softmax", "logcumsumexp"])
@pytest.mark.parametrize("mode", ["backward", "jvp"])
@pytest.mark.parametrize("dim", [0, 1])
def test_empty_inputs_have_empty_derivatives(forward, mode, dim):
    check(f"{forward}_{mode}", [[], []], [[], []], [[], []], dim=dim)


def test_a_dominant_element_keeps_its_tiny_gradient(target):
    tiny = 2.0611537e-9
    check("softmax_backward", [tiny, -tiny], [1, 0], [0, -20], dim=0)
    check("log_softmax_backward", [tiny, -tiny], [1, 0], [0, -20], dim=0)
    check("log_softmax_jvp", [tiny, -1], [0, -20], [1, 0], dim=0)


def test_only_backward_conjugates_the_weights():
    z, one = np.array([0, 1j]), np.array([0, 1 + 0j])
    weight = np.exp(1j) / (1 + np.exp(1j))
    assert_allclose(ops.logsumexp_jvp(z, one, 0), weight, rtol=1e-15)
    assert_allclose(ops.logsumexp_backward(2j, z, 0)[1], 2j * weight.conjugate(), rtol=1e-15)
    assert_allclose(ops.logcumsumexp_backward(one, z, 0)[1], weight.conjugate(), rtol=1e-15)


def test_a_gradient_must_fit_the_forward_result():
    with pytest.raises(ValueError, match=r"grad_output of shape \(2, 3\).*forward result.*\(2,\)"):
        ops.logsumexp_backward(np.ones((2, 3)), np.ones((2, 3)), 1)


@pytest.mark.parametrize(
    ("reduce", "data", "g", "initial", "expected"),
    [
        ("max", [4, 4, 1], -1, None, [-0.5, -0.5, 0]),
        ("min", [4, nan, nan], 3, None, [0, 1.5, 1.5]),
        ("max", [4, 1], 1, 4, [1, 0]),
        ("max", [4, 1], 1, 5, [0, 0]),
        ("max", [-inf, -inf], 1, None, [0.5, 0.5]),
        ("mean", [4, 1], 3, 7, [1.5, 1.5]),
        ("prod", [1e-30, 1e-30], 1, None, [1e-30, 1e-30]),
        ("prod", [1e30, 1e30], 1, None, [1e30, 1e30]),
        ("prod", [inf, 2], 1, None, [2, inf]),
        ("prod", [2, 0, 3], 1, 5, [0, 30, 0]),
        ("prod", [0, 0, 3], 1, None, [0, 0, 0]),
    ],
)
def test_one_segment(reduce, data, g, initial, expected, target):
    options = {"reduce": reduce, "lengths": [len(data)], "initial": initial}
    check("segment_reduce_backward", expected, [g], data, **options)


def test_elements_outside_every_segment_get_no_gradient(target):
    options = {"reduce": "sum", "offsets": [1, 2, 2, 3]}
    check("segment_reduce_backward", [0, 5, 7, 0], [5, nan, 7], [1, 2, 3, 4], **options)
