"""Finds the folder that a run works in: one that it left unfinished, or a new one."""

import fcntl
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lastbit._runs import code, identity
from lastbit._runs.journal import Busy, Journal, code_in, plan_in
from lastbit._runs.plan import Plan, Setup
from lastbit_reports.folder import require_claimable
from lastbit_results import files, formats, history, store

Wanted = tuple[Setup, tuple[int, int] | None, str]
"""A setup, a share and a machine."""


def difference(plan: Plan, wanted: Wanted) -> str:
    """Why the plan is not for this, or nothing if it is."""
    setup, share, machine = wanted
    if (plan.setup.request, plan.share) != (setup.request, share):
        return "it was given other options"
    ours = {**setup.identity, "commit": setup.commit, "machine": machine}
    theirs = {**plan.setup.identity, "commit": plan.setup.commit, "machine": plan.machine}
    return identity.differences(ours, theirs) or (
        ""
        if (plan.setup.entries, plan.setup.kernels) == (setup.entries, setup.kernels)
        else "its subjects offered other ops"
    )


def _obstacle(folder: Path, plan: Plan, wanted: Wanted) -> str:
    """Why the unfinished run cannot be resumed for this, or nothing if it can."""
    if why := difference(plan, wanted):
        return why
    name = code.first_changed(code_in(folder) or {})
    return f"{name}, which a subject loaded, has changed" if name else ""


def _resuming(journal: Journal, plan: Plan) -> tuple[Journal, Plan]:
    print(f"Resuming the run in {journal.folder}", file=sys.stderr)
    return journal, plan


def _begun(journal: Journal, plan: Plan) -> tuple[Journal, Plan]:
    journal.begin(plan)
    return journal, plan


def _died_before_its_plan(folder: Path) -> bool:
    journal = folder / store.JOURNAL
    if list(folder.iterdir()) != [journal] or not journal.is_dir():
        return False
    return all(
        path.is_file() and (path.match("lock") or path.match("plan.*.partial"))
        for path in journal.iterdir()
    )


def require_usable(folder: Path) -> None:
    """Raises ValueError unless it is new, empty or an unfinished run."""
    with files.writing_to(folder, "--out"):
        is_unfinished = folder.is_dir() and (_died_before_its_plan(folder) or plan_in(folder))
    if is_unfinished:
        files.make_folder(folder, "--out")
    else:
        store.prepare(folder)


def named(folder: Path, wanted: Wanted, make: Callable[[], Plan]) -> tuple[Journal, Plan]:
    fresh = None if plan_in(folder) else make()
    require_usable(folder)
    journal = Journal(folder)
    plan = plan_in(folder)
    if plan is None:
        return _begun(journal, fresh or make())
    if why := _obstacle(folder, plan, wanted):
        raise ValueError(
            f"{folder} holds an unfinished run that this one cannot resume: {why}; "
            "name a new folder with --out"
        )
    return _resuming(journal, plan)


def _readable_plan(folder: Path) -> Plan | None:
    """A journal is for the build that wrote it, so one that this cannot read is not its own."""
    try:
        return plan_in(folder)
    except ValueError:
        return None


@contextmanager
def beginning_in(parent: Path) -> Iterator[None]:
    """Held while a run makes its folder and its plan, so that no other sees it half begun."""
    files.make_folder(parent, "--out")
    with (parent / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def in_history(folder: Path, wanted: Wanted, make: Callable[[], Plan]) -> tuple[Journal, Plan]:
    # Bad input shows before the history is made.
    fresh = None if folder.exists() else make()
    with beginning_in(folder):
        for run in history.run_folders(folder):
            if _died_before_its_plan(run):
                shutil.rmtree(run)
            elif (plan := _readable_plan(run)) and not _obstacle(run, plan, wanted):
                try:
                    journal = Journal(run)
                except Busy:
                    continue
                if plan_in(run):
                    return _resuming(journal, plan)
                # It ended while this was looking.
                journal.end()
        plan = fresh or make()
        return _begun(Journal(folder / plan.name), plan)


def require_history(folder: Path) -> None:
    """Makes the history, or raises ValueError if it cannot take another run and its report."""
    files.make_folder(folder, "--history")
    require_claimable(folder / "report", "--history")
    if (folder / store.LAST_FILE).exists() or (folder / store.JOURNAL).exists():
        raise ValueError(f"{folder} is a run, not a folder of runs; name the folder above it")
    for path in folder.glob(f"*/{store.LAST_FILE}"):
        try:
            store.read(path, dict)
        except formats.NewerFormat:
            raise
        except (ValueError, OSError):
            # The site will name it.
            continue
