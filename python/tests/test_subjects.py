"""Python functions and shared libraries as subjects, and those that misbehave."""

import json
import math
import os
import select
import subprocess
import sys
from pathlib import Path

import pytest

from lastbit import _core

EXAMPLES = Path(__file__).parents[2] / "examples" / "subjects"
MODES = Path(__file__).with_name("modes.c")
FLOAT32 = ("--dtype", "float32")
FEW = (*FLOAT32, "--family", "special_values", "--family", "within_one")


def subjects(*names):
    return [word for name in names for word in ("--subject", name)]


def only_finding(result):
    (finding,) = result["findings"]
    return finding["kind"], finding["witness"]["inputs"]["input"], finding["witness"]["message"]


@pytest.fixture(scope="module")
def example_library(shared_library):
    return shared_library(EXAMPLES / "shared_library.c")


def test_the_python_examples(as_json):
    functions = EXAMPLES / "python_functions.py"
    found = as_json(0, "check", "softmax", "--subject", f"{functions}:softmax", "--ulps", 1)
    assert [result["dtype"] for result in found["results"]] == ["float16", "float32"]
    assert [each["dtype"] for each in found["not_offered"]] == ["bfloat16", "float64"]
    (result,) = as_json(0, "check", "silu", "--subject", f"{functions}:silu", *FEW)["results"]
    assert only_finding(result)[:2] == ("shared_overflow", ["-inf"])


@pytest.mark.parametrize(
    ("op", "symbol"), [("sigmoid", "plain_sigmoid"), ("softmax", "strided_softmax")]
)
def test_the_shared_library_examples(as_json, example_library, op, symbol):
    subject = f"{example_library.name}:{symbol}"
    found = as_json(0, "check", op, "--subject", subject, "--ulps", 1, cwd=example_library.parent)
    assert [result["dtype"] for result in found["results"]] == ["float32"]
    assert 0.49 < found["max_ulp"] < 0.51


@pytest.mark.parametrize(
    ("op", "symbol", "family"),
    [("sigmoid", "plain_sigmoid", "within_one"), ("softmax", "strided_softmax", "strided")],
)
def test_snippets_call_a_shared_library(as_json, example_library, run_snippet, op, symbol, family):
    subject = f"{example_library}:{symbol}"
    found = as_json(1, "check", op, "--subject", subject, "--ulps", 0.1, "--family", family)
    finding = found["results"][0]["findings"][0]
    assert run_snippet(finding) == float.fromhex(finding["witness"]["got"])


def test_a_plain_symbol_has_the_one_type_that_is_named(as_json, command):
    arguments = ("check", "exp", "--family", "within_one", "--subject")
    assert as_json(0, *arguments, "libm.so.6:exp", "--dtype", "double")["max_ulp"] < 1
    assert as_json(0, *arguments, "libm.so.6:expf")["max_ulp"] < 1
    done = command(*arguments, "libm.so.6:exp", "--dtype", "double", *FLOAT32)
    assert done.returncode == 2
    assert "has one type" in done.stderr


def test_our_kernels_are_a_shared_library_subject_like_any_other(as_json):
    names = subjects("lastbit", f"{_core.__file__}:lastbit_kernels", "lastbit.ops:logsumexp")
    found = as_json(0, "check", "logsumexp", *names, "--family", "strided", "--ulps", 1)["results"]
    assert len(found) == 3 * 6
    assert len({(result["dtype"], json.dumps(result["total"])) for result in found}) == 6


def test_misbehaviour_is_reported_with_its_input_and_the_run_goes_on(
    as_json, broken, shared_library
):
    library = shared_library(MODES)
    expected = {
        broken("crashes"): ("crash", "the process died of signal 11 (Segmentation fault)"),
        broken("exits"): ("crash", "the process ended with status 7"),
        broken("hangs"): ("time_out", "it did not return within 2 seconds"),
        broken("raises"): ("exception", "NotImplementedError: <b>[/red]no </b>"),
        broken("changes_its_input"): ("changed_input", "an input's memory was written to"),
        f"{library}:rounds_upward": (
            "changed_mode",
            "the call left the processor set to rounding upward",
        ),
        f"{library}:flushes": ("changed_mode", "the call left the processor set to flush-to-zero"),
    }
    names = subjects(*expected, broken("prints"))
    *results, innocent = as_json(1, "check", "expm1", *names, *FEW, "--timeout", 2)["results"]
    for result in results:
        kind, message = expected[result["subject"]]
        assert only_finding(result) == (kind, ["-0x1p+1"], message)
        assert result["families"]["within_one"]["verdict"] == "passed"
        assert result["families"]["within_one"]["max_ulp"] < 0.51
    assert innocent["total"]["verdict"] == "passed"


def test_a_subject_that_always_hangs_is_given_up_on(as_json, broken):
    arguments = ("--subject", broken("always_hangs"), *FLOAT32, "--timeout", 0.2)
    (result,) = as_json(1, "check", "expm1", *arguments)["results"]
    assert result["total"]["faults"]["time_out"] == 3
    assert "passed" not in {family["verdict"] for family in result["families"].values()}


def test_a_hanging_subject_ends_when_the_command_is_killed(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "kernel.py").write_text("import time\npipe = open('pipe', 'w')\ntime.sleep(1000)")
    arguments = [sys.executable, "-m", "lastbit", "check", "exp", "--subject", "kernel.py:f"]
    with subprocess.Popen(arguments, cwd=tmp_path) as process, (tmp_path / "pipe").open() as pipe:
        process.kill()
        assert select.select([pipe], [], [], 60)[0]
        assert pipe.read() == ""


def test_a_library_that_changes_the_mode_as_it_loads(as_json, shared_library):
    subject = f"{shared_library(MODES, '-DFLUSH_ON_LOADING')}:rounds_upward"
    (result,) = as_json(1, "check", "expm1", "--subject", subject, "--family", "moderate")[
        "results"
    ]
    assert only_finding(result)[2] == "loading it set the processor to flush-to-zero"


@pytest.mark.parametrize(
    ("symbol", "message"),
    [
        ("not_a_subject", "too small to be a lastbit_subject"),
        ("from_the_future", "abi_version is 99"),
    ],
)
def test_a_variable_that_is_no_subject_is_refused(command, shared_library, symbol, message):
    done = command("check", "exp", "--subject", f"{shared_library(MODES)}:{symbol}")
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def f(:", "SyntaxError"),
        ("import os; os.abort()", "signal 6"),
        ("exit(3)", "SystemExit: 3"),
    ],
)
def test_a_file_that_cannot_be_loaded_is_bad_input(command, tmp_path, code, message):
    (tmp_path / "kernel.py").write_text(code)
    done = command("check", "exp", "--subject", "kernel.py:f", cwd=tmp_path)
    assert done.returncode == 2
    assert "cannot load kernel.py:f" in done.stderr
    assert message in done.stderr


def test_the_output_must_have_the_right_shape_and_dtype(as_json, broken):
    names = subjects(broken("widens"), broken("flattens"))
    wide, flat = as_json(1, "check", "expm1", *names, *FLOAT32, "--family", "empty")["results"]
    assert list(wide["total"]["faults"]) == ["wrong_dtype"]
    assert list(flat["total"]["faults"]) == ["wrong_shape"]


def test_what_is_not_offered_neither_fails_nor_passes(as_json, broken, command):
    arguments = ("check", "expm1", "--subject", broken("has_no_halves"), "--family", "moderate")
    assert [each["dtype"] for each in as_json(0, *arguments)["not_offered"]] == [
        "float16",
        "bfloat16",
    ]
    for nothing in ((*arguments, "--dtype", "half"), ("check", "exp")):
        done = command(*nothing)
        assert done.returncode == 3
        assert "nothing was graded" in done.stderr


def test_another_choice_is_a_convention_and_does_not_fail(as_json, broken):
    arguments = ("--subject", broken("softmax_takes_the_limit"), "--family", "special_tuples")
    (result,) = as_json(0, "check", "softmax", *arguments, *FLOAT32, "--ulps", 1)["results"]
    assert only_finding(result)[:2] == ("infinite_logit", ["inf"])


@pytest.mark.slow
def test_a_function_gets_the_arrays_that_its_annotation_names(as_json, tmp_path, run_snippet):
    (tmp_path / "my kernels.py").write_text(
        "import jax, torch\n"
        "def a(x: torch.Tensor): return x.exp() - 1\n"
        "def b(x: 'jax.Array'): return jax.numpy.exp(x.at[...].get()) - 1\n"
    )
    names = subjects("my kernels.py:a", "my kernels.py:b", "torch.special:expm1")
    families = ("--family", "moderate", "--dtype", "bf16")
    *naive, right = as_json(1, "check", "expm1", *names, *families, "--ulps", 2, cwd=tmp_path)[
        "results"
    ]
    assert right["total"]["verdict"] == "passed"
    for result in naive:
        (finding,) = result["findings"]
        assert finding["kind"] == "over_budget"
        assert math.isclose(run_snippet(finding), float.fromhex(finding["witness"]["got"]))


def test_the_snippet_of_a_file_with_relative_imports_runs(as_json, run_snippet, tmp_path):
    (package := tmp_path / "src/mine").mkdir(parents=True)
    (package / "__init__.py").write_text("OFFSET = 1")
    (package / "kernels.py").write_text("from . import OFFSET\ndef f(x): return x * 0 + OFFSET")
    options = ("--dtype", "float32", "--family", "any_binade")
    found = as_json(1, "check", "exp", "--subject", f"{package}/kernels.py:f", *options)
    assert run_snippet(found["results"][0]["findings"][0]) == 1
