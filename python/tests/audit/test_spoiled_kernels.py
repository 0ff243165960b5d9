"""Each way in which a user's kernel gets into a model. It is blamed, and nothing after it."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

import lastbit

aten = torch.ops.aten


class Calls(nn.Module):
    def __init__(self, kernel):
        super().__init__()
        self.kernel = kernel

    def forward(self, x):
        return self.kernel(x)


class Spoiling(TorchDispatchMode):
    """Changes the result of the first call of one op."""

    def __init__(self, op, change):
        super().__init__()
        self.op, self.changes = op, [change]

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **kwargs or {})
        if op.overloadpacket is self.op and self.changes:
            first = result[0] if isinstance(result, tuple) else result
            first.copy_(self.changes.pop()(first))
        return result


def through_a_pointer(x, factor=1.0001):
    """As a Triton kernel or an extension does, it writes what no ATen call shows."""
    y = torch.empty_like(x)
    np.multiply(np.tanh(x.numpy()), factor, out=y.numpy())
    return y


@pytest.mark.filterwarnings("ignore:.*Overriding a previously registered kernel")
@pytest.mark.filterwarnings("ignore:Warning only once")
def test_an_overridden_aten_kernel(audit, model, tokens, not_passed):
    def coarse(x, approximate="none"):
        return x * torch.sigmoid(1.702 * x)

    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("gelu", coarse, "CPU")
        report = audit(model, tokens)
    assert not_passed(report) == [("blocks.0.mlp.1", "aten.gelu", "failed")]
    assert report.worst_arguments["self"].shape == (2, 12, 64)
    first, second = report.explanation.splitlines()[:2]
    assert first.startswith(f"FAILED: 1 of {len(report.calls)} calls in Decoder failed")
    assert second.startswith("  worst call: aten.gelu in blocks.0.mlp.1 is off by up to")


@pytest.mark.filterwarnings("ignore:Warning only once")
def test_an_overridden_kernel_is_not_its_own_standard(audit, x, not_passed):
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("flip", lambda x, dims: x.clone(), "CPU")
        library.impl("silu", lambda x: (x * x.sigmoid()).bfloat16(), "CPU")
        report = audit(lambda x: nn.functional.silu(x.flip(0)), x)
    assert not_passed(report) == [("", "aten.flip", "undecided"), ("", "aten.silu", "failed")]
    assert "wrong dtype" in report.worst.reason


@pytest.mark.parametrize(
    ("op", "module"),
    [
        (aten.embedding, "embedding"),
        (aten.native_layer_norm, "blocks.0.norm"),
        (aten.addmm, "blocks.0.qkv"),
        (aten._scaled_dot_product_flash_attention_for_cpu, "blocks.0"),
    ],
    ids=str,
)
def test_one_call_that_rounds_too_coarsely(audit, model, tokens, not_passed, op, module):
    with Spoiling(op, torch.Tensor.half):
        assert not_passed(audit(model, tokens)) == [(module, str(op), "failed")]


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, 1e38])
def test_calls_that_get_its_wild_values_are_not_blamed(audit, model, tokens, value):
    with Spoiling(aten.addmm, lambda y: y.masked_fill(y > 1, value)):
        report = audit(model, tokens)
    assert [call.module for call in report.calls if call.verdict == "failed"] == ["blocks.0.qkv"]


def test_precision_allows_narrower_arithmetic(audit, x):
    for precision, verdict in ((None, "failed"), ("float16", "passed")):
        with Spoiling(aten.tanh, torch.Tensor.half):
            assert audit(torch.tanh, x, precision=precision).verdict == verdict


def test_a_custom_op_is_undecided_until_it_has_a_reference(audit, model, tokens, not_passed):
    @torch.library.custom_op("audit_test::tanh", mutates_args=())
    def kernel(x: torch.Tensor) -> torch.Tensor:
        return x.tanh() * 1.0001

    model.blocks[0].mlp[1] = Calls(kernel)
    blamed = "blocks.0.mlp.1", "audit_test.tanh"
    report = audit(model, tokens)
    assert not_passed(report) == [(*blamed, "undecided")]
    assert report.modules["blocks.0"].is_partial
    assert not report.modules["blocks.1"].is_partial
    report = audit(model, tokens, references={torch.ops.audit_test.tanh: torch.tanh})
    assert not_passed(report) == [(*blamed, "failed")]
    assert report.modules[blamed[0]].own_drift == pytest.approx(1e-4, rel=0.01)
    lastbit.subject(reference=lambda x: x.tanh() * 1.0001, inputs=())(kernel)
    assert audit(model, tokens)


def _in_place(x):
    y = x + 1
    y.numpy()[0, 0, 0] = 5
    return y


@pytest.mark.parametrize(
    "kernel", [through_a_pointer, _in_place, lambda x: torch.from_numpy(np.tanh(x.numpy()))]
)
def test_a_kernel_that_no_aten_call_shows_is_undecided(audit, x, not_passed, kernel):
    report = audit(nn.Sequential(nn.Linear(32, 32), Calls(kernel), nn.Tanh()), x)
    assert not_passed(report) == [("1", "unseen kernel", "undecided")]
    assert "references=" in report.explanation


def test_such_a_kernel_is_judged_by_its_reference(audit, x, not_passed):
    model = nn.Sequential(nn.Linear(32, 32), Calls(through_a_pointer), nn.Tanh())
    report = audit(model, x, references={through_a_pointer: lambda x: x.tanh()})
    assert not_passed(report) == [("1", "through_a_pointer", "failed")]
    report = audit(model, x, references={Calls: lambda module, x: x.tanh() * 1.0001})
    assert [(c.op, c.verdict) for c in report.calls[1:]] == [
        ("Calls", "passed"),
        ("aten.tanh", "passed"),
    ]


def test_a_declared_kernel_needs_no_entry_and_closures_are_told_apart(audit, x, not_passed):
    def make(factor):
        def kernel(x):
            return through_a_pointer(x, factor)

        return kernel

    declare = lastbit.subject(reference=torch.tanh, inputs=())
    kernels = declare(make(1.0)), declare(make(1.01)), make(2.0)
    report = audit(nn.Sequential(*map(Calls, kernels)), x)
    assert not_passed(report) == [("1", "kernel", "failed"), ("2", "unseen kernel", "undecided")]
    assert len(report.calls) == 3


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        (lambda x: (x * 2)[0], "returns the wrong shape"),
        (lambda x: x.half() * 2, "returns the wrong dtype"),
        (lambda x: (x * 2, x), "returns 2 tensors"),
        (lambda x: x.mul_(2), "changes its input x"),
    ],
)
def test_faults_of_form(audit, x, kernel, reason):
    (call,) = audit(kernel, x, references={kernel: lambda x: x * 2}).calls
    assert call.verdict == "failed"
    assert call.reason.startswith(reason)


def test_a_kernel_may_write_in_place_as_its_reference_does(audit, x):
    def double(out, x):
        np.multiply(x.numpy(), 2, out=out.numpy())

    def model(x):
        double(y := torch.empty_like(x), x)
        return y + 1

    for factor, verdict in ((2, "passed"), (3, "failed")):
        references = {double: lambda out, x, factor=factor: [out.copy_(x * factor), None][1]}
        calls = audit(model, x, references=references).calls
        assert [call.verdict for call in calls] == [verdict, "passed"]


def test_compiled_code_is_undecided_and_still_compiles_afterwards(audit, x, not_passed):
    graphs = []
    compiled = torch.compile(lambda x: x.tanh() + 1, backend=lambda g, _: graphs.append(g) or g)
    assert not_passed(audit(nn.Sequential(Calls(compiled)), x)) == [
        ("0", "torch.compile", "undecided")
    ]
    compiled(x)
    assert len(graphs) == 1


TRITON = """
import torch, triton, triton.language as tl
import lastbit

@triton.jit
def _scale(x, y, factor, N: tl.constexpr):
    at = tl.arange(0, N)
    tl.store(y + at, tl.load(x + at).to(tl.float32) * factor)

def scale(x, factor):
    y = torch.empty_like(x)
    _scale[(1,)](x, y, factor, x.numel())
    return y

x = torch.randn(512).bfloat16()
for reference in ({}, {scale: lambda x, factor: x * 1.3}):
    report = lastbit.audit(lambda x: scale(scale(x, 1.3).exp(), 1.5), x, references=reference)
    print(*(call.verdict for call in report.calls))
"""


@pytest.mark.slow
def test_a_triton_kernel(tmp_path):
    (tmp_path / "model.py").write_text(TRITON)
    done = subprocess.run(
        [sys.executable, tmp_path / "model.py"],
        env=os.environ | {"TRITON_INTERPRET": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.splitlines() == ["undecided passed undecided", "passed passed failed"]
