"""A call that takes the plan of an earlier one is still checked, and reads its own arguments."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from torch.overrides import TorchFunctionMode

from lastbit import _core, ops
from lastbit._kernels import calls


@pytest.fixture(params=["numpy", "torch", "torch_without_exchange_api"])
def convert(request, monkeypatch):
    if request.param == "torch_without_exchange_api":
        library = _core.TorchTensors(torch, None)
        monkeypatch.setattr(calls, "direct_calls", lambda kind: library)
    return np.asarray if request.param == "numpy" else torch.from_numpy


def planned_anew(op, *arrays, **options):
    return np.from_dlpack(
        (result := calls.make_call(op, arrays, **options).run(None)).share(result)
    )


def normal(seed, shape=(4, 4)):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def test_calls_that_differ_in_one_respect_have_their_own_results(convert):
    for seed in range(3):
        x, g = normal(seed), normal(seed + 9)
        for op, arrays, options in [
            *(("softmax", [each], {"dim": 0}) for each in (x, x.T, x[1:], x.astype("f8"))),
            ("softmax", [x], {"dim": 1}),
            ("log_softmax", [x], {"dim": 1}),
            *(("softmax_backward", [each, x], {"dim": 1}) for each in (g, g[0], g.astype("f2"))),
            ("softmax_jvp", [x, g], {"dim": 1}),
            *(("sum", [x], {"dim": dim}) for dim in (0, [1], (0, 1), ())),
            ("sum", [x], {"dim": 0, "keepdim": True}),
            *(("var", [x], {"dim": 0, "correction": each}) for each in (0, 1)),
            *(("softplus", [x], {"beta": each}) for each in (1, 2.5)),
            *(
                ("soft_margin_loss_backward", [g[0, :1].reshape(()), x, g], {"reduction": each})
                for each in ("none", "sum", "mean")
            ),
        ]:
            got = getattr(ops, op)(*map(convert, arrays), **options)
            assert_array_equal(np.asarray(got), planned_anew(op, *arrays, **options), strict=True)


def test_each_call_writes_to_its_own_out(convert):
    x = normal(0)
    outs = [np.zeros((4, 4), "f4", order) for order in "CCFFC"]
    for scale, out in enumerate(outs):
        ops.cumsum(convert(scale * x), 1, out=convert(out))
    for scale, out in enumerate(outs):
        assert_array_equal(out, planned_anew("cumsum", scale * x, dim=1))


def test_overlap_is_checked_on_every_call(convert):
    memory = convert(normal(0, 16))
    for _ in range(2):
        expected = planned_anew("softmax", memory[:8], dim=0)
        assert_array_equal(ops.softmax(memory[:8], 0, out=memory[8:]), expected)
        with pytest.raises(ValueError, match="out partly overlaps input"):
            ops.softmax(memory[:8], 0, out=memory[7:15])
        assert_array_equal(ops.softmax(memory[:8], 0, out=memory[:8]), expected)


def test_lengths_are_read_on_every_call(convert):
    data, lengths = convert(np.float32([1, 2, 4])), convert(np.int64([1, 2]))
    assert ops.segment_reduce(data, "sum", lengths=lengths).tolist() == [1, 6]
    lengths[0], lengths[1] = 2, 1
    assert ops.segment_reduce(data, "sum", lengths=lengths).tolist() == [3, 4]
    lengths[1] = 2
    with pytest.raises(ValueError, match="lengths sum to more than 3"):
        ops.segment_reduce(data, "sum", lengths=lengths)


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_boundaries_may_have_any_strides(convert, dtype):
    data = np.arange(12, dtype="f4").reshape(2, 2, 3)
    lengths = np.array([[[1, 2], [3, 0]], [[0, 3], [2, 1]]], dtype)
    offsets = np.pad(lengths.cumsum(-1, dtype), ((0, 0), (0, 0), (1, 0)))
    for name, boundaries in (("lengths", lengths), ("offsets", offsets)):
        given = {name: convert(np.asfortranarray(boundaries))}
        sums = ops.segment_reduce(convert(data), "sum", axis=2, **given)
        assert sums.tolist() == [[[0, 3], [12, 0]], [[0, 21], [19, 11]]]


def test_threads_with_more_kinds_of_call_than_are_remembered(convert):
    def is_right(seed):
        rows = [normal(seed, size) for size in (*range(1, 50), 3000) for _ in range(3)]
        return all(
            np.array_equal(ops.softmax(convert(x), 0), planned_anew("softmax", x, dim=0))
            for x in rows
        )

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(16)))


def test_a_mode_may_call_lastbit_and_change_the_allocation():
    class Meddler(TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), keywords=None):
            if function is not torch.empty_like:
                return function(*arguments, **keywords or {})
            ops.softmax(torch.zeros(4, 4), 1)
            return torch.empty(4, 4).T

    for seed in range(2):
        x = torch.from_numpy(normal(seed))
        with Meddler():
            meddled = ops.softmax(x, 1)
        for got in (meddled, ops.softmax(x, 1), ops.softmax(x, 1)):
            assert_array_equal(got, planned_anew("softmax", x, dim=1))
