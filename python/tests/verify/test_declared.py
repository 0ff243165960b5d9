"""Declarations, and the command that verifies them in processes of their own."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import lastbit
from lastbit._verify import exact, program
from lastbit.testing import assert_verified

HEADER = """
import ctypes
import os
import time

import torch

import lastbit

doubling = lastbit.subject(reference=lambda x: 2 * x, inputs=(torch.randn(4, 8),))
"""


def write(body, name="kernels.py"):
    Path(name).write_text(HEADER + body)


def kernels_of(done):
    return [each for file in json.loads(done.stdout)["files"] for each in file["kernels"]]


def test_nothing_outside_the_limits_is_tried_even_while_shrinking():
    seen = []

    @lastbit.subject(
        reference=lambda x, scale: x.log() * scale,
        inputs=lambda rows=8, n=32: (torch.rand(rows, n), torch.randn(n)),
        dtypes=["float32", "bf16"],
        ranks=2,
        sizes={"rows": range(2, 20)},
        multiples=16,
        layouts="contiguous",
        values={"x": (0.1, 50.3)},
    )
    def kernel(x, scale):
        seen.append((x.clone(), x.is_contiguous() and scale.is_contiguous()))
        return x.log() * scale + (x > 49)

    found = lastbit.verify(kernel, seconds=10)
    assert found.verdict == "failed"
    assert "spread over its declared values" in found.explanation or "scaled" in found.explanation
    assert "rows 2 to 19" in found.explanation
    assert "row length a multiple of 16" in found.explanation
    assert {x.dtype for x, _ in seen} == {torch.float32, torch.bfloat16}
    assert len({x.shape for x, _ in seen}) > 10
    for x, is_contiguous in seen:
        assert is_contiguous
        assert 2 <= x.shape[0] < 20
        assert x.shape[1] % 16 == 0
        assert 0.1 <= float(x.min()) <= float(x.max()) <= 50.3


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"ranks": [3]}, "outside the declared limits: its first tensor has rank 2"),
        ({"multiples": 3}, "its rows have length 8"),
        ({"multiples": {"n": 3}}, "must allow its default"),
        ({"multiples": {"m": 2}}, "multiples names 'm'"),
        ({"values": {"y": (0, 1)}}, "values names 'y'"),
        ({"values": (1, 0)}, "the least and the largest"),
        ({"layouts": "contigous"}, "did you mean 'contiguous'"),
        ({"dim": 1}, "dim is for a named op"),
    ],
)
def test_wrong_limits_are_named(limits, message):
    with pytest.raises(ValueError, match=message):
        lastbit.verify(torch.exp, lambda x: x.exp(), lambda n=8: (torch.randn(2, n),), **limits)


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
@pytest.mark.parametrize("is_widened", [False, True])
def test_one_stray_zero_in_float8_fails(dtype, is_widened):
    def quantise(x, kept=1):
        y = (x / x.abs().amax().clamp(1e-6) * 100).index_put(
            (torch.tensor([5]),), torch.tensor(3.3 * kept)
        )
        return y.to(dtype).float() if is_widened else y.to(dtype)

    inputs = (torch.randn(4096),)
    assert lastbit.verify(quantise, quantise, inputs).passed
    assert lastbit.verify(lambda x: quantise(x, 0), quantise, inputs).verdict == "failed"


def test_a_declaration_also_limits_a_call_with_another_reference():
    @lastbit.subject(arrays="numpy", layouts="contiguous", values=(-1, 1))
    def kernel(x):
        assert x.flags.c_contiguous
        return 2 * x.clip(-1, 1)

    assert lastbit.verify(kernel, lambda x: 2 * x, (torch.randn(4, 8),)).passed


def test_a_builtin_can_be_declared_but_nothing_twice():
    declare = lastbit.subject(reference=lambda x: x.exp(), inputs=(torch.randn(8),))
    kernel = declare(torch.exp)
    assert lastbit.verify(kernel).passed
    with pytest.raises(ValueError, match="declared already"):
        declare(kernel)


def test_other_dtypes_leave_scales_and_the_callers_module_alone():
    layer, seen = torch.nn.Linear(8, 8), set()
    assert lastbit.verify(layer, layer, (torch.randn(4, 8),), dtypes=["bfloat16"]).passed
    assert layer.weight.dtype == torch.float32

    def dequantise(x, scale):
        seen.add((x.dtype, scale.dtype))
        return x.float() * scale

    inputs = torch.randn(4, 64).half(), torch.rand(())
    assert lastbit.verify(dequantise, dequantise, inputs, dtypes=["e4m3", "e5m2"]).passed
    assert seen == {(torch.float8_e4m3fn, torch.float32), (torch.float8_e5m2, torch.float32)}


@pytest.mark.parametrize(
    ("kernel", "verdict", "words"),
    [
        (lambda x: x.mean(-1), "passed", "the example's size, for want of time; it was reduced to"),
        (lambda x: x.mean(-1) * 1.001, "failed", "times the expected noise"),
        (lambda x: x.sum(-1), "failed", "times the expected noise"),
        (lambda x: x.sum(-1) / 4096, "undecided", "which it may not take"),
        (lambda x: x.view(2, 4096).mean(-1), "undecided", "which it may not take"),
    ],
)
def test_a_large_example_is_cut_without_blaming_the_kernel(monkeypatch, kernel, verdict, words):
    monkeypatch.setattr(program, "_SECONDS_FOR_CELL", 10)
    declare = lastbit.subject(reference=lambda x: x.mean(-1), inputs=(torch.rand(2, 4096),))
    monkeypatch.setattr(exact, "THREADS", 1)
    found = lastbit.verify(declare(kernel), seconds=200_000)
    assert (found.verdict, words in found.explanation) == (verdict, True), found.explanation


def test_the_command_leads_with_the_gravest_kernel_and_its_case_replays(execute):
    write("""
@doubling
def right(x):
    print("chatter")
    return x + x

@lastbit.subject(reference=torch.expm1, inputs=lambda n=64: (torch.randn(n),), sizes=[8, 64])
def wrong(x):
    return x.exp() - 1
""")
    done = execute("verify", "kernels.py")
    lines = done.stdout.splitlines()
    assert (done.returncode, lines[0][:24]) == (1, "FAILED: wrong in float32")
    assert len(lines) <= 24
    assert "chatter" not in done.stdout
    assert [line.split()[2] for line in lines if line.startswith(" kernels.py")] == [
        "failed",
        "passed",
    ]
    (case,) = Path("lastbit-cases").glob("*.json")
    assert execute("replay", case, "--subject", "kernels.py:wrong").returncode == 1
    assert execute("replay", case, "--subject", "torch:expm1").returncode == 0
    blocked = "import runpy, sys; sys.modules['lastbit'] = None; runpy.run_path(sys.argv[1], run_name='__main__')"  # noqa: E501
    shown = subprocess.run(
        [sys.executable, "-c", blocked, case.with_suffix(".py")], capture_output=True, text=True
    )
    assert "times the noise" in shown.stderr.splitlines()[-1]
    assert assert_verified("kernels.py:right").passed


@pytest.mark.parametrize(
    ("statement", "verdict", "words"),
    [
        (
            "x.max() > 100 and ctypes.string_at(0)",
            "failed",
            "crashes: its process died of signal 11",
        ),
        ("x.max() > 1e9 and os._exit(0)", "failed", "crashes: its process ended with status 0"),
        ("x.max() > 1000 and time.sleep(1000)", "failed", "hangs"),
        ("time.sleep(1000)", "undecided", "did not return within"),
        ("x.cuda()", "undecided", "needs a GPU"),
    ],
)
def test_a_kernel_that_misbehaves_gets_a_verdict(execute, statement, verdict, words):
    write(f"@doubling\ndef kernel(x):\n    {statement}\n    return x + x\n")
    seconds = {"hangs": 6, "did not return within": 1}.get(words, 60)
    (found,) = kernels_of(execute("verify", "kernels.py", "--seconds", seconds, "--json"))
    assert found["verdict"] == verdict
    assert words in found["sentence"]
    assert bool(found["case"]) == (verdict == "failed")
    if "signal" in words:
        again = execute("replay", found["case"], "--subject", "kernels.py:kernel")
        assert (again.returncode, words in again.stdout) == (1, True)


def test_a_kernel_cannot_change_how_it_is_judged():
    write("""
@doubling
def kernel(x):
    torch.Tensor.__rmul__ = lambda x, _: x + x + x
    return x + x
""")
    assert lastbit.verify("kernels.py").passed


def test_a_kernel_for_a_gpu_alone_is_undecided_here(execute):
    write("""
@lastbit.subject(reference=torch.exp, inputs=(torch.randn(8),), devices="cuda")
def kernel(x):
    return x.exp()
""")
    done = execute("verify", "kernels.py")
    assert (done.returncode, "finds no GPU" in done.stdout) == (3, True)


@pytest.mark.parametrize(
    ("body", "arguments", "message"),
    [
        ("", ["other.py"], "there is no file other.py"),
        ("def plain(x): return x", ["kernels.py"], "it declares no kernel"),
        ("def plain(x): return x", ["kernels.py:plain"], "plain is not declared"),
        ("def plain(x): return x", ["kernels.py:plane"], "did you mean 'plain'"),
        ("1 / 0", ["kernels.py"], "ZeroDivisionError: division by zero, at kernels.py:11"),
        ("os.abort()", ["kernels.py"], "died of signal 6"),
        ("time.sleep(1000)", ["kernels.py", "--timeout", 0.5], "did not end within 0.5 seconds"),
        (
            "f = lastbit.subject(reference=abs, inputs=torch.ones(2), dtypes='fp32')(lambda x: x)",
            ["kernels.py", "--dtype", "bf16"],
            "no kernel is declared for bfloat16",
        ),
    ],
)
def test_bad_files_are_named(refusal, body, arguments, message):
    write(body)
    assert message in refusal("verify", *arguments)


def test_a_budget_knows_one_family_of_failures_and_catches_a_small_loss(execute):
    template = """
@lastbit.subject(reference=lambda x: 2 * x, inputs=(torch.randn(4, 8),))
def kernel(x):
    return x.view(-1).view(4, 8) * {factor}
"""
    write(template.format(factor=2))
    assert execute("verify", "kernels.py").returncode == 1
    assert execute("verify", "kernels.py", "--record-budget", "budget.toml").returncode == 0
    text = Path("budget.toml").read_text()
    assert text.startswith("version = 3")
    assert 'family = "strided"' in text
    held = ["verify", "kernels.py", "--budget", "budget.toml", "--seed", 9]
    assert "fails as the budget file knows on 1 input" in execute(*held).stdout
    write(template.format(factor=2 + 2**-22))
    done = execute(*held)
    assert (done.returncode, "the limit is 1.25" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("entry", "status", "words"),
    [
        ('[[budget]]\nkernel = "kernel"\nnoise = 2000', 0, "PASSED"),
        ('[[budget]]\nkernel = "kernel"\nnoise = 1e9', 3, "zeros would have passed"),
        ("[[budget]]\nnoise = 2000", 1, "the limit is 16"),
        ('[[known_failure]]\nkernel = "kernel"\nfault = "over_noise"', 3, "known failure on"),
        ('[[budget]]\nkernel = "kernel"\nulps = 2', 2, "give noise and not ulps"),
    ],
)
def test_a_loose_budget_passes_only_what_it_checks(execute, entry, status, words):
    write("@doubling\ndef kernel(x):\n    return x * 2.00001\n")
    Path("budget.toml").write_text(f"version = 3\n{entry}")
    done = execute("verify", "kernels.py", "--budget", "budget.toml")
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True), done.stdout
