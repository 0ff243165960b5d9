"""What the release at 35a3591 stored, in released/. Those files are never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

from lastbit._checks import cases
from lastbit_results import history, store

RELEASED = Path(__file__).with_name("released")
RUNS = [RELEASED / "run", *sorted((RELEASED / "history").iterdir())]
FEW = ("--family", "special_values", "--family", "moderate")


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("folder", RUNS, ids=lambda path: path.name)
def test_a_run_opens_whole(folder):
    for name, content in store.contents(store.load(folder)).items():
        assert json.loads(content) == json.loads((folder / name).read_bytes())


def test_a_run_gives_a_report(execute, released):
    assert execute("report", "run", "--out", "site").returncode == 0
    assert "naive:shifted" in (released / "site/op-logsumexp.html").read_text()


@pytest.mark.parametrize("path", sorted(RELEASED.glob("cases/*")), ids=lambda path: path.stem)
def test_a_case_opens_whole_and_shows_its_fault(execute, released, path):
    stored = json.loads(path.read_bytes())
    assert {"version": 1, **cases.load(path).content} == stored
    done = execute("replay", path, "--subject", stored["subject"], "--json")
    assert done.returncode == 1, done.stderr
    assert stored["kind"] in json.loads(done.stdout)["faults"]


def test_recorded_budgets_hold_the_same_inputs_to_the_same_figures(execute, released):
    check = ("check", "expm1", "--subject", "kernel:expm1", "--dtype", "f32", *FEW, "--json")
    (result,) = json.loads(execute(*check, "--budget", "recorded.toml").stdout)["results"]
    assert result["total"]["faults"] == {}
    assert result["total"]["known"] == {"wrong_class": 2, "wrong_zero_sign": 2}
    assert 0.99 < result["families"]["moderate"]["max_budget_share"] <= 1


def test_a_history_goes_on_and_its_failures_are_not_new(execute, released):
    done = execute(
        *("run", "expm1", "--subject", "kernel:expm1", "--dtype", "f16", *FEW, "--ulps", 2),
        *("--profile", "nightly", "--points", 2000, "--machine", "example", "--seed", 2),
        *("--history", "history", "--json"),
    )
    outcome = json.loads(done.stdout)
    assert (done.returncode, outcome["new_failures"]) == (0, [])
    assert outcome["work"]["replays"] == [1, 1]
    found = history.load(released / "history")
    assert (len(found.nights), found.left_out) == (3, {})

    then, now = (run.held[0]["families"] for run in (store.load(RUNS[-1]), found.latest))
    for family in ("special_values", "moderate", "sweep"):
        for figure in ("outputs", "correctly_rounded", "faults"):
            assert now[family][figure] == then[family][figure]
