"""The data that a report offers."""

import csv
import io
from collections.abc import Iterator, Sequence

from lastbit_results import store
from lastbit_results.history import History, Night, Speed

_SIZES = ("cache", "large")
_OF_KERNELS = ("over_noise", "over_reference")


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def _table(nights: Sequence[Night]) -> str:
    file = io.StringIO()
    writer = csv.writer(file)
    names = ("run", "started", "machine", "commit", "op", "dtype", "subject", "verdict")
    speeds = [f"{size}_{field}" for size in _SIZES for field in Speed._fields]
    writer.writerow([*names, "max_ulp", "worst_ulp", "faults", *speeds, *_OF_KERNELS])
    for night in nights:
        run = [night.name, night.info["started"], night.info["machine"], night.info["commit"]]
        run = list(map(_as_text, run))
        for key, check in night.checks.items():
            own = [
                None if check.is_declared else check.max_ulp,
                check.ulps,
                sum(check.faults.values()),
            ]
            own += [x for size in _SIZES for x in check.speeds.get(size, (None,) * 3)]
            own += [getattr(check, name) for name in _OF_KERNELS]
            numbers = ["" if x is None else f"{x:.7g}" for x in own]
            writer.writerow([*run, *map(_as_text, key), check.verdict, *numbers])
    return file.getvalue()


def files(history: History) -> Iterator[tuple[str, str | bytes]]:
    """The latest run whole, and the main figures of every run."""
    yield "history.csv", _table(history.nights)
    yield from store.contents(history.latest).items()
    for case in history.latest_folder.glob("cases/*") if history.latest_folder else ():
        if case.suffix in (".json", ".py"):
            yield f"cases/{case.name}", case.read_bytes()
