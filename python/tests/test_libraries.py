"""The built-in libraries, really called."""

import json
import math
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from lastbit._names import SIGNATURES, is_function

slow = partial(pytest.param, marks=pytest.mark.slow)

FUNCTIONS = list(filter(is_function, SIGNATURES))
EVERYONE = [
    word
    for name in ("torch", "jax", "numpy", "scipy", "libm", "boost")
    for word in ("--subject", name)
]


@pytest.fixture(scope="module")
def pytorch(as_json, tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit") / "run"
    ops = ("soft_margin_loss", "log_softmax", "logcumsumexp")
    dtypes = ("--dtype", "float16", "--dtype", "float32", "--dtype", "complex128")
    return as_json(1, "check", *ops, "--subject", "torch", *dtypes, "--out", folder)


def findings(found, op, dtype, kind):
    (result,) = (each for each in found["results"] if (each["op"], each["dtype"]) == (op, dtype))
    return [finding for finding in result["findings"] if finding["kind"] == kind]


def inputs(finding):
    return finding["witness"]["inputs"]["input"]


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_finds_that_pytorchs_soft_margin_loss_overflows(pytorch, dtype):
    (finding,) = findings(pytorch, "soft_margin_loss", dtype, "wrong_class")
    assert (finding["elements"], finding["witness"]["got"]) == (1, "inf")


def test_finds_that_pytorchs_log_softmax_loses_a_dominant_logit(pytorch, run_snippet):
    (finding,) = findings(pytorch, "log_softmax", "float32", "gross_error")
    assert sorted(map(float.fromhex, inputs(finding))) in ([0, 20], [-20, 0])
    assert run_snippet(finding) == 0
    verdicts = {(r["op"], r["dtype"]): r["total"]["verdict"] for r in pytorch["results"]}
    assert verdicts["log_softmax", "float32"] == "passed"


def test_finds_that_pytorchs_float16_sum_overflows(pytorch, run_snippet):
    (finding,) = findings(pytorch, "log_softmax", "float16", "wrong_class")
    assert finding["elements"] > 65504
    assert len(finding["snippet"]) < 400
    assert run_snippet(finding) == -math.inf


def test_finds_pytorchs_faults_in_complex_logcumsumexp(pytorch, run_snippet):
    found = findings(pytorch, "logcumsumexp", "complex128", "over_noise")
    (twice,) = (each for each in found if inputs(each) == ["(inf, 0x1p+0)"] * 2)
    assert run_snippet(twice) == math.pi / 4
    huge = [each for each in found if {"edge_cases", "huge_phases"} & set(each["families"])]
    assert any(each["witness"]["part"] == "real" and each["elements"] == 2 for each in huge)


@pytest.mark.parametrize("kind", ["unwrapped_phase", "phases_at_infinity", "infinite_phase"])
def test_lists_pytorchs_other_choices_as_conventions(pytorch, kind):
    (finding,) = findings(pytorch, "logcumsumexp", "complex128", kind)
    assert finding["elements"] <= 3


def test_a_saved_case_replays_for_its_subject_and_for_others(pytorch, as_json):
    (finding,) = findings(pytorch, "soft_margin_loss", "float32", "wrong_class")
    file = Path(pytorch["cases"], finding["case"])
    assert as_json(1, "replay", file)["faults"] == {"wrong_class": 1}
    assert as_json(0, "replay", file, "--subject", "lastbit")["max_ulp"] < 0.51
    assert (
        finding["snippet"].splitlines()[0]
        in Path(pytorch["report"]).with_name("op-soft_margin_loss.html").read_text()
    )


def test_each_function_is_the_one_that_the_libraries_mean(as_json):
    # SciPy's and JAX's lgamma are up to 1e5 ULP off near its zero at 1.
    flags = ("--dtype", "double", "--family", "within_one", "--ulps", 1e6)
    found = as_json(0, "check", *FUNCTIONS, *EVERYONE, *flags)
    assert {result["op"] for result in found["results"]} == set(FUNCTIONS)
    assert {result["subject"] for result in found["results"]} == set(EVERYONE[1::2])
    # Another function would be off by about 1e15, and even gelu's other form by 1e11.
    assert all(result["total"]["mean_ulp"] < 100 for result in found["results"])
    lacking = {(each["subject"], each["op"]) for each in found["not_offered"]}
    assert {("torch", "cbrt"), ("numpy", "erf"), ("libm", "gelu"), ("boost", "sin")} <= lacking


@pytest.mark.slow
def test_derivatives_go_through_autodiff(as_json):
    ops = [f"{op}_{mode}" for op in ("softmax", "log_softmax") for mode in ("backward", "jvp")]
    found = as_json(0, "check", *ops, *EVERYONE[:6], "--dtype", "double", "--family", "normal_0.01")
    assert [(each["op"], each["subject"]) for each in found["results"]] == [
        (op, subject) for op in ops for subject in ("torch", "jax")
    ]
    assert all(result["total"]["p99_ulp"] < 1000 for result in found["results"])


@pytest.mark.parametrize(
    ("subject", "op", "dtype"),
    [slow("jax", "softmax", "f64"), ("numpy", "logsumexp", "bf16"),
     slow("scipy", "log_softmax", "f32"), slow("torch", "softmax_backward", "f32"),
     ("libm", "sinh", "f32"), ("boost", "lgamma", "f64")],
)  # fmt: skip
def test_snippets_give_what_was_reported(as_json, run_snippet, subject, op, dtype):
    family = "moderate" if op in FUNCTIONS else "normal_1"
    found = as_json(
        1, "check", op, "--subject", subject, "--dtype", dtype, "--family", family, "--ulps", 0.1
    )
    finding = found["results"][0]["findings"][0]
    assert run_snippet(finding) == float.fromhex(finding["witness"]["got"])


def test_a_missing_library_gets_its_install_command(command, without_jax):
    done = command("check", "exp", "--subject", "jax", env=without_jax)
    assert done.returncode == 3
    assert "pip install jax" in done.stderr
    listed = json.loads(command("list", "--json", env=without_jax).stdout)
    assert "pip install jax" in listed["unavailable"]["jax"]


def test_importing_lastbit_loads_no_library():
    code = (
        "import sys, lastbit.cli; print({'torch', 'jax', 'scipy', 'ml_dtypes'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    "op", ["segment_reduce", slow("segment_reduce_backward"), slow("logsumexp_backward")]
)
def test_a_finding_with_boundaries_or_a_reduced_gradient_replays(
    as_json, run_snippet, tmp_path, op
):
    flags = ("--subject", "torch", "--dtype", "f32", "--ulps", 0.1, "--out", tmp_path / "run")
    found = as_json(1, "check", op, *flags, "--family", "normal_0.01")
    finding = findings(found, op, "float32", "over_budget")[0]
    assert run_snippet(finding, found["cases"]) == float.fromhex(finding["witness"]["got"])
    file = Path(found["cases"], finding["case"])
    assert "over_budget" in as_json(1, "replay", file)["faults"]
    assert as_json(0, "replay", file, "--subject", "lastbit", "--ulps", 0.51)["passed"]


@pytest.mark.slow
def test_complex_log1p_is_graded_for_others_only_when_it_is_named(as_json):
    def dtypes(*flags):
        found = as_json(0, "check", "log1p", "--subject", "torch", "--family", "within_one", *flags)
        return {result["dtype"] for result in found["results"]}

    assert dtypes() == {"float16", "bfloat16", "float32", "float64"}
    assert dtypes("--dtype", "complex64") == {"complex64"}
