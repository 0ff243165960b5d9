"""What commands leave behind: saved cases, runs and reports."""

import itertools
import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from lastbit._checks import cuda_status
from lastbit._checks.cases import SavedCase
from lastbit._names import Profile
from lastbit._system import environment
from lastbit._system.workers import Workers
from lastbit_results import files, history, schema, store
from lastbit_results.formatting import printable


def case_folder(named: Path | None) -> Path:
    """A folder that the user names is tried before any work is done."""
    if named:
        files.make_folder(named, "--cases")
    return named or Path("lastbit-cases")


def save_cases(saved: Sequence[SavedCase], folder: Path) -> Path | None:
    """Returns the folder if they are in it. The findings matter more than a failure to save."""
    try:
        for case in saved:
            case.save(folder)
    except OSError as error:
        print(
            f"lastbit: the cases were not saved: {error}; name a folder with --cases",
            file=sys.stderr,
        )
        return None
    return folder


def new_run_folder(started: datetime) -> Path:
    """For a failed check that was given no --out. It is always one that did not exist."""
    parent, name = Path("lastbit-reports"), f"{started:%Y%m%d-%H%M%S}"
    parent.mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = parent / (name if number == 1 else f"{name}-{number}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def write_report(source: Path, out: Path, pool: Workers) -> tuple[history.History, Path]:
    """Of a run or a folder of runs. Returns what it shows, and its first page."""
    # Only here, since matplotlib takes a second to load.
    from lastbit_reports import site

    found, page = site.publish(source, out, pool.map)
    for name, reason in found.left_out.items():
        print(printable(f"lastbit: the run {name} is left out: {reason}"), file=sys.stderr)
    return found, page.resolve()


def save_check(
    folder: Path, started: datetime, profile: Profile, seed: int, accuracy: schema.Accuracy
) -> None:
    is_theirs = "kernels" in accuracy or any(
        result["is_external"] for result in accuracy["results"]
    )
    info: schema.RunInfo = {
        "profile": profile.value,
        "seed": str(seed),
        "started": started.isoformat(timespec="milliseconds"),
        "commit": environment.commit(is_theirs),
        "machine": environment.machine(),
        "work": {},
        "environment": environment.describe(),
        "cuda": cuda_status.describe(accuracy["results"], started.date()),
    }
    store.save(schema.Run(info, accuracy, []), folder)
