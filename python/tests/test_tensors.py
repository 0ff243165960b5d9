"""The examples of docs/tensors.md. test_against_torch.py compares the rest with PyTorch."""

import ml_dtypes
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import lastbit
from lastbit import ops


def test_a_size_of_zero_counts_as_one_in_strides():
    assert ops.zeros((2, 0, 3), dtype="uint8").strides == (3, 3, 1)


@pytest.mark.parametrize(
    ("value", "dtype"), [(True, "bool"), (2**60 + 1, "int64"), (0.5, "float32"), (1j, "complex64")]
)
def test_a_value_s_kind_chooses_the_dtype_and_comes_back(value, dtype):
    made = ops.full((1, 1), value)
    assert made.dtype == dtype
    assert repr(ops.item(made)) == repr(value)


def test_dtypes_go_by_any_name():
    for dtype in ("bf16", torch.bfloat16, ml_dtypes.bfloat16):
        assert ops.linspace(0, 1, 3, dtype=dtype).dtype == ml_dtypes.bfloat16


def test_views_share_memory_and_keep_it_read_only():
    x = np.arange(6.0).reshape(1, 6)
    ops.squeeze(ops.slice(ops.narrow(x, 1, -4, 4), 1, step=2))[:] = -1
    assert_array_equal(x, [[0, 1, -1, 3, -1, 5]])
    x.flags.writeable = False
    assert not ops.squeeze(x).flags.writeable


def test_mixed_dtypes_are_refused():
    with pytest.raises(TypeError, match="int64"):
        ops.equal(np.float32([16777216]), np.int64([16777217]))
    with pytest.raises(TypeError, match="float64"):
        ops.cat([np.float32([1]), np.float64([1])])


def test_a_gradient_is_never_dropped_silently():
    with pytest.raises(ValueError, match=r"tensors\[1\] requires a gradient"):
        ops.cat([torch.ones(1), torch.ones(1, requires_grad=True)])


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (np.float32([1e-4]), "tensor([1.0000e-04])"),
        (np.float64([1e-4]), "tensor([0.0001], dtype=float64)"),
        (np.float32([0.01, 10]), "tensor([1.0000e-02, 1.0000e+01])"),
        (np.float64([0.01, 10]), "tensor([ 0.0100, 10.0000], dtype=float64)"),
        (np.float32([12, np.nan, -np.inf]), "tensor([12., nan, -inf])"),
        (np.empty((0, 3), np.float32), "tensor([], size=(0, 3))"),
        (np.empty(0, np.int64), "tensor([], dtype=int64)"),
        (np.array(True), "tensor(True)"),
    ],
)
def test_printing(array, text):
    assert ops.format_tensor(array) == text


def test_printing_a_huge_tensor_reads_only_what_it_shows():
    huge = np.broadcast_to(np.float32(2), (10**9, 10**9))
    assert ops.format_tensor(huge).count("2.") == 36


def test_a_failure_shows_the_tensors():
    x = np.arange(2000, dtype=np.float32)
    with pytest.raises(AssertionError) as failure:
        lastbit.testing.assert_accurate("cumsum", x, x, 0)
    assert f"input:\n{ops.format_tensor(x)}\noutput:\n" in str(failure.value)
