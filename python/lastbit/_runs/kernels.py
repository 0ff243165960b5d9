"""The part of a run that is for declared kernels."""

import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from typing_extensions import TypedDict

from lastbit._checks import cases
from lastbit._declared import budgets, finding, timing, verifying
from lastbit._grading.budgets import BudgetFile
from lastbit._names import Profile
from lastbit._runs import code
from lastbit._subjects.names import split
from lastbit._timing import benchmarks
from lastbit._verify import saving
from lastbit_results import formats, history, store
from lastbit_results.formatting import printable
from lastbit_results.schema import KernelResult, Timing

_MOST_REPLAYS = 16
"""For one kernel and dtype. They share its `seconds` with the fresh inputs."""

Replays = dict[str, list[tuple[str, formats.Document]]]
"""Saved cases with their names, by what those start with."""


@dataclass(frozen=True)
class Entry:
    subject: str
    name: str
    dtype: str

    @property
    def prefix(self) -> str:
        return verifying.case_prefix(self.name, self.dtype)


class Piece(TypedDict):
    result: KernelResult
    evidence: saving.Evidence | None


class Timed(TypedDict):
    timings: list[Timing]
    reason: str
    """Why there are none."""


def entries(files: Sequence[str], dtypes: Sequence[str]) -> list[Entry]:
    found = [each for file in files for each in finding.find(file, wants_terms=False)]
    finding.require_dtypes(found, dtypes)
    listed = (Entry(e.subject, e.name, dtype) for e in found for dtype in e.dtypes_among(dtypes))
    return list(dict.fromkeys(listed))


def earlier_cases(folder: Path, chosen: Sequence[Entry]) -> Replays:
    """The latest, if there are many. Only their inputs are used, on this run's kernels."""
    runs = [run for run in history.run_folders(folder) if (run / store.LAST_FILE).exists()]
    replays: Replays = {}
    for prefix in {entry.prefix for entry in chosen}:
        paths = {p.name: p for run in runs for p in sorted(run.glob(f"cases/{prefix}-*.json"))}
        for name, path in list(paths.items())[-_MOST_REPLAYS:]:
            try:
                replays.setdefault(prefix, []).append((name, cases.read(path)))
            except formats.NewerFormat:
                raise
            except (ValueError, OSError) as error:
                print(f"lastbit: a case cannot be replayed: {error}", file=sys.stderr)
    return replays


def job(entry: Entry, seed: int, file: BudgetFile | None, replays: Replays) -> verifying.Job:
    return verifying.Job(
        entry.subject,
        entry.dtype,
        seed % 2**63,
        budget=budgets.budget_of(file, entry.subject, entry.name, entry.dtype),
        earlier=replays.get(entry.prefix, ()),
        notes_code=True,
    )


def perform(task: verifying.Job) -> tuple[Mapping[str, object], code.Code]:
    """A Piece as plain data, with the code that gave it. One kernel's error spares the others."""
    started = time.time_ns()
    try:
        outcome = verifying.attempt(task)
    except ValueError as error:
        name, dtype = split(task.subject)[1], str(task.dtype)
        result = verifying.without_inputs(task.subject, name, dtype, "undecided", str(error))
        outcome = verifying.Outcome(result)
    piece = {"result": outcome.result, "evidence": outcome.evidence and asdict(outcome.evidence)}
    return piece, code.of(outcome.files, started)


def measure(entry: Entry, piece: Piece | None, seed: int, profile: Profile) -> Timed:
    """`piece` is None if another part verifies the kernel."""
    if piece and piece["result"]["is_interpreted"]:
        return {"timings": [], "reason": timing.INTERPRETED}
    if piece and not piece["result"]["is_complete"]:
        return {"timings": [], "reason": "it could not be verified in full"}
    effort = benchmarks.SAMPLES[profile], benchmarks.SECONDS_PER_SAMPLE[profile]
    try:
        timings = timing.measure(entry.subject, entry.name, entry.dtype, seed, *effort)
    except ValueError as error:
        return {"timings": [], "reason": printable(str(error))}
    return {"timings": timings, "reason": ""}


def stored(entry: Entry, piece: Piece | None, timed: Timed | None, folder: Path) -> KernelResult:
    """Saves any failure in the folder."""
    if piece is None:
        sentence = f"time ran out before {entry.name} was verified in {entry.dtype}"
        return verifying.without_inputs(
            entry.subject, entry.name, entry.dtype, "undecided", sentence
        )
    result = piece["result"]
    result["name"] = entry.name
    if evidence := piece["evidence"]:
        case = evidence.write(folder, "--out")
        result["case"] = case.name
        result["facts"] += saving.commands(case, entry.subject)
    if timed and timed["reason"]:
        result["facts"].append(("not timed", timed["reason"]))
    return saving.as_stored(result)
