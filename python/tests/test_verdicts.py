"""Nothing passes that is plainly wrong, or that was not checked."""

import json
import shlex
import tomllib
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import lastbit
from lastbit.testing import assert_accurate

KERNELS = """
import os
import numpy as np
import lastbit

def right(x, dim):
    return lastbit.ops.softmax(x, dim)

def one_percent_off(x, dim):
    return right(x, dim) * x.dtype.type(1.01)

def always_42(x, dim=None):
    return np.full_like(x, 42)

def zeros(x, dim):
    return np.zeros_like(x)

def zeros_beside_a_peak(x, dim):
    y = lastbit.ops.log_softmax(x, dim)
    return np.where(y.min(dim, keepdims=True) < -15, 0, y)

def aborts(x):
    os.abort()

def refuses(x):
    raise NotImplementedError

def raises(x):
    raise RuntimeError("no")

def aborts_on_columns(x, dim):
    return os.abort() if dim == 0 and x.size > 100 else right(x, dim)

def flushes(x):
    y = np.exp(x.astype("f8")).astype(x.dtype)
    return np.where(y < np.finfo(x.dtype).tiny, 0, y)

def no_halves(x, dim):
    if x.itemsize == 2:
        raise NotImplementedError("too narrow")
    return right(x, dim)

def keeps_unit_dims(x, dim, keepdim):
    y = lastbit.ops.logsumexp(x, dim, keepdim)
    is_one_row = x.ndim > 1 and x.size == x.shape[-1] > 1
    return y.reshape(x.shape[:-1]) if is_one_row and y.ndim == 0 else y

def one_carry_for_all_rows(x, dim):
    y = lastbit.ops.cumsum(x, dim)
    if x.ndim == 2 and x.shape[dim] > 2**20:
        rows = np.moveaxis(y, dim, -1)
        rows[1:, 2**20:] += rows[0, 2**20 - 1] - rows[1:, 2**20 - 1, None]
    return y
"""
FEW = ("--dtype", "float32", "--family", "normal_1")
X = np.random.default_rng(0).normal(size=(4, 50)).astype(np.float32)


@pytest.fixture
def outcome(execute, tmp_path):
    """Runs a command on a function of KERNELS, checks its exit status, and returns its JSON."""
    (tmp_path / "k.py").write_text(KERNELS)

    def run(status, verb, op, function, *arguments):
        done = execute(verb, op, "--subject", f"k.py:{function}", *arguments, "--json")
        assert done.returncode == status, done.stderr + done.stdout[:2000]
        return json.loads(done.stdout)

    return run


def total(found):
    (result,) = found["results"]
    return result["total"]


@pytest.mark.parametrize("function", ["one_percent_off", "always_42"])
def test_a_large_error_fails_check_and_replay_with_no_budget(outcome, function):
    found = outcome(1, "check", "softmax", function, *FEW)
    assert list(total(found)["faults"]) == ["over_noise"]
    case = next(Path(found["cases"]).iterdir())
    assert outcome(1, "replay", case, function)["verdict"] == "failed"
    assert outcome(0, "replay", "softmax/float32/normal_1/0/0", "right")["passed"]


def test_a_large_error_fails_a_run_and_its_report(outcome):
    page = Path(outcome(1, "run", "softmax", "one_percent_off", *FEW)["report"]).read_text()
    assert "1 of 1 checks failed" in page


@pytest.mark.parametrize("hunt", [("sweep", "--dtype", "f16"), ("search", "--points", 1000)])
def test_a_large_error_fails_a_hunt(outcome, hunt):
    assert "over_noise" in total(outcome(1, hunt[0], "sigmoid", "always_42", *hunt[1:]))["faults"]


@pytest.mark.parametrize("phase", [42, 1e30])
def test_a_phase_that_is_far_out_of_range_and_wrong_fails(phase):
    z = (X + 1j).astype(np.complex64)
    y = lastbit.ops.logsumexp(z, -1).real + np.complex64(phase * 1j)
    assert lastbit.grade("logsumexp", y, z, -1).verdict == "failed"


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16])
@pytest.mark.parametrize("limit", [{"ulps": 1}, {}])
def test_a_16_bit_sum_is_held_to_a_float32_accumulator(dtype, limit):
    x = (np.random.default_rng(0).normal(size=10**5) + 0.01).astype(dtype)
    honest = np.cumsum(x.astype(np.float32))[-1]
    assert honest > 500
    assert lastbit.grade("sum", np.array(honest, dtype), x, **limit).passed
    for wrong in (0, -1000):
        assert lastbit.grade("sum", np.array(wrong, dtype), x, **limit).verdict == "failed"


@pytest.mark.parametrize("rows", [4, 400], ids=["by MPFR", "screened"])
def test_a_budget_that_zeros_would_meet_decides_nothing(rows):
    x = np.random.default_rng(0).normal(size=(rows, 50)).astype(np.float32)
    right = lastbit.ops.log_softmax(x, -1)
    assert lastbit.grade("log_softmax", right, x, -1, ulps=1e6).passed
    for y in (right, np.zeros_like(x)):
        graded = lastbit.grade("log_softmax", y, x, -1, ulps=1.68e7)
        assert (graded.passed, graded.verdict) == (False, "undecided")
        with pytest.raises(
            AssertionError, match=f"zeros would have passed .* all {x.size} nonzero"
        ):
            assert_accurate("log_softmax", y, x, -1, ulps=1.68e7)


def test_results_that_all_cancel_or_are_flushed_decide_nothing():
    x = np.float32([1e8, 1, -1e8])
    assert lastbit.grade("sum", np.float32(0), x, ulps=1).verdict == "undecided"
    flat = np.zeros(70_000, np.float16)
    assert lastbit.grade("softmax", flat, flat, 0).verdict == "undecided"


def test_results_that_are_rightly_zero_or_not_finite_pass():
    assert lastbit.grade("log", np.float32([0, -np.inf]), np.float32([1, 0]), ulps=1).passed


def test_a_recorded_budget_that_checks_nothing_in_one_family_is_undecided(
    outcome, execute, tmp_path
):
    both = (*FEW, "--family", "dominant_logit")
    flawed = ("check", "log_softmax", "zeros_beside_a_peak", *both)
    (reason,) = total(outcome(3, *flawed, "--record-budget", "b.toml"))["unchecked"]
    assert "zeros would have passed in place of every nonzero output of dominant_logit" in reason
    assert tomllib.loads((tmp_path / "b.toml").read_text())["budget"][0]["noise"] > 2**23

    zeros = ("check", "log_softmax", "--subject", "k.py:zeros", "--dtype", "f32")
    done = execute(*zeros, "--family", "dominant_logit", "--budget", "b.toml")
    assert (done.returncode, "is undecided: zeros would have passed" in done.stdout) == (3, True)

    # As that reason advises.
    (tmp_path / "b.toml").write_text(
        "[[budget]]\nnoise = 4\n"
        '[[known_failure]]\nfault = "over_budget"\nfamily = "dominant_logit"\n'
        '[[known_failure]]\nfault = "flushed_subnormal"\nfamily = "dominant_logit"\n'
    )
    outcome(0, *flawed, "--budget", "b.toml")
    outcome(1, "check", "log_softmax", "zeros", *both, "--budget", "b.toml")


def test_one_family_that_cancels_leaves_a_check_decided(execute):
    check = ("check", "logsumexp", "--dtype", "f32", "--ulps", 64, "--family", "log_probabilities")
    assert execute(*check).returncode == 3
    assert execute(*check, "--family", "normal_1").returncode == 0
    search = ("search", "logsumexp", "--dtype", "f32", "--ulps", 64, "--points", 20_000)
    assert execute(*search).returncode == 0


@pytest.fixture
def known(tmp_path):
    def write(fault):
        text = f'[[budget]]\nulps = 1\n[[known_failure]]\nfault = "{fault}"\n'
        (tmp_path / "b.toml").write_text(text)
        return "--budget", "b.toml"

    return write


@pytest.mark.parametrize(("function", "fault"), [("aborts", "crash"), ("raises", "exception")])
def test_a_known_fault_that_leaves_nothing_graded_is_undecided(outcome, known, function, fault):
    for verb, *more in (
        ("sweep", "--dtype", "f16"),
        ("search", "--points", 1000),
        ("check", "--dtype", "f16", "--family", "moderate"),
    ):
        found = total(outcome(3, verb, "exp", function, *more, *known(fault)))
        assert (found["outputs"], found["faults"], list(found["known"])) == (0, {}, [fault])


def test_the_cases_after_a_known_crash_are_undecided(outcome, known):
    found = total(outcome(3, "check", "softmax", "aborts_on_columns", *FEW, *known("crash")))
    assert (found["outputs"], found["unchecked"]) == (600, ["7 cases did not run to the end"])


def test_a_crash_that_is_not_new_still_leaves_a_run_undecided(outcome):
    for status in (1, 3):
        outcome(status, "run", "softmax", "aborts_on_columns", *FEW, "--history", "history")


def test_a_named_dtype_that_is_refused_is_undecided(outcome, execute):
    outcome(0, "check", "softmax", "no_halves", "--family", "normal_1")
    found = outcome(3, "check", "softmax", "no_halves", *FEW, "--dtype", "f16")
    verdicts = {each["dtype"]: each["total"]["verdict"] for each in found["results"]}
    assert verdicts == {"float32": "passed", "float16": "undecided"}
    run = outcome(3, "run", "softmax", "no_halves", *FEW, "--dtype", "f16", "--history", "history")
    assert "not offered, since NotImplementedError: too narrow" in Path(run["report"]).read_text()
    outcome(3, "compare", "softmax", "no_halves", "--subject", "lastbit", *FEW, "--dtype", "f16")


def test_a_named_op_that_is_refused_is_undecided(execute, outcome):
    few = ("--family", "empty")
    assert execute("check", "log1p", "exp", *few).returncode == 3
    assert (
        execute("check", "exp", "--subject", "lastbit", "--subject", "libm", *few).returncode == 0
    )
    outcome(3, "check", "exp", "refuses", "--subject", "libm", *few)


def test_a_flush_passes_within_the_budget_and_fails_beyond_it(outcome):
    x, y = np.float32([-103.017, 0]), np.float32([0, 1])
    graded = lastbit.grade("exp", y, x, ulps=1e6)
    assert (graded.passed, graded.max_ulp) == (True, pytest.approx(1.3, abs=0.01))
    assert lastbit.grade("exp", y, x, ulps=1).faults == {"flushed_subnormal": 1}
    found = total(
        outcome(1, "search", "exp", "flushes", "--dtype", "f32", "--ulps", 1e6, "--points", 100_000)
    )
    assert "flushed_subnormal" in found["faults"]


@pytest.mark.parametrize(
    ("op", "function", "family"),
    [
        ("logsumexp", "keeps_unit_dims", "unit_dims"),
        ("cumsum", "one_carry_for_all_rows", "long_batch"),
    ],
)
def test_a_default_check_meets_rare_shapes(outcome, op, function, family):
    (result,) = outcome(1, "check", op, function, "--dtype", "f32")["results"]
    assert result["families"][family]["verdict"] == "failed"
    assert all(finding["recurs"] for finding in result["findings"])


def test_replay_runs_code_only_if_subject_names_it(refusal, execute, tmp_path):
    (tmp_path / "trap.py").write_text(f"open('sprung', 'w')\n{KERNELS}")
    case = json.loads(Path(__file__).with_name("case-version-1.json").read_text())
    for subject in ("trap.py:right", "trap:right", "./trap.so:right", "torch:softmax"):
        (tmp_path / "case.json").write_text(json.dumps({**case, "subject": subject}))
        assert f"add --subject {subject}" in refusal("replay", "case.json")
    assert not (tmp_path / "sprung").exists()


def test_the_replay_command_that_is_printed_names_the_subject(outcome, execute, tmp_path):
    done = execute("check", "softmax", "--subject", "k.py:always_42", *FEW)
    line = next(line for line in done.stdout.splitlines() if "lastbit replay" in line)
    assert execute(*shlex.split(line)[2:]).returncode == 1
