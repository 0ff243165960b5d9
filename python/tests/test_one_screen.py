"""A command leads with its verdict and its worst case, and leaves the rest to a report."""

import shlex
from pathlib import Path

CHECK = ("check", "softmax", "--subject", "naive:unshifted", "--family", "every_binade")


def test_a_failure_fits_one_screen_and_leaves_a_report(execute, tmp_path):
    (tmp_path / "lastbit-reports").mkdir()
    (tmp_path / "lastbit-reports/notes.txt").write_text("mine")
    done = execute(*CHECK, "--dtype", "float32")
    lines = done.stdout.splitlines()
    assert (done.returncode, len(lines) <= 24) == (1, True)
    assert lines[0].startswith("FAILED: softmax float32 naive:unshifted: ")
    assert lines[1] == "The worst case: wrong class"
    page = Path(lines[-1].removeprefix("Report: "))
    assert "over budget" in page.with_name("op-softmax.html").read_text()
    assert (tmp_path / "lastbit-reports/notes.txt").read_text() == "mine"

    (replay,) = (line for line in lines if line.startswith("  replay"))
    again = execute(*shlex.split(replay)[2:])
    assert again.stdout.startswith("FAILED: softmax float32 naive:unshifted: 1 wrong class")


def test_many_checks_fit_too_with_the_failed_ones_first(execute, monkeypatch):
    # Plots for each of them would take long, and the test above has seen a report.
    monkeypatch.setattr("lastbit.cli.outputs.write_report", lambda *_: (None, Path("page")))
    subjects = ("--subject", "lastbit", "--subject", "naive")
    done = execute("check", "softmax", "log_softmax", *subjects, "--family", "edge_cases")
    lines = done.stdout.splitlines()
    assert len(lines) == 24
    assert lines[0].startswith("FAILED: of 24 checks, ")
    assert lines[-2].startswith("The report has the other checks: ")
    assert lines[-3].split()[-1] == "failed"


def test_a_pass_and_json_leave_no_report(execute, tmp_path):
    done = execute("check", "softmax", "--dtype", "float32", "--family", "edge_cases")
    assert done.stdout.startswith("PASSED: softmax float32 lastbit: ")
    assert execute(*CHECK, "--dtype", "float32", "--json").returncode == 1
    assert not (tmp_path / "lastbit-reports").exists()


def test_everything_is_printed_if_there_can_be_no_report(execute, tmp_path):
    (tmp_path / "lastbit-reports").write_text("mine")
    done = execute(*CHECK, "--dtype", "float32")
    assert (done.returncode, "the report was not written" in done.stderr) == (1, True)
    assert done.stdout == execute(*CHECK, "--dtype", "float32", "--verbose").stdout
    assert "naive:unshifted: over budget" in done.stdout
    assert (tmp_path / "lastbit-reports").read_text() == "mine"
