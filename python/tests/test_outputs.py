"""Where the commands write: any path will do, and nothing of the user's is lost."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SAVED_RUN = Path(__file__).parents[2] / "results/tests/stored/version-1"
FEW = ("log1p", "--dtype", "f16", "--family", "edge_cases")
RUN = ("run", *FEW, "--subject", "lastbit:cuda-emulated")
GATE = ("gate", shutil.which("true"), shutil.which("true"))
NEW_FOLDERS = [(*RUN, "--out"), ("check", *FEW, "--out"), ("report", SAVED_RUN, "--out")]
SHARED_FOLDERS = [
    (*RUN, "--history"),
    ("check", *FEW, "--cases"),
    ("sweep", "log1p", "--dtype", "f16", "--cases"),
    ("search", "log1p", "--points", 100, "--cases"),
]
FILES = [("check", *FEW, "--record-budget"), (*GATE, "--markdown"), (*GATE, "--junit")]


def each_of(commands):
    return pytest.mark.parametrize("line", commands, ids=lambda line: f"{line[0]} {line[-1]}")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def theirs(tmp_path):
    """A folder whose files have the names that lastbit's do. None of them may change."""
    folder = tmp_path / "theirs"
    for name in ("notes.txt", "index.html", "report/index.html", "old/journal/lock/key"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")
    before = contents(folder)
    yield folder
    assert contents(folder) == before


@each_of(NEW_FOLDERS + SHARED_FOLDERS + FILES)
@pytest.mark.parametrize("place", ["notes.txt", "notes.txt/below"])
def test_a_file_is_never_replaced(refusal, theirs, line, place):
    said = refusal(*line, theirs / place)
    assert str(theirs / place) in said
    assert line[-1] in said or "remove it" in said


@each_of([*NEW_FOLDERS, (*RUN, "--history"), *FILES])
def test_a_folder_in_use_is_refused_before_any_work(refusal, theirs, line):
    said = refusal(*line, theirs)
    assert said.startswith("lastbit: ")
    assert str(theirs) in said


@each_of(NEW_FOLDERS + SHARED_FOLDERS + FILES)
def test_a_place_that_takes_no_files_is_named_with_its_option(refusal, line):
    said = refusal(*line, "/proc/lastbit")
    assert said.startswith("lastbit: cannot write to /proc/lastbit: ")
    assert f"name another place with {line[-1]}" in said


def test_a_folder_without_permission(tmp_path):
    (tmp_path / "locked").mkdir(0o555)
    # Root writes anywhere, until it gives up the capability.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if subprocess.run([*as_user, "touch", "locked/x"], cwd=tmp_path, check=False).returncode == 0:
        pytest.skip("this file system does not enforce permissions")
    line = [*as_user, sys.executable, "-m", "lastbit", *RUN, "--out", "locked"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
    reason = os.strerror(errno.EACCES)
    expected = f"lastbit: cannot write to locked: {reason}; name another place with --out\n"
    assert (done.returncode, done.stderr) == (2, expected)


def test_merge_keeps_to_the_same_rules(execute, refusal, theirs):
    assert execute(*RUN, "--shard", "1/1", "--out", "part").returncode == 0
    for option in ("--out", "--history"):
        for place in (theirs, theirs / "notes.txt", "/proc/lastbit"):
            assert option in refusal("merge", "part", option, place)


def test_a_history_leaves_other_folders_alone(execute, tmp_path):
    (tmp_path / "runs/old/journal/lock").mkdir(parents=True)
    (tmp_path / "runs/old/journal/lock/key").write_text("mine")
    assert execute(*RUN, "--history", "runs").returncode == 0
    assert (tmp_path / "runs/old/journal/lock/key").read_text() == "mine"


def test_the_gates_summaries_cannot_share_a_file(refusal):
    assert "a file of its own" in refusal(*GATE, "--markdown", "both", "--junit", "./both")


@pytest.mark.skipif(
    not __file__.isascii(), reason="in that locale Python cannot read this checkout's .pth file"
)
def test_a_locale_of_ascii_changes_no_verdict(command, tmp_path):
    env = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    line = ("check", "exp", "--subject", "libm", "--dtype", "f32", "--family", "edge_cases")
    done = command(*line, "--out", "été", cwd=tmp_path, env=env)
    assert done.returncode == 0, done.stderr
    assert f"Report: {tmp_path}/été/report/index.html" in done.stdout


def test_paths_may_have_spaces_and_accents(execute, tmp_path):
    folder = tmp_path / "mes données (été)"
    folder.mkdir()
    (folder / "noyau précis.py").write_text("import numpy\nf = lambda x: numpy.log1p(x) * 1.01")
    subject = ("--subject", f"{folder}/noyau précis.py:f")
    check = ("check", *FEW, *subject)
    budget, out = folder / "limite à tenir.toml", folder / "résultat 1"
    assert execute(*check, "--record-budget", budget).returncode == 0
    assert execute(*check, "--budget", budget).returncode == 0
    found = json.loads(execute(*check, "--ulps", 1, "--out", out, "--json").stdout)
    assert "noyau précis.py" in Path(found["report"]).read_text("utf-8")
    assert execute("replay", min((out / "cases").iterdir()), *subject).returncode == 1
