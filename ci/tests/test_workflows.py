"""The scripts behind the workflows."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def test_two_jobs_that_push_at_once_both_keep_their_runs(tmp_path):
    run(tmp_path, "git", "init", "--bare", "origin")
    for job in ("first", "second", "later"):
        run(tmp_path, "git", "clone", "origin", job)
    for job in ("first", "second"):
        run(tmp_path / job, ROOT / "ci/history", "pull")
        for name in (job, "report"):
            (tmp_path / job / "lastbit-history" / name).mkdir()
            (tmp_path / job / "lastbit-history" / name / "file").write_text(job)
    for job in ("first", "second", "second"):
        run(tmp_path / job, ROOT / "ci/history", "push")

    run(tmp_path / "later", ROOT / "ci/history", "pull")
    kept = (tmp_path / "later/lastbit-history").glob("*/file")
    assert sorted(path.parent.name for path in kept) == ["first", "second"]


def test_workflows_run_only_the_scripts():
    workflows = "".join(path.read_text() for path in ROOT.glob(".github/workflows/*.yml"))
    commands = re.findall(r"\brun: (.+)", workflows)
    assert {"ci/test", "ci/gate", "ci/nightly"} <= {command.split()[0] for command in commands}
    for command in commands:
        assert re.fullmatch(r"ci/[\w-]+( [\w-]+)*", command)
        assert (ROOT / command.split()[0]).is_file()


def test_the_nightly_runs_every_check_that_has_a_slow_form():
    nightly = (ROOT / ".github/workflows/nightly.yml").read_text()
    slow = [path for path in ROOT.glob("ci/*") if path.is_file() and "--slow" in path.read_text()]
    assert len(slow) >= 3
    assert [path for path in slow if f"run: ci/{path.name} --slow" not in nightly] == []


def test_no_action_is_older_than_its_first_release_on_node_24():
    first = {
        "actions/checkout": 5,
        "actions/deploy-pages": 5,
        "actions/setup-python": 6,
        "actions/upload-artifact": 6,
        "actions/upload-pages-artifact": 5,
        "mamba-org/setup-micromamba": 3,
    }
    files = [*ROOT.glob(".github/workflows/*.yml"), *ROOT.glob("examples/python-repository/*.yml")]
    workflows = "".join(path.read_text() for path in files)
    used = re.findall(r"uses: (\S+)@v(\d+)", workflows)
    assert len(used) == workflows.count("uses:")
    assert [(action, major) for action, major in used if int(major) < first[action]] == []
