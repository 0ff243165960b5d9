"""The calls that are timed must compute the same thing on both sides, and nothing more."""

import gc

import numpy as np
import pytest
import torch

from lastbit import _core, ops
from lastbit._names import SIGNATURES, Profile, is_function
from lastbit._subjects.adapter import options_of
from lastbit._subjects.libraries import LIBRARIES, LibraryAdapter
from lastbit._subjects.onnx_timing import OnnxAdapter
from lastbit._subjects.stopwatch import Benchmark, Stopwatch, arguments_of
from lastbit._timing import peers

TINY = [each for each in peers.benchmarks(Profile.NIGHTLY) if each.size == "tiny"]
ALONG_ROWS = ("sum", "mean", "prod", "amax", "amin", "cumsum", "logsumexp")
SOFTMAXES = ("softmax", "log_softmax")
DERIVATIVES = ("softmax_backward", "log_softmax_backward")
FILLING = {
    "torch": (*ALONG_ROWS, *SOFTMAXES, *DERIVATIVES, "var", "std", "logcumsumexp", "log1p"),
    "numpy": (*ALONG_ROWS, "var", "std", "logcumsumexp", "log1p", "logaddexp"),
    "scipy": ("log1p", "logsigmoid"),
    "onnxruntime": (*ALONG_ROWS, *SOFTMAXES, "softplus"),
}


@pytest.fixture
def adapter_of(monkeypatch):
    """An adapter is meant for a process of its own, and changes these."""
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    threads = _core.get_num_threads(), torch.get_num_threads()
    with np.errstate():
        yield (
            lambda name: OnnxAdapter() if name == "onnxruntime" else LibraryAdapter(LIBRARIES[name])
        )
    _core.set_num_threads(threads[0])
    torch.set_num_threads(threads[1])


def small(op, size="cache", threads=1):
    flat = "between_0_and_1" if is_function(op) else "normal"
    workload = "rows_of_8" if "dim" in SIGNATURES[op].options else flat
    return Benchmark(op, workload, "float32", size, 64, threads=threads)


def our_result(op, arrays, attributes):
    inputs = [arrays[name] for name in SIGNATURES[op].inputs]
    return getattr(ops, op)(*inputs, **options_of(op, arrays, attributes))


def assert_close(theirs, ours):
    np.testing.assert_allclose(theirs, ours, rtol=1e-4, atol=1e-6, strict=True)


@pytest.mark.parametrize("may_fill", [False, True])
@pytest.mark.parametrize("call", TINY, ids=lambda each: f"{each.op}-{each.workload}")
def test_pytorchs_timed_call_gives_our_result(adapter_of, call, may_fill):
    arrays, attributes, out = arguments_of(call)
    timed = adapter_of("torch").repeatable(call.op, arrays, attributes, out, may_fill)
    assert_close(timed().numpy(), our_result(call.op, arrays, attributes))


@pytest.mark.parametrize(("library", "op"), [(k, op) for k, some in FILLING.items() for op in some])
def test_a_library_that_can_fills_the_given_output(adapter_of, library, op):
    arrays, attributes, out = arguments_of(small(op))
    ours = our_result(op, arrays, attributes)
    timed = adapter_of(library).repeatable(op, arrays, attributes, out, True)
    del arrays
    gc.collect()
    for _ in range(2):
        out[...] = np.nan
        timed()
        assert_close(out, ours)
    assert out.ctypes.data % 64 == 0


def test_onnx_runtime_allocates_where_the_others_do(adapter_of):
    arrays, attributes, out = arguments_of(small("softmax"))
    out[...] = 7
    (theirs,) = adapter_of("onnxruntime").repeatable("softmax", arrays, attributes, out, False)()
    assert_close(theirs, our_result("softmax", arrays, attributes))
    assert (out == 7).all()


@pytest.mark.parametrize(("size", "threads"), [("cache", 1), ("cache", 2), ("tiny", 1)])
def test_onnx_runtimes_session_is_built_beforehand_with_our_threads(
    adapter_of, monkeypatch, size, threads
):
    stopwatch = Stopwatch({"onnxruntime": adapter_of("onnxruntime")})
    import onnxruntime

    built, build = [], onnxruntime.InferenceSession

    def noting(model, options, providers):
        built.append(options.intra_op_num_threads)
        return build(model, options, providers)

    monkeypatch.setattr(onnxruntime, "InferenceSession", noting)
    stopwatch.prepare("onnxruntime", list(small("softmax", size, threads)), "numpy")
    assert built == [threads]
    stopwatch.sample(1e-4)
    assert built == [threads]


@pytest.mark.parametrize("may_fill", [False, True])
@pytest.mark.parametrize("op", DERIVATIVES)
def test_pytorchs_backward_reads_the_saved_output(adapter_of, op, may_fill):
    arrays, attributes, out = arguments_of(small(op))
    ours = our_result(op, arrays, attributes)
    timed = adapter_of("torch").repeatable(op, arrays, attributes, out, may_fill)
    arrays["input"][...] = np.nan
    assert_close(timed().numpy(), ours)


def test_the_quick_profile_has_the_derivatives_and_the_cheap_ops():
    named = [*DERIVATIVES, "log1p", "cumsum", "prod"]
    assert [each.op for each in peers.plan(Profile.QUICK, named, ["f32"])] == [
        *DERIVATIVES,
        *("cumsum", "prod", "log1p"),
    ]
