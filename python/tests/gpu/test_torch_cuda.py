"""lastbit.ops on a real GPU. ci/gpu runs these, and without a GPU they fail."""

import pytest
import torch

import lastbit
from lastbit import _core, ops


class Foreign:
    """A CUDA array that offers nothing but DLPack."""

    def __init__(self, tensor):
        self.__dlpack__ = tensor.__dlpack__
        self.__dlpack_device__ = tensor.__dlpack_device__


def slowly(values):
    """The same values, which the current stream will take a while to produce."""
    late = torch.zeros_like(values)
    torch.cuda._sleep(200_000_000)
    return late.copy_(values)


@pytest.mark.parametrize("dtype", _core.dtypes())
def test_strided_views_meet_the_contract(dtype):
    x = torch.randn(40, 203, dtype=getattr(torch, dtype), device="cuda")[:, 1::2].T
    y = ops.logcumsumexp(x, 0)
    assert (y.device, y.dtype) == (x.device, x.dtype)
    assert lastbit.grade("logcumsumexp", y, x, 0, contract=True).passed


def test_work_follows_the_current_stream_without_a_copy_or_a_wait():
    x = torch.randn(64, 1000, device="cuda")
    expected = ops.softmax(x, 1)
    out = torch.empty_like(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        assert ops.softmax(slowly(x), 1, out=out) is out
        assert not stream.query()
        assert torch.equal(out, expected)


def test_another_librarys_streams_are_ordered_through_dlpack():
    x = torch.randn(64, 1000, device="cuda")
    expected = ops.softmax(x, 1)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        result = torch.from_dlpack(ops.softmax(Foreign(slowly(x)), 1))
        assert torch.equal(result, expected)
