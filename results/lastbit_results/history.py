"""Reads a folder of runs, keeping only a few figures of each."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, NotRequired

from typing_extensions import TypedDict

from lastbit_results import figures, formats, store
from lastbit_results.schema import Budget, Magnitude, Run, RunInfo, Timing, Timings, Verdict

Mapper = Callable[[Callable[[Any], Any], Sequence[Any], str], list[Any]]
"""Applies a function to each task, perhaps in other processes. The last argument is a label."""

Key = tuple[str, str, str]
"""An op, a dtype and a subject."""


def in_turn(work: Callable[[Any], Any], tasks: Sequence[Any], _label: str) -> list[Any]:
    return list(map(work, tasks))


class Counts(TypedDict):
    verdict: Verdict
    calls: int
    outputs: int
    faults: dict[str, int]


class _Total(TypedDict):
    verdict: Verdict
    faults: dict[str, int]
    budget: Budget | None
    measured: int
    max_ulp: Magnitude
    ulps_needed: Magnitude


class _Result(TypedDict):
    op: str
    dtype: str
    subject: str
    is_baseline: bool
    is_external: bool
    total: _Total
    families: dict[str, Counts]


class _Op(TypedDict):
    subjects: dict[str, str]


class _Input(TypedDict):
    family: str
    state: str
    fault: str | None


class _Kernel(TypedDict):
    name: str
    dtype: str
    subject: str
    verdict: Verdict
    fault: str | None
    worst: Magnitude | None
    inputs: list[_Input]


class _Accuracy(TypedDict):
    ops: dict[str, _Op]
    results: list[_Result]
    kernels: NotRequired[list[_Kernel]]


class Speed(NamedTuple):
    """Of an op's first workload on one thread."""

    ns_per_element: float
    speedup: float | None
    """Over the fastest naive variant."""
    share_of_copy: float | None


class Check(NamedTuple):
    verdict: Verdict
    is_baseline: bool
    is_naive: bool
    max_ulp: float
    ulps: float | None
    """The worst error once cancellation is allowed for, and at least a correct rounding's."""
    faults: dict[str, int]
    speeds: dict[str, Speed]
    """By size."""
    has_budget: bool
    inputs: tuple[str, str]
    """The profile and the seed."""
    failed_families: dict[str, Counts]
    is_declared: bool = False
    """If so, it has no errors in ULP, and its faults are counted by input."""
    over_noise: float | None = None
    """A declared kernel's worst error."""
    over_reference: float | None = None
    """A declared kernel's speed."""


@dataclass(frozen=True)
class Night:
    name: str
    info: RunInfo
    started: datetime
    checks: dict[Key, Check]
    descriptions: dict[str, str]


@dataclass(frozen=True)
class History:
    nights: list[Night]
    """From the first to start to the last."""
    latest: Run
    latest_folder: Path | None
    left_out: dict[str, str]
    """The unfinished and the damaged runs, each with the reason."""
    has_later_run: bool = False
    """Whether one of those may be later than `latest`."""


def _speeds(timings: Sequence[Timing]) -> dict[Key, dict[str, Speed]]:
    found: dict[Key, dict[str, Speed]] = {}
    for (op, dtype, size), group in figures.headline_groups(timings).items():
        naive = min(map(figures.ns_per_element, filter(figures.is_naive, group)), default=None)
        for timing in group:
            time = figures.ns_per_element(timing)
            speed = Speed(time, naive and naive / time, figures.share_of_copy(timing, group))
            found.setdefault((op, dtype, timing["subject"]), {})[size] = speed
    return found


def _of_kernel(result: Any, info: RunInfo, timings: Sequence[Timing]) -> Check:
    failed = [each for each in result["inputs"] if each["state"] == "failed"]
    tried = Counter(each["family"] for each in result["inputs"])
    families: dict[str, Counts] = {
        family: {
            "verdict": "failed",
            "calls": tried[family],
            "outputs": tried[family],
            "faults": Counter(each["fault"] for each in failed if each["family"] == family),
        }
        for family in dict.fromkeys(each["family"] for each in failed)
    }
    return Check(
        result["verdict"],
        is_baseline=False,
        is_naive=False,
        max_ulp=0,
        ulps=None,
        faults=Counter([each["fault"] for each in failed] or filter(None, [result["fault"]])),
        speeds={},
        has_budget=False,
        inputs=(info["profile"], info["seed"]),
        failed_families=families,
        is_declared=True,
        over_noise=result["worst"],
        over_reference=figures.kernel_speedup(result, timings),
    )


def night_of(name: str, info: RunInfo, accuracy: Any, timings: Sequence[Timing]) -> Night:
    speeds = _speeds(timings)
    checks = {}
    for result in accuracy["results"]:
        key, total = (result["op"], result["dtype"], result["subject"]), result["total"]
        checks[key] = Check(
            total["verdict"],
            result["is_baseline"],
            result["is_baseline"] and not result["is_external"],
            total["max_ulp"],
            max(total["ulps_needed"], 0.5) if total["measured"] else None,
            total["faults"],
            speeds.get(key, {}),
            total["budget"] is not None,
            ("survey" if info.get("is_survey") else info["profile"], info["seed"]),
            {
                family: counts
                for family, counts in result["families"].items()
                if counts["verdict"] == "failed" and not result["is_baseline"]
            },
        )
    for result in accuracy.get("kernels", ()):
        checks[result["name"], result["dtype"], result["subject"]] = _of_kernel(
            result, info, timings
        )
    descriptions = {k: v for op in accuracy["ops"].values() for k, v in op["subjects"].items()}
    return Night(name, info, datetime.fromisoformat(info["started"]), checks, descriptions)


def of_one(run: Run, folder: Path | None = None) -> History:
    return History([night_of("run", run.info, run.accuracy, run.timings)], run, folder, {})


def _read(folder: Path) -> Night | str:
    """A night, or why there is none."""
    if not (folder / store.LAST_FILE).exists():
        return "it is unfinished"
    try:
        info = store.read(folder / store.LAST_FILE, RunInfo)
        accuracy = store.read(folder / "accuracy.json", _Accuracy)
        timings = store.read(folder / "timings.json", Timings)["timings"]
    except formats.NewerFormat:
        raise
    except (ValueError, OSError) as error:
        return _reason(error, folder)
    return night_of(folder.name, info, accuracy, timings)


def _reason(error: Exception, folder: Path) -> str:
    """Without the history's path, which is no business of a published page."""
    if isinstance(error, OSError):
        return f"{Path(error.filename).name} cannot be read: {error.strerror}"
    return str(error).replace(f"{folder}/", "")


def run_folders(folder: Path) -> list[Path]:
    """Finished or not."""
    parts = (store.LAST_FILE, "accuracy.json", "timings.json", store.JOURNAL)
    return sorted(
        each
        for each in folder.iterdir()
        if each.is_dir() and any((each / part).exists() for part in parts)
    )


def require_runs(folder: Path) -> None:
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder; name that of a run, or a folder of runs")
    if not any((each / store.LAST_FILE).exists() for each in (folder, *run_folders(folder))):
        begun = [
            each.name for each in (folder, *run_folders(folder)) if (each / store.JOURNAL).exists()
        ]
        unfinished = f"; unfinished: {', '.join(begun)}" if begun else ""
        raise ValueError(f"{folder} holds no complete run{unfinished}; `lastbit run` makes one")


def load(folder: Path, mapper: Mapper = in_turn) -> History:
    """Of a run, or of a folder of runs. Raises ValueError if any has a newer format."""
    if (folder / store.LAST_FILE).exists():
        return of_one(store.load(folder), folder)
    folders = run_folders(folder)
    found = dict(zip(folders, mapper(_read, folders, "Reading"), strict=True))
    left_out = {path.name: why for path, why in found.items() if isinstance(why, str)}
    nights = [night for night in found.values() if isinstance(night, Night)]
    nights.sort(key=lambda night: (night.started, night.name))

    while nights:
        last = folder / nights[-1].name
        try:
            # A run's name starts with its time, which is all that is known of one that is left out.
            has_later = any(name > last.name for name in left_out)
            return History(nights, store.load(last), last, left_out, has_later)
        except (ValueError, OSError) as error:
            left_out[nights.pop().name] = _reason(error, last)
    reasons = "".join(f"; {name}: {why}" for name, why in left_out.items())
    raise ValueError(f"{folder} holds no complete run{reasons}")
