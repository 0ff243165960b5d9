"""Reductions over dims and over segments, as docs/ops.md has them."""

import ml_dtypes
import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_array_equal

import lastbit
from lastbit import ops


@pytest.mark.parametrize(
    ("op", "identity"), [("sum", 0), ("prod", 1), ("mean", nan), ("var", nan), ("std", nan)]
)
def test_the_identity_over_no_elements(op, identity):
    x = np.empty((2, 0, 3), np.float32)
    assert_array_equal(getattr(ops, op)(x, 1), np.full((2, 3), identity, "f"), strict=True)
    assert_array_equal(getattr(ops, op)(x, keepdim=True), np.full((1, 1, 1), identity))
    assert getattr(ops, op)(x, (0, 2)).shape == (0,)


@pytest.mark.parametrize("op", [ops.amax, ops.amin])
def test_nothing_can_be_chosen_from_an_empty_dim(op):
    with pytest.raises(ValueError, match=r"dim 1 of input of shape \(0, 0\) is empty"):
        op(np.empty((0, 0)), 1)
    assert op(np.empty((0, 3)), 1).shape == (0,)


def test_a_variance_with_no_freedom_left():
    assert np.isnan(ops.var(np.float32([2])))
    assert ops.var(np.float32([2, 3]), correction=5) == inf
    assert ops.var(np.float32([2, 3]), correction=0) == 0.25


def test_the_contract_allows_an_extremum_no_error():
    x, off = np.array([1.0, 1.5]), np.nextafter(1.5, 2)
    assert not lastbit.grade("amax", off, x, contract=True).passed
    assert lastbit.grade("amax", off, x, ulps=1).passed


@pytest.mark.parametrize(
    ("reduce", "dtype", "data", "expected"),
    [
        ("sum", np.float16, [1] * 5000, 5000),
        ("sum", ml_dtypes.bfloat16, [1] * 5000, 5000),
        ("mean", np.float32, [3e38, 3e38], 3e38),
        ("mean", np.float64, [1.5e308, 1.5e308], 1.5e308),
        ("prod", np.float32, [2.0**100, 2.0**100, 2.0**-100, 2.0**-100], 1),
        ("prod", np.float32, [1e30, 1e30, 1e-30, 1e-30], 1),
        ("prod", np.float64, [2.0**1000] * 9 + [2.0**-1000] * 9, 1),
    ],
)
def test_nothing_stalls_or_overflows_on_the_way(reduce, dtype, data, expected, target):
    x = np.array(data, dtype)
    assert ops.segment_reduce(x, reduce, lengths=[len(data)])[0] == dtype(expected)
    assert getattr(ops, reduce)(x) == dtype(expected)


@pytest.mark.parametrize(
    ("reduce", "plain", "with_initial"),
    [
        ("sum", [5, 0, nan], [9, 4, nan]),
        ("mean", [2.5, nan, nan], [4.5, 4, nan]),
        ("amin", [2, inf, nan], [2, 4, nan]),
        ("amax", [3, -inf, nan], [4, 4, nan]),
        ("prod", [6, 1, nan], [24, 4, nan]),
    ],
)
def test_empty_segments_and_initial(reduce, plain, with_initial, target):
    x = np.array([2, 3, 1, nan])
    for boundaries in ({"lengths": np.int32([2, 0, 2])}, {"offsets": [0, 2, 2, 4]}):
        assert_array_equal(ops.segment_reduce(x, reduce, **boundaries), plain)
        assert_array_equal(ops.segment_reduce(x, reduce, **boundaries, initial=4), with_initial)


def test_each_batch_row_has_its_own_segments():
    x = np.arange(12.0).reshape(2, 3, 2)
    got = ops.segment_reduce(x, "sum", lengths=[[1, 2], [3, 0]], axis=1)
    assert_array_equal(got, [[[0, 1], [6, 8]], [[24, 27], [0, 0]]])
    assert ops.segment_reduce(np.empty((0, 3)), "max", lengths=[]).shape == (0, 3)


@pytest.mark.parametrize(
    ("options", "error", "reason"),
    [
        ({}, ValueError, "either lengths or offsets"),
        ({"lengths": [3], "offsets": [0, 3]}, ValueError, "not both"),
        ({"lengths": [1.0, 2.0]}, TypeError, "int32 or int64"),
        ({"lengths": np.int16([3])}, TypeError, "int32 or int64"),
        ({"lengths": [3], "axis": 1}, ValueError, "axis is 1, but must be 0"),
        ({"lengths": [[3]], "axis": 1}, ValueError, "no more than data"),
        ({"lengths": [4, -1]}, ValueError, "sum to more than 3"),
        ({"lengths": [-1, 4]}, ValueError, "none may be negative"),
        ({"lengths": [2]}, ValueError, "lengths sum to 2"),
        ({"lengths": [2**62] * 4 + [3], "unsafe": True}, ValueError, "sum to more than 3"),
        ({"offsets": []}, ValueError, "offsets are empty"),
        ({"offsets": [2, 1]}, ValueError, "decrease, from 2 to 1"),
        ({"offsets": [0, 4]}, ValueError, "from 0 to 3"),
        ({"offsets": [-1, 3]}, ValueError, "from 0 to 3"),
        ({"lengths": [3], "initial": 1e40}, ValueError, "overflows float32"),
        ({"lengths": [3], "reduce": "median"}, ValueError, "median"),
    ],
)
def test_bad_segments_are_refused_before_anything_is_written(options, error, reason):
    x, options = np.ones(3, np.float32), {"reduce": "sum"} | options
    out = np.full(3, 7, np.float32)
    with pytest.raises(error, match=reason):
        ops.segment_reduce(x, **options)
    with pytest.raises(error, match=reason):
        ops.segment_reduce_backward(np.float32(1), x, **options, out=out)
    assert_array_equal(out, 7)


def test_indices_are_refused():
    with pytest.raises(ValueError, match="give lengths or offsets"):
        ops.segment_reduce(np.ones(3), "sum", indices=np.zeros(3, int))
