import json
import tomllib
from functools import partial

import numpy as np
import pytest

import lastbit
from lastbit._checks import scheduler
from lastbit._checks.results import collect
from lastbit._checks.shards import checks_of
from lastbit._grading import budgets
from lastbit._grading.budgets import Policy, Where
from lastbit._names import Profile
from lastbit._system import workers

KERNEL = """
import numpy as np
def f(x):
    y = (np.expm1(x.astype("f8")) * (1 + {error})).astype(x.dtype)
    return np.where({is_lost}, x.dtype.type("nan"), y)
"""
LOG_SOFTMAX = """
import numpy as np
def usual(x, dim):
    shifted = x - x.max(dim, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(dim, keepdims=True))
def worse(x, dim):
    return usual(x, dim) * np.float32(1 + 2**-22)
"""
CHECK = (
    "check",
    "expm1",
    "--subject",
    "kernel.py:f",
    "--dtype",
    "f32",
    "--family",
    "special_values",
    "--family",
    "moderate",
)

VERSION_1 = """\
version = 1

[[budget]]
ulps = 4

[[budget]]
op = "softmax"
dtype = "fp32"
ulps = 2.5

[[budget]]
op = "softmax"
dtype = "float32"
family = "masked"
subject = "torch"
ulps = 100

[[known_failure]]
op = "exp"
fault = "wrong_class"
count = 1
reason = "überlauf"
"""


def write_kernel(folder, error=4e-7, is_lost="x == -2"):
    (folder / "kernel.py").write_text(KERNEL.format(error=error, is_lost=is_lost))


def test_a_recorded_file_fails_only_what_gets_worse(as_json, command, tmp_path):
    write_kernel(tmp_path)
    recorded = as_json(0, *CHECK, "--record-budget", "b.toml", cwd=tmp_path)
    file = tomllib.loads((tmp_path / "b.toml").read_text())
    assert 1.25 * recorded["max_ulp"] <= file["budget"][0]["ulps"] < 1.5 * recorded["max_ulp"]
    known = [(each.get("family"), each["fault"], each["count"]) for each in file["known_failure"]]
    assert known == [("special_values", "wrong_class", 2), (None, "wrong_class", 0)]

    def faults(status, **changes):
        write_kernel(tmp_path, **changes)
        return as_json(status, *CHECK, "--budget", "b.toml", cwd=tmp_path)["results"][0]["total"][
            "faults"
        ]

    assert faults(0) == faults(0, error=0, is_lost="False") == {}
    assert list(faults(1, error=7e-7)) == ["over_budget"]
    assert faults(1, is_lost="abs(x) == 2") == {"wrong_class": 4}
    assert list(faults(1, is_lost="abs(x - 1.1) < 0.01")) == ["wrong_class"]

    done = command(*CHECK, "--record-budget", "b.toml", cwd=tmp_path)
    assert (done.returncode, tomllib.loads((tmp_path / "b.toml").read_text())) == (2, file)


def test_a_recorded_file_holds_on_other_seeds_and_fails_a_worse_kernel(execute, tmp_path):
    (tmp_path / "k.py").write_text(LOG_SOFTMAX)

    def check(function, *arguments):
        families = ("--family", "normal_10", "--family", "dominant_logit")
        subject = ("--subject", f"k.py:{function}", "--dtype", "f32")
        return execute("check", "log_softmax", *subject, *families, *arguments, "--json")

    assert check("usual", "--record-budget", "b.toml").returncode == 0
    file = budgets.read(tmp_path / "b.toml")
    assert all(1 < entry.noise < 8 for entry in file.budget)

    plan = partial(checks_of, {("log_softmax", "float32"): [f"{tmp_path}/k.py:usual"]})
    with workers.local(1) as pool:
        for seed in range(1, 13):
            policy = Policy(file=file, inputs=f"--profile quick --seed {seed}")
            shards = plan(["normal_10", "dominant_logit"], Profile.QUICK, seed, 10, policy)
            (graded,) = collect(shards, scheduler.run(shards, policy, pool), policy)
            assert graded.total.passed, seed

    assert check("worse", "--seed", 1).returncode == 0
    done = check("worse", "--budget", "b.toml", "--seed", 1)
    found = json.loads(done.stdout)
    (finding, *_) = (f for f in found["results"][0]["findings"] if f["kind"] == "over_budget")
    case = f"{found['cases']}/{finding['case']}"
    assert json.loads((tmp_path / case).read_text())["noise"] < 8
    assert done.returncode == execute("replay", case, "--subject", "k.py:worse").returncode == 1
    assert execute("replay", case, "--subject", "k.py:usual").returncode != 1


@pytest.mark.parametrize(
    "encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_the_entry_with_the_most_keys_applies(tmp_path, encode):
    (tmp_path / "b.toml").write_bytes(encode(VERSION_1))
    allowance = Policy(file=budgets.read(tmp_path / "b.toml")).allowance
    assert allowance(Where("softmax", "float32", "torch", "masked")) == 100
    assert allowance(Where("softmax", "float32", "jax", "masked")) == 2.5
    assert allowance(Where("softmax", "float64", "torch", "masked")) == 4


def test_what_a_file_leaves_out_is_not_passed_unchecked():
    file = budgets.BudgetFile(budget=[budgets.BudgetEntry(op="exp", ulps=1)])
    with pytest.raises(ValueError, match="no budget for log float32 torch"):
        Policy(file=file).allowance(Where("log", "float32", "torch"))
    assert Policy(3, file).allowance(Where("log", "float32", "torch")) == 3
    assert Policy(file=file).allowance(Where("softmax", "float32", "lastbit")) == "contract"


def test_assert_accurate_takes_a_file(tmp_path):
    (tmp_path / "b.toml").write_text(VERSION_1, "utf-8")
    x = np.float32([0, 0])
    lastbit.testing.assert_accurate("exp", np.float32([np.nan, 1]), x, budget=tmp_path / "b.toml")
    with pytest.raises(AssertionError, match="wrong class in 2 of 2 outputs"):
        lastbit.testing.assert_accurate("exp", x * np.nan, x, budget=tmp_path / "b.toml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ulps = 2.5", "ulp = 2.5", "budget entry 2: unknown key 'ulp'; did you mean 'ulps'?"),
        ("[[known_failure]]", "[[known_failures]]", "did you mean 'known_failure'?"),
        ("ulps = 4", 'ulps = "4"', "budget entry 1 ulps: Input should be a valid number"),
        ("ulps = 4", "ulps = nan", "finite number"),
        ("ulps = 4", "ulps = -1", "greater than or equal to 0"),
        ('"exp"', '"epx"', "did you mean 'exp'?"),
        ('"fp32"', '"flaot32"', "did you mean 'float32'?"),
        pytest.param("ulps = 4", "ulps = " + "[" * 5000, "not valid TOML", id="nested"),
        ('"masked"', '"maskd"', "did you mean 'masked'?"),
        ('"wrong_class"', '"undecided"', "unknown fault 'undecided'"),
        ("version = 1", "version = 4", "format version 4"),
        ("ulps = 4", "ulps = 4\nnoise = 4", "budget entry 1: give either ulps or noise"),
        ("ulps = 4", "", "give either ulps or noise"),
        ("ulps = 4", "noise = 0", "greater than 0"),
        ("ulps = 4", "ulps 4", "not valid TOML"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, old, new, message):
    (tmp_path / "b.toml").write_text(VERSION_1.replace(old, new), "utf-8")
    with pytest.raises(ValueError, match=r"b\.toml") as error:
        budgets.read(tmp_path / "b.toml")
    assert message in str(error.value)


def test_an_unknown_subject_is_refused(tmp_path):
    (tmp_path / "budget.toml").write_text('[[budget]]\nsubject = "troch"\nulps = 4\n')
    with pytest.raises(ValueError, match="did you mean 'torch'"):
        budgets.read(tmp_path / "budget.toml")


@pytest.mark.parametrize("inputs", [("--seed", 1), ("--seed", 2, "--profile", "nightly")])
def test_a_recorded_count_bounds_the_share_on_other_inputs(execute, tmp_path, inputs):
    (tmp_path / "b.toml").write_text(
        'version = 1\nrecorded_with = "--profile quick --seed 0"\nbudget = [{ulps = 1}]\n'
        'known_failure = [{family = "moderate", fault = "wrong_class", count = 2}]\n'
    )
    check = (*CHECK[:6], "--family", "moderate", "--budget", "b.toml", *inputs, "--json")
    for is_lost, status in (("abs(x - 1) < 0.006", 0), ("abs(x - 1) < 0.5", 1), ("True", 1)):
        write_kernel(tmp_path, error=0, is_lost=is_lost)
        done = execute(*check)
        total = json.loads(done.stdout)["results"][0]["total"]
        assert (done.returncode, list(total["faults" if status else "known"])) == (
            status,
            ["wrong_class"],
        )


def test_a_count_holds_as_it_is_where_no_family_makes_the_inputs(tmp_path):
    (tmp_path / "b.toml").write_text(
        VERSION_1.replace("\n", '\nrecorded_with = "--profile quick --seed 0"\n', 1), "utf-8"
    )
    x, y = np.float32([0, 0, 0]), np.float32([np.nan, np.nan, 1])
    assert lastbit.grade("exp", y, x, budget=tmp_path / "b.toml").verdict == "failed"
