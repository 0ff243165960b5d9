"""The arguments that lastbit.ops takes because PyTorch's functions do."""

import re

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import lastbit
from lastbit import ops

X = torch.tensor([[1.001, 2.5, -3], [0.25, -1, 5]])


@pytest.mark.parametrize("op", ["softmax", "log_softmax", "sum", "mean", "prod", "cumsum"])
@pytest.mark.parametrize("source", [torch.float16, torch.float32, torch.int64, torch.bool])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_dtype_converts_the_input_first(op, source, dtype):
    x, function = X.to(source), getattr(ops, op)
    got = function(x, 1, dtype=dtype)
    torch.testing.assert_close(got, getattr(torch, op)(x.to(dtype).double(), 1).to(dtype))
    assert torch.equal(got, function(x.to(dtype), 1))
    assert torch.equal(function(x, 1, dtype=dtype, out=torch.empty_like(got)), got)


@pytest.mark.parametrize("convert", [np.asarray, jnp.asarray, np.ndarray.tolist])
def test_dtype_with_other_libraries(convert):
    got = ops.softmax(convert(X.numpy()), 1, "bf16")
    assert type(got) is type(ops.softmax(convert(X.numpy()), 1))
    assert_array_equal(got, ops.softmax(X.numpy().astype(ml_dtypes.bfloat16), 1), strict=True)


@pytest.mark.parametrize("x", [X, X[0, 0], X[:0]])
@pytest.mark.parametrize("dim", [None, (), []])
@pytest.mark.parametrize("keepdim", [False, True])
def test_logsumexp_over_all_dims(x, dim, keepdim):
    expected = torch.logsumexp(x.flatten(), 0).reshape([1] * x.ndim if keepdim else [])
    weights = torch.softmax(x.flatten(), 0).view_as(x)
    for library in (ops, lastbit.torch):
        torch.testing.assert_close(library.logsumexp(x, dim, keepdim), expected)
        torch.testing.assert_close(library.logsumexp(x), expected.squeeze())
    torch.testing.assert_close(ops.logsumexp_backward(torch.tensor(1.0), x, dim, keepdim), weights)
    tangent = ops.logsumexp_jvp(x, x, dim, keepdim)
    torch.testing.assert_close(tangent, (weights * x).sum().view_as(expected))


@pytest.mark.parametrize("op", ["var", "std"])
@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ((True,), {}),
        ((False,), {}),
        ((), {"unbiased": False}),
        ((1, False, True), {}),
        (((0,),), {"unbiased": True, "keepdim": True}),
        ((None,), {"correction": None}),
        ((1,), {"correction": 0}),
    ],
)
def test_unbiased_and_correction(op, arguments, options):
    got, expected = (getattr(each, op)(X, *arguments, **options) for each in (ops, torch))
    torch.testing.assert_close(got, expected)


@pytest.mark.parametrize("threshold", [20, 50.5, float("inf")])
def test_a_threshold_that_only_guards_against_overflow_changes_nothing(threshold):
    x = 10 * X.double()
    assert torch.equal(ops.softplus(x, 2, threshold), ops.softplus(x, 2))


@pytest.mark.filterwarnings("ignore:Explicitly requested dtype")
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ops.sum(X, dtype=torch.int64), TypeError, "sum: dtype is int64, but must be"),
        (lambda: ops.sum(X, dtype="c64"), TypeError, "sum: dtype is complex64, but must be"),
        (lambda: ops.sum(X, dtype="flaot32"), ValueError, "did you mean 'float32'?"),
        (lambda: ops.sum(X + 1j, dtype="f32"), TypeError, "would drop its imaginary parts"),
        (lambda: ops.sum(["1"], dtype="f32"), TypeError, "input has dtype <U1"),
        (lambda: ops.sum(np.ma.array([1.0]), dtype="f32"), TypeError, "input is a masked array"),
        (lambda: ops.sum(jnp.ones(2), dtype="f64"), TypeError, "library does not provide"),
        (lambda: ops.sum(X.clone().requires_grad_(), dtype="f64"), ValueError, "requires a grad"),
        (lambda: ops.var(X, 0, True, correction=1), ValueError, "either unbiased or correction"),
        (lambda: ops.std(X, 0, 2), TypeError, "unbiased is 2"),
        (lambda: ops.softplus(X, threshold=0.2), ValueError, "0.2, but lastbit needs none"),
        (lambda: ops.softplus(X, threshold=float("nan")), ValueError, "threshold is nan"),
        (lambda: ops.softplus(X, threshold="20"), TypeError, "threshold is '20'"),
    ],
)
def test_what_cannot_be_honoured_is_refused(call, error, message):
    with pytest.raises(error, match=re.escape(message)):
        call()
