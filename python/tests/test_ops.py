"""lastbit.ops as an interface: the arrays that it takes and gives, and those that it refuses."""

import inspect
import re

import ml_dtypes
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal

import lastbit
from lastbit import _core, ops

X = np.float32([[1, 2, 3], [0, -1, 5]])
ROW_OPS = ["softmax", "log_softmax", "logsumexp", "logcumsumexp"]


class Foreign:
    """An array that offers nothing but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class WithNamespace(Foreign):
    def __array_namespace__(self):
        return type(self)

    @classmethod
    def from_dlpack(cls, source):
        return cls(np.from_dlpack(source))


def test_every_kernel_has_a_function_with_its_signature():
    for signature in _core.signatures():
        assert signature.name in ops.__all__
        parameters = list(inspect.signature(getattr(ops, signature.name)).parameters)
        # These are PyTorch's, and never reach a kernel.
        taken = [p for p in parameters if p not in ("indices", "dtype", "unbiased", "threshold")]
        # As in PyTorch, keepdim goes by position in var and std, and correction by name.
        is_spread = signature.name in ("var", "std")
        options = ["dim", "keepdim", "correction"] if is_spread else signature.options
        assert sorted(options) == sorted(signature.options)
        assert taken == [*signature.inputs, *options, "out"]


@pytest.mark.parametrize("dtype", _core.dtypes())
def test_numpy_and_torch_get_their_own_kind_and_dtype_back(dtype):
    from_numpy = ops.logcumsumexp(X.astype(dtype), 1)
    from_torch = ops.logcumsumexp(torch.from_numpy(X).to(getattr(torch, dtype)), 1)
    assert type(from_numpy) is np.ndarray
    assert from_numpy.dtype == np.dtype(dtype)
    assert from_torch.dtype == getattr(torch, dtype)
    assert from_torch.view(torch.uint8).numpy().tobytes() == from_numpy.tobytes()


def test_other_dlpack_arrays():
    expected = ops.softmax(X, 1)
    assert_array_equal(ops.softmax(Foreign(X), 1), expected)
    result = ops.softmax(WithNamespace(X), 1)
    assert type(result) is WithNamespace
    assert_array_equal(result.array, expected)
    wide = ops.softmax(Foreign(X), 1, dtype="float64")
    assert_array_equal(wide, ops.softmax(X.astype("f8"), 1), strict=True)
    assert ops.logsumexp(Foreign(X)) == ops.logsumexp(X, (0, 1))


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def record_field(array):
    records = np.zeros(array.shape, [("tag", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


@pytest.mark.parametrize(
    "rearrange",
    [
        np.asfortranarray,
        lambda x: x.astype(">f4"),
        lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: np.broadcast_to(x, x.shape),
        unaligned,
        record_field,
    ],
)
def test_any_arrangement_in_memory(rearrange):
    assert_array_equal(ops.log_softmax(rearrange(X), 1), ops.log_softmax(X, 1), strict=True)


def test_lists_scalars_and_mixed_float_dtypes():
    expected = ops.soft_margin_loss(X, np.float32([1, 1, 1]), "none")
    for target in (1.0, [1.0, 1.0, 1.0], ml_dtypes.bfloat16(1), torch.ones(2, 1)):
        assert_array_equal(ops.soft_margin_loss(X, target, "none"), expected, strict=True)


def test_lazy_conjugates_and_negations_are_read_as_their_values():
    z = torch.tensor([1 + 2j, 3 - 1j])
    assert torch.equal(ops.logsumexp(z.conj(), 0), ops.logsumexp(z, 0).conj())
    assert torch.equal(ops.softmax(z.conj().imag, 0), ops.softmax(-z.imag, 0))


def test_out_is_filled_in_place_and_returned():
    memory = np.zeros((2, 6), np.float32)
    memory[:, ::2] = X
    out = memory[:, 1::2]
    assert ops.softmax(memory[:, ::2], 0, out=out) is out
    assert_array_equal(out, ops.softmax(X, 0))
    assert_array_equal(memory[:, ::2], X)


def test_autograd_notices_an_overwritten_tensor():
    saved = torch.ones(3)
    loss = (torch.ones(3, requires_grad=True) * saved).sum()
    ops.softmax(saved, 0, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_gradient_is_never_dropped_silently():
    x = torch.zeros(2, requires_grad=True)
    with pytest.raises(ValueError, match="input requires a gradient"):
        ops.softmax(x, 0)
    with torch.no_grad():
        assert ops.softmax(x, 0).tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ops.softmax(np.arange(3), 0), TypeError, "input has dtype int64"),
        (lambda: ops.softmax(np.uint16([1]), 0), TypeError, "input has dtype uint16"),
        (lambda: ops.softmax(torch.arange(3), 0), TypeError, "input has dtype int64"),
        (lambda: ops.softmax(np.longdouble([1]), 0), TypeError, "input has dtype float128"),
        (lambda: ops.softmax("text", 0), TypeError, "input has dtype <U4"),
        (lambda: ops.softmax(None, 0), TypeError, "input has dtype object"),
        (lambda: ops.softmax(np.ma.array(X), 0), TypeError, "input is a masked array"),
        (lambda: ops.softmax(torch.eye(2).to_sparse(), 0), TypeError, "must be a dense array"),
        (lambda: ops.softmax(torch.ones(1).to("meta"), 0), ValueError, "on device meta"),
        (lambda: ops.softmax(X + 0j, 0), TypeError, "complex64, but must be real"),
        (lambda: ops.softmax(X, 2), IndexError, "dim 2 is out of range for input of shape (2, 3)"),
        (lambda: ops.softmax(X, 1.0), TypeError, "dim is 1.0"),
        (lambda: ops.softmax(X, None), TypeError, "dim is None"),
        (lambda: ops.softmax(X, True), TypeError, "dim is True"),
        (lambda: ops.softmax(X, 2**70), ValueError, "does not fit 64 bits"),
        (lambda: ops.softmax(X, (0, 1)), ValueError, "dim must be one integer, not (0, 1)"),
        (lambda: ops.logsumexp(X, 0, "no"), TypeError, "keepdim is 'no'"),
        (lambda: ops.soft_margin_loss(X, np.int8([1])), TypeError, "target has dtype int8"),
        (lambda: ops.soft_margin_loss(X[0], X), ValueError, "target of shape (2, 3) does not"),
        (lambda: ops.soft_margin_loss(X, X, "avg"), ValueError, "unknown reduction 'avg'"),
        (lambda: ops.soft_margin_loss(X, X, None), TypeError, "reduction is None"),
        (lambda: ops.softmax(X, 0, out=[0.0]), TypeError, "out is a list"),
        (lambda: ops.softmax(X, 0, out=X.T.copy()), ValueError, "out has shape (3, 2)"),
        (lambda: ops.softmax(X, 0, out=X.astype("f8")), TypeError, "out has dtype float64"),
        (lambda: ops.softmax(X, 0, out=X.astype(">f4")), ValueError, "native byte order"),
        (lambda: ops.softmax(X, 0, out=unaligned(X)), ValueError, "out is read-only"),
        (lambda: ops.softmax(X, 0, out=X[::-1]), ValueError, "out partly overlaps input"),
        (lambda: lastbit.set_num_threads(0), ValueError, "thread count is 0"),
        (lambda: lastbit.set_num_threads("2"), TypeError, "count is '2'"),
        (lambda: lastbit.set_target("avx"), ValueError, "did you mean 'avx2'?"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=re.escape(message)):
        call()


@given(
    st.sampled_from(ROW_OPS),
    hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5),
    st.data(),
)
def test_shapes_and_values_agree_with_pytorch(op, shape, data):
    order = data.draw(st.permutations(range(len(shape))))
    x = torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(1))
    x = x.permute(order)
    dim = data.draw(st.integers(-max(x.ndim, 1), max(x.ndim, 1) - 1))
    torch.testing.assert_close(getattr(ops, op)(x, dim), getattr(torch, op)(x, dim))


@given(
    st.sampled_from(ROW_OPS),
    hnp.arrays(
        st.sampled_from(["f2", "f4", "f8"]),
        hnp.array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=12),
    ),
    st.integers(0, 1),
)
def test_arbitrary_values_meet_the_contract(op, x, dim):
    graded = lastbit.grade(op, getattr(ops, op)(x, dim), x, dim, contract=True)
    assert graded.passed, graded


@given(st.sampled_from(ROW_OPS[2:]), hnp.arrays(st.sampled_from(["c8", "c16"]), st.integers(0, 6)))
def test_arbitrary_complex_values_meet_the_contract(op, z):
    graded = lastbit.grade(op, getattr(ops, op)(z, 0), z, 0, contract=True)
    assert graded.passed, graded
