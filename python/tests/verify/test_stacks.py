"""Kernels in Triton, torch.compile, JAX and NumPy, against the real libraries."""

import json
import runpy
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

from lastbit import verify
from lastbit._verify import kernel as kernel_module

EXAMPLES = Path(__file__).parents[3] / "examples"
TRITON = """
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

import lastbit


@triton.jit
def rows(x, out, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + places)
    tl.store(out + places, {formula})


@lastbit.subject(reference=lambda v: {reference}, inputs=(torch.randn({shape}),), {options},
                 layouts="contiguous")
def kernel(x):
    out = torch.empty_like(x, dtype={out})
    rows[(x.shape[0],)](x, out, x.shape[1])
    return out
"""


def verdicts_of(done):
    (file,) = json.loads(done.stdout)["files"]
    return {(each["name"], each["dtype"]): each["verdict"] for each in file["kernels"]}


@pytest.mark.parametrize(
    "dtype",
    ["float32", *(pytest.param(d, marks=pytest.mark.slow) for d in ("float16", "bfloat16"))],
)
def test_the_triton_examples_pass(execute, dtype):
    done = execute("verify", EXAMPLES / "triton/kernels.py", "--dtype", dtype, "--json")
    assert verdicts_of(done) == {
        (name, dtype): "passed" for name in ("softmax", "rms_norm", "matmul")
    }


def test_their_faulty_twins_are_caught(execute):
    shutil.copy(EXAMPLES / "triton/kernels.py", ".")
    subprocess.run(["git", "apply", EXAMPLES / "triton/faults.patch"], check=True)
    done = execute("verify", "kernels.py", "--dtype", "float32", "--json")
    assert list(verdicts_of(done).values()) == ["failed"] * 3
    assert "in its gradient of x" in done.stdout


def triton_kernel(formula, reference, options="fixed=()", out=None, shape=(1, 256), **keywords):
    fields = {"formula": formula, "reference": reference, "options": options, "out": out}
    Path("kernels.py").write_text(TRITON.format(shape=shape, **fields))
    return verify("kernels.py", **keywords)


@pytest.mark.parametrize(
    ("formula", "reference", "options", "out", "verdict"),
    [
        ("tl.abs(v) - v * v", "v.abs() - v * v", "dtypes='bf16'", None, "passed"),
        (
            "v.to(tl.float8e4nv)",
            "v.to(torch.float8_e4m3fn)",
            "fixed=()",
            "torch.float8_e4m3fn",
            "passed",
        ),
        ("v.to(tl.float32) * 3", "v.float() * 3", "dtypes='e5m2'", "torch.float32", "passed"),
        ("v.to(tl.bfloat16, 'rtz')", "v.bfloat16()", "fixed=()", "torch.bfloat16", "failed"),
        ("libdevice.tanh(v)", "v.tanh()", "fixed=()", None, "undecided"),
    ],
)
def test_the_interpreter_rounds_as_a_gpu_does(formula, reference, options, out, verdict):
    found = triton_kernel(formula, reference, options, out)
    assert found.verdict == verdict, found.explanation


@pytest.mark.slow
def test_an_example_too_slow_to_interpret_is_cut():
    found = triton_kernel("v * 3", "v * 3", shape=(40_000, 2), seconds=6)
    assert found.passed, found.explanation
    assert "the example's size, for want of time" in found.explanation


@pytest.mark.parametrize("is_sized", [False, True])
def test_a_slow_kernel_gets_smaller_inputs_and_says_so(monkeypatch, is_sized):
    clock, seen = SimpleNamespace(now=0), []
    monkeypatch.setattr(kernel_module, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def kernel(x):
        clock.now += x.numel() / 400
        seen.append(x.numel())
        return x.softmax(-1)

    def inputs(rows=128, n=32):
        return (torch.randn(rows, n),)

    found = verify(kernel, lambda x: x.softmax(-1), inputs if is_sized else inputs())
    assert found.passed
    assert seen[0] == 4096
    assert np.median(seen) < 1000
    assert "variations at the example's size" in found.explanation


def test_a_cut_that_a_slow_kernel_does_not_take_is_no_failure(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(kernel_module, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def kernel(x):
        clock.now += x.numel() / 400
        return x.sum(-1) / 4096

    assert verify(kernel, lambda x: x.mean(-1), (torch.randn(2, 4096),)).passed


def test_compiled_code_is_never_judged_by_an_eager_run():
    graphs = []

    def backend(graph, _):
        graphs.append(graph)
        # Only what is compiled after Dynamo's usual limit of 8 is wrong.
        return (lambda *x: [graph(*x)[0] * 1.01]) if len(graphs) > 9 else graph

    kernel = torch.compile(lambda x: x * 3, backend=backend, dynamic=False)
    sizes = {"n": range(1, 70)}
    found = verify(kernel, lambda x: x * 3, lambda n=8: (torch.randn(n),), sizes=sizes, out=None)
    assert found.verdict == "failed"
    assert verify(torch.compile(torch.exp, backend="eager"), torch.exp, (torch.randn(8),)).passed
    with torch.compiler.set_stance("force_eager"):
        found = verify(kernel, lambda x: x * 3, (torch.randn(8),))
    assert (found.verdict, "did not run as compiled" in found.explanation) == ("undecided", True)


def test_the_examples_of_other_stacks_pass(execute):
    done = execute("verify", EXAMPLES / "stacks/rms_norm.py", "--seconds", 200, "--json")
    names = ("with_inductor", "with_jax", "with_numpy", "with_onnx_runtime")
    assert verdicts_of(done) == {(name, "float32"): "passed" for name in names}


def softplus(x):
    return torch.logaddexp(x, torch.zeros_like(x))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_jax_is_known_by_its_jit_and_keeps_the_dtype(dtype):
    x = torch.randn(64).to(dtype)
    assert verify(jax.jit(lambda x: x * 3 + 1), lambda x: x * 3 + 1, (x,), backward=True).passed


def test_a_wrong_custom_gradient_in_jax_is_caught_and_its_snippet_shows_it():
    kernel = jax.custom_jvp(lambda x: jnp.logaddexp(x, 0))
    kernel.defjvps(lambda tangent, _, x: tangent * (x > 0))
    found = verify(kernel, softplus, (jnp.linspace(-3, 3, 32),), backward=True)
    assert "in its gradient of x" in found.explanation
    reproduce = runpy.run_path(str(found.snippet))["reproduce"]
    with pytest.raises(AssertionError, match="times the noise"):
        reproduce(kernel)
    reproduce(jax.nn.softplus)


def test_numpy_kernels_get_arrays():
    def in_place(x: np.ndarray):
        return np.logaddexp(x, 0, out=x)

    x = np.float32(np.linspace(-3, 3, 32))
    assert verify(lambda x: np.logaddexp(x, 0), softplus, (x,)).passed
    assert "changes its input" in verify(in_place, softplus, (torch.randn(8),)).explanation
    naive = verify(lambda x: np.log(1 + np.exp(x)), softplus, (torch.randn(32),), arrays="numpy")
    assert naive.verdict == "failed"
    with pytest.raises(ValueError, match="no gradients"):
        verify(np.exp, torch.exp, (torch.randn(8),), backward=True)
