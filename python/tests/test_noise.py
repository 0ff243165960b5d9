"""With no budget, PyTorch passes and results that are a little off fail, by every way in."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import lastbit
from lastbit.testing import assert_accurate

OPS = ("softmax", "log_softmax", "logsumexp", "sum", "var", "gelu")
OFF = {torch.float32: 1.0001, torch.bfloat16: 1.06}

# These stand in for PyTorch where a process of their own would take seconds to import it.
KERNELS = """
import numpy as np

def _rounded(y, x, is_off):
    factor = (1.0001 if x.itemsize == 4 else 1.06) if is_off else 1
    return (y * np.float32(factor)).astype(x.dtype)

def softmax(x, dim, is_off=False):
    wide = x.astype("f4")
    terms = np.exp(wide - wide.max(dim, keepdims=True))
    return _rounded(terms / terms.sum(dim, keepdims=True), x, is_off)

def softmax_off(x, dim):
    return softmax(x, dim, True)

def sigmoid(x, is_off=False):
    return _rounded(1 / (1 + np.exp(-x.astype("f4"))), x, is_off)

def sigmoid_off(x):
    return sigmoid(x, True)

def log_softmax(x, dim):
    shifted = x - x.max(dim, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(dim, keepdims=True))
"""
NORMAL = ("--family", "normal_1", "--family", "normal_10")
BOTH = ("--dtype", "f32", "--dtype", "bf16")


def pytorchs(op, x):
    """The result, and the arguments after the input."""
    if op == "gelu":
        return torch.nn.functional.gelu(x), ()
    return getattr(torch, op)(x, -1), (-1,)


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("dtype", [torch.float16, *OFF, torch.float64], ids=str)
def test_pytorch_passes_and_the_same_results_a_little_off_fail(op, dtype):
    generator = torch.Generator().manual_seed(0)
    for spread in (1, 10):
        for shape in ((64, 7), (3, 3000))[: 2 if dtype in OFF else 1]:
            x = (spread * torch.randn(shape, generator=generator)).to(dtype)
            y, dim = pytorchs(op, x)
            assert assert_accurate(op, y, x, *dim).max_over_noise < 8
            if dtype in OFF:
                off = (y.float() * OFF[dtype]).to(dtype)
                assert lastbit.grade(op, off, x, *dim).verdict == "failed", (spread, shape)
                with pytest.raises(AssertionError, match="not within the noise of its usual"):
                    assert_accurate(op, off, x, *dim)


@pytest.fixture
def outcome(execute, tmp_path):
    (tmp_path / "k.py").write_text(KERNELS)

    def run(status, *arguments):
        done = execute(*arguments, "--json")
        assert done.returncode == status, done.stderr + done.stdout[:2000]
        return json.loads(done.stdout)

    return run


def test_check_passes_pytorch(outcome):
    outcome(0, "check", *OPS[:3], "--subject", "torch", *BOTH, *NORMAL)


def test_check_fails_results_that_are_off_in_every_family(outcome):
    found = outcome(1, "check", "softmax", "--subject", "k.py:softmax_off", *BOTH, *NORMAL)
    families = [each for result in found["results"] for each in result["families"].values()]
    assert [each["verdict"] for each in families] == ["failed"] * 4


def test_run(outcome):
    subjects = ("--subject", "k.py:softmax", "--subject", "k.py:softmax_off")
    page = outcome(1, "run", "softmax", *subjects, "--dtype", "bf16", *NORMAL[:2])["report"]
    assert "1 of 2 checks failed" in Path(page).read_text()


@pytest.mark.parametrize(
    "hunt",
    [
        ("sweep", "sigmoid", "--dtype", "bf16"),
        ("search", "sigmoid", "--dtype", "f32", "--points", 20_000),
        ("search", "softmax", "--dtype", "f32", "--points", 20_000),
        ("search", "softmax", "--dtype", "bf16", "--points", 20_000),
    ],
)
def test_sweep_and_search(outcome, hunt):
    outcome(0, *hunt, "--subject", f"k.py:{hunt[1]}")
    outcome(1, *hunt, "--subject", f"k.py:{hunt[1]}_off")


def test_the_command_grade(outcome, tmp_path):
    x = torch.randn(4, 100, generator=torch.Generator().manual_seed(0))
    np.save(tmp_path / "x.npy", x)
    for status, factor in ((0, 1), (1, OFF[x.dtype])):
        np.save(tmp_path / "y.npy", x.softmax(-1) * factor)
        outcome(status, "grade", "softmax", "--input", "x.npy", "--output", "y.npy")


def test_errors_that_each_pass_fail_together():
    x = np.linspace(1, 2, 100, dtype=np.float32)
    graded = lastbit.grade("exp", np.exp(x.astype("f8") + 5e-7).astype("f4"), x)
    assert (graded.verdict, graded.faults) == ("failed", {"rms_over_noise": 1})
    assert graded.rms_over_noise == pytest.approx(5e-7 * 2**24, rel=0.02)
    assert "times their noise, as a root mean square" in graded.explanation


def test_a_loss_that_the_usual_formula_shares_is_shrunk_and_shown_as_a_remark(
    outcome, execute, run_snippet
):
    subject = ("log_softmax", "--subject", "k.py:log_softmax", "--dtype", "f32")
    check = ("check", *subject, "--family", "dominant_logit")
    found = outcome(0, *check)
    findings = {each["kind"]: each for each in found["results"][0]["findings"]}
    assert (findings["gross_error"]["elements"], run_snippet(findings["gross_error"])) == (2, 0)
    assert "gross error (a remark: the usual formula has it too)" in execute(*check).stdout
    case = Path(found["cases"], findings["gross_error"]["case"])
    outcome(1, "replay", case, "--subject", "k.py:log_softmax", "--ulps", 1)
    search = outcome(0, "search", *subject, "--points", 50_000)
    assert "gross_error" in search["results"][0]["total"]["faults"]


def test_only_an_overflow_that_the_usual_formula_shares_is_a_remark():
    x = np.float32([[3e38, 3e38, -3e38], [1, 2, 4]])
    graded = lastbit.grade("sum", np.float32([np.inf, 7]), x, 1)
    assert (graded.passed, graded.faults) == (True, {"shared_overflow": 1})
    assert lastbit.grade("sum", np.float32([np.inf, 7]), x, 1, ulps=1).verdict == "failed"
    assert lastbit.grade("sum", np.float32([np.inf]), x[:1], 1).verdict == "undecided"
    logits = np.float32([100, 99])
    assert lastbit.grade("logsumexp", np.float32(np.inf), logits, 0).faults == {"wrong_class": 1}


def test_unstable_formulas_fail():
    x = np.random.default_rng(0).normal(100, 1, (50, 100)).astype(np.float32)
    assert lastbit.grade("var", x.var(1), x, 1, correction=0).passed
    in_one_pass = (x * x).mean(1) - x.mean(1) ** 2
    assert lastbit.grade("var", in_one_pass, x, 1, correction=0).verdict == "failed"
    small = x * np.float32(1e-6)
    assert lastbit.grade("expm1", np.exp(small) - 1, small).verdict == "failed"
