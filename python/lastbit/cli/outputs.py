"""What commands leave behind: saved cases, runs, reports and an exit status."""

import sys
import tempfile
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from lastbit._suite import Profile, cases, cuda_status, environment
from lastbit.cli.terminal import Status, progress_bar
from lastbit_reports import figures, results, store

STATUS = {"passed": Status.PASSED, "failed": Status.FAILED, "undecided": Status.UNDECIDED}


def outcome(found: Sequence[results.AccuracyResult]) -> tuple[Status, dict[str, object]]:
    verdict = figures.overall(found)
    max_ulp = max(result["total"]["max_ulp"] for result in found)
    return STATUS[verdict], {"passed": verdict == "passed", "verdict": verdict, "max_ulp": max_ulp}


def case_folder(named: Path | None) -> Path:
    """A folder that the user names is tried before any work is done."""
    if named:
        named.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=named).close()
    return named or Path("lastbit-cases")


def save_cases(saved: Sequence[cases.SavedCase], folder: Path) -> Path | None:
    """Returns the folder if they are in it. The findings matter more than a failure to save."""
    try:
        for case in saved:
            cases.save(case, folder)
    except OSError as error:
        print(
            f"lastbit: the cases were not saved: {error}; name a folder with --cases",
            file=sys.stderr,
        )
        return None
    return folder


def write_report(run: results.Run, folder: Path) -> Path:
    # Only here, since matplotlib takes a second to load.
    from lastbit_reports import site

    with progress_bar("Reporting") as progress:
        return site.build(run, folder, progress).resolve()


def save_run(
    folder: Path,
    started: datetime,
    profile: Profile,
    seed: int,
    accuracy: results.Accuracy,
    timings: list[results.Timing],
) -> tuple[results.Run, Path]:
    """Returns the run and its report's first page."""
    info: results.RunInfo = {
        "profile": profile.value,
        "seed": str(seed),
        "started": started.isoformat(timespec="seconds"),
        "environment": environment.describe(),
        "cuda": cuda_status.describe(accuracy["results"], started.date()),
    }
    run = results.Run(info, accuracy, timings)
    store.save(run, folder)
    return run, write_report(run, folder / "report")
