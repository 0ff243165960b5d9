"""Exit statuses and progress bars. Results go to stdout, and progress to stderr."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum

import rich.progress
from rich.console import Console

from lastbit._system.workers import Progress
from lastbit_results import schema, verdicts

# Wide enough for any table when piped. Users' text is never read as markup.
out = Console(markup=False, highlight=False, emoji=False)
if not out.is_terminal:
    out.width = 160


class Status(IntEnum):
    PASSED = 0
    FAILED = 1
    BAD_USAGE = 2
    UNDECIDED = 3


STATUS = {"passed": Status.PASSED, "failed": Status.FAILED, "undecided": Status.UNDECIDED}


def outcome_of(
    found: Sequence[schema.AccuracyResult], verdict: schema.Verdict | None = None
) -> tuple[Status, dict[str, object]]:
    verdict = verdict or verdicts.overall(found)
    max_ulp = max((result["total"]["max_ulp"] for result in found), default=None)
    return STATUS[verdict], {"passed": verdict == "passed", "verdict": verdict, "max_ulp": max_ulp}


def print_json(document: dict[str, object]) -> None:
    print(json.dumps(document, allow_nan=False))


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    columns = (
        rich.progress.TextColumn(f"{label:<11}"),
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TimeElapsedColumn(),
    )
    # Redrawn only between units of work: a thread that animates it would disturb the benchmarks.
    with rich.progress.Progress(*columns, console=Console(stderr=True), auto_refresh=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total, refresh=True)
