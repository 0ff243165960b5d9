"""A kernel for a named op is given only what it takes, and is still put to the test."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from lastbit import _core
from lastbit._checks import limited
from lastbit._names import Profile, case_count
from lastbit._subjects import limits
from lastbit._subjects.functions import FunctionAdapter
from lastbit._subjects.intake import Intake
from lastbit._subjects.stopwatch import Benchmark, Stopwatch

KERNELS = Path(__file__).with_name("limited_kernels.py")
EXAMPLES = Path(__file__).parents[2] / "examples/subjects/rows.py"
ROWS = ("--dim", -1, "--ranks", 2, "--sizes", "8,24", "--layouts", "contiguous")


def families(*names):
    return [word for name in names for word in ("--family", name)]


@pytest.fixture
def found(execute, tmp_path):
    """Runs a command on one of the kernels, which must get nothing outside its limits."""

    def run(status, verb, op, name, *arguments):
        done = execute(verb, op, "--subject", f"{KERNELS}:{name}", *arguments, "--json")
        assert done.returncode == status, done.stderr + done.stdout[:2000]
        assert not (tmp_path / "outside").exists()
        return json.loads(done.stdout)

    return run


def test_flags_fit_the_cases_to_a_plain_function(found):
    some = families("strided", "empty", "unit_dims", "long_rows", "edge_cases")
    (result,) = found(0, "check", "softmax", "plain", "--dtype", "f32", *ROWS, *some)["results"]
    assert result["limits"] == "rank 2; dim -1; row length 8, 24; contiguous; up to 256 rows"
    assert result["families"]["strided"]["calls"] >= 40
    assert result["families"]["long_rows"]["outputs"] == 24


def test_a_fault_is_shrunk_within_the_limits(found, capfd, tmp_path):
    arguments = ("--dtype", "f32", *ROWS, *families("large_offset"))
    (result,) = found(1, "check", "softmax", "unshifted", *arguments)["results"]
    finding = next(each for each in result["findings"] if each["kind"] == "wrong_class")
    assert (finding["recurs"], finding["elements"]) == (True, 8)
    case = tmp_path / "lastbit-cases" / finding["case"]
    saved = limited.limits_saved_in(case, "moved.py:unshifted")
    assert saved.in_words() == "rank 2; dim -1; row length 8, 24; contiguous"
    assert limited.limits_saved_in(case, "torch") == limits.Limits()
    with np.errstate(all="ignore"):
        exec(finding["snippet"], {})
    assert capfd.readouterr().out == "nan\n"
    assert "wrong_class" in found(1, "replay", case, "unshifted", "--out", "again")["faults"]
    assert not (tmp_path / "outside").exists()


def test_an_element_still_dominates_a_row_that_was_made_longer(found):
    arguments = ("--ulps", 100, *families("dominant_logit"))
    (result,) = found(1, "check", "log_softmax", "log_softmax", *arguments)["results"]
    finding = next(each for each in result["findings"] if each["kind"] == "over_budget")
    case = f"lastbit-cases/{finding['case']}"
    assert "over_budget" in found(1, "replay", case, "log_softmax")["faults"]


def test_a_replay_outside_the_limits_says_so(found):
    summary = found(3, "replay", "logsumexp/float32/normal_1/0/0", "logsumexp")
    assert "outside its limits: its rows have length 2" in summary["unchecked"][0]


def test_limits_that_leave_too_little_are_undecided(found):
    arguments = ("--dtype", "f32", *families("empty", "normal_1"), "--dim", -1, "--sizes", 7)
    (result,) = found(3, "check", "softmax", "plain", *arguments, "--multiples", 4)["results"]
    assert result["total"]["unchecked"] == ["its limits leave no input in 2 of the 2 families"]


def test_a_sweep_is_made_in_calls_that_the_kernel_takes(found):
    sweep = found(1, "sweep", "tanh", "tanh", "--dtype", "bfloat16")
    (finding,) = sweep["results"][0]["findings"]
    assert (sweep["points"], finding["recurs"]) == (2**16, True)
    assert finding["witness"]["inputs"]["input"] == ["0x1.8p+1"]


@pytest.mark.parametrize(
    ("dtype", "points"), [("float16", 12), pytest.param("float32", 92_275, marks=pytest.mark.slow)]
)
def test_a_sweep_takes_every_value_in_the_range(found, dtype, points):
    assert found(0, "sweep", "exp", "exp", "--dtype", dtype)["points"] == points


def test_a_search_keeps_to_the_limits(found):
    search = found(0, "search", "exp", "exp", "--dtype", "f32", "--points", 20_000)
    assert search["points"] >= 20_000
    assert 0.49 < search["max_ulp"] <= 0.5


def test_a_comparison_keeps_to_the_limits(found):
    arguments = ("--subject", "lastbit", "--dtype", "f32", *ROWS, *families("tails"))
    (comparison,) = found(0, "compare", "softmax", "plain", *arguments)["comparisons"]
    assert comparison["total"]["level"] > 0
    assert comparison["limits"].startswith("rank 2")


def test_a_slow_kernel_gets_few_rows_at_a_time(found):
    arguments = ("--dtype", "f32", *families("special_tuples"))
    (result,) = found(0, "check", "softmax", "slow", *arguments)["results"]
    assert result["total"]["outputs"] == 12 * 2 + 144 * 2 + 1728 * 3


def test_a_run_records_the_limits_and_saves_each_witness(found, tmp_path):
    found(0, "run", "logsumexp", "logsumexp", *families("edge_cases"), "--out", "run")
    results = json.loads((tmp_path / "run/accuracy.json").read_text())["results"]
    (result,) = (each for each in results if not each["is_baseline"])
    assert result["limits"] in (tmp_path / "run/report/op-logsumexp.html").read_text()
    case = f"run/cases/{result['total']['witnesses']['worst']['case']}"
    assert found(0, "replay", case, "logsumexp")["max_ulp"] == result["total"]["max_ulp"]


@pytest.mark.parametrize(
    ("name", "workload", "is_timed"),
    [
        ("logsumexp", "rows_of_1024", True),
        ("log_softmax", "rows_of_1024", False),
        ("tanh", "between_0_and_1", True),
        ("exp", "between_0_and_1", False),
    ],
)
def test_only_what_it_takes_is_timed(monkeypatch, tmp_path, name, workload, is_timed):
    monkeypatch.chdir(tmp_path)
    threads = _core.get_num_threads()
    with np.errstate():
        stopwatch = Stopwatch({name: FunctionAdapter(str(KERNELS), name)})
        benchmark = Benchmark(name, workload, "float32", "cache", 3 << 12, threads=threads)
        assert bool(stopwatch.prepare(name, list(benchmark), "numpy")) == is_timed


def test_a_declared_kernel_is_a_named_op_too(found, refusal):
    arguments = ("--dtype", "f32", "--dim", -1, *families("edge_cases"))
    (result,) = found(0, "check", "softmax", "declared", *arguments)["results"]
    assert result["limits"] == "rank 2; dim -1; row length a multiple of 8"
    said = refusal("check", "softmax", "--subject", f"{KERNELS}:with_limited_rows", *arguments)
    assert "it limits the size rows" in said


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("tanh", [], "declare dim=, or give check --dim"),
        ("slow", ["--dim", 0], "it is declared for dim -1"),
        ("slow", ["--sizes", "4..9"], "it is declared for other sizes"),
        ("slow", ["--sizes", "9..4"], "--sizes has '9..4'"),
        ("slow", ["--values", "1"], "--values is '1'"),
        ("slow", ["--layouts", "dense"], "contiguous"),
        ("slow", ["--devices", "cuda"], "only PyTorch tensors"),
    ],
)
def test_bad_limits_are_refused(refusal, name, arguments, message):
    assert message in refusal("check", "softmax", "--subject", f"{KERNELS}:{name}", *arguments)


def test_limits_survive_json():
    given = limits.parse(ranks=range(3), sizes=[4, 8], multiples=4, values=(0, math.inf), dim=0)
    text = json.dumps(limits.to_record(given), allow_nan=False)
    assert limits.from_record(json.loads(text)) == given
    with pytest.raises(ValueError, match="not in the form"):
        limits.from_record({"ranks": {"start": 1}})


@pytest.mark.parametrize(
    "takes",
    [
        {"dim": 1, "ranks": [3, 4], "multiples": 7, "values": (-3, 5.1)},
        {"ranks": 1, "sizes": range(3, 20), "layouts": "strided"},
        {"dim": 0, "layouts": "transposed", "values": (0.1, math.inf)},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        ("logaddexp", "bfloat16"),
        ("var", "float16_to_float32"),
        ("logsumexp_backward", "complex64"),
        ("soft_margin_loss_backward", "float32"),
        ("segment_reduce_backward", "float64"),
    ],
)
def test_every_kind_of_op_can_be_fitted(op, dtype, takes):
    intake = Intake(limits.parse(**takes), ["x"])
    (strided,) = (each for each in _core.families(op, dtype) if each.name == "strided")
    family = limited.FittedFamily(op, dtype, "strided", 0, intake)
    for index in range(0, case_count(op, strided, Profile.QUICK), 17)[:4]:
        calls = family.fitted(family.original(index), index)
        assert {(limited.objection_to(call, intake), call.dtype) for call in calls} == {
            (None, dtype)
        }


def test_the_examples_do_as_they_say(execute):
    some = ("--dtype", "f32", *families("large_offset", "empty"), "--json")
    flags = ("--dim", -1, "--ranks", 2)
    assert (
        execute("check", "softmax", "--subject", f"{EXAMPLES}:softmax", *flags, *some).returncode
        == 0
    )
    assert (
        execute("check", "logsumexp", "--subject", f"{EXAMPLES}:logsumexp", *some).returncode == 1
    )


TRITON = """
import torch
import triton
import triton.language as tl

@triton.jit
def kernel(out, x, length, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places, inside = tl.program_id(0) * length + columns, columns < length
    row = tl.load(x + places, mask=inside, other=-float("inf")).to(tl.float32)
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + places, powers / tl.sum(powers, 0), mask=inside)

def softmax(x):
    rows, length = x.shape
    out = torch.empty_like(x)
    kernel[(rows,)](out, x, length, triton.next_power_of_2(length))
    return out
"""


def test_an_interpreted_triton_kernel_needs_no_wrapper(execute, tmp_path):
    (tmp_path / "fused.py").write_text(TRITON)
    arguments = ("--dtype", "bf16", *ROWS, *families("every_binade"), "--json")
    done = execute("check", "softmax", "--subject", "fused.py:softmax", *arguments)
    assert done.returncode == 0, done.stderr + done.stdout[:2000]
    assert json.loads(done.stdout)["results"][0]["limits"].endswith("32 rows, as it is interpreted")
