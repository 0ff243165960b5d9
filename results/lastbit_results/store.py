"""Reads and writes a run's folder of JSON files."""

import json
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from lastbit_results import files
from lastbit_results.formats import RUN, STORED_RUN, Document, Format
from lastbit_results.schema import Accuracy, Run, RunInfo, Timings

LAST_FILE = "run.json"
"""Written last, so that its presence means that the run is complete."""
JOURNAL = "journal"
"""The subfolder in which a run keeps its work until it has ended."""
MOST_BYTES = 1 << 30
"""Of one JSON file. The largest case that can be replayed is smaller."""

_Content = TypeVar("_Content")


def prepare(folder: Path) -> None:
    """Makes sure, before any work is done, that a run can be saved here and replaces nothing."""
    if files.is_in_use(folder, "--out"):
        raise ValueError(f"{folder} exists and is not an empty folder; name a new one with --out")
    files.make_folder(folder, "--out")


def _encode(content: Mapping[str, object], version: int) -> bytes:
    document = {"version": version, **content}
    return json.dumps(document, allow_nan=False, separators=(",", ":")).encode()


def write(path: Path, content: Mapping[str, object], version: int, *, sync: bool = True) -> None:
    files.replace(path, _encode(content, version), sync=sync)


def contents(run: Run) -> dict[str, bytes]:
    version = (STORED_RUN if run.kernels else RUN).version
    return {
        "accuracy.json": _encode(run.accuracy, version),
        "timings.json": _encode({"timings": run.timings}, version),
        LAST_FILE: _encode(run.info, version),
    }


def save(run: Run, folder: Path) -> None:
    for name, content in contents(run).items():
        files.replace(folder / name, content)


_validator: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def damaged(path: Path, how: str) -> ValueError:
    return ValueError(f"{path} {how}; use the file as lastbit wrote it")


def read(path: Path, kind: type[_Content], of: Format = STORED_RUN) -> _Content:
    """In the format's current version, whichever it was written in. `kind` may omit fields."""
    data = files.read(path, MOST_BYTES, "a result or a case")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise damaged(path, f"is not valid JSON: {error}") from None
    version = document.get("version") if isinstance(document, dict) else None
    if not of.has(version, path):
        raise damaged(path, f"is not a lastbit result file: its version is {version!r}")
    return validated(path, document, kind, of)


def validated(path: Path, document: Document, kind: type[_Content], of: Format) -> _Content:
    try:
        content: _Content = _validator(kind).validate_python(of.migrated(document))
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise damaged(path, f"is damaged at {field}: {first['msg']}") from None
    return content


def load(folder: Path) -> Run:
    info = read(folder / LAST_FILE, RunInfo)
    accuracy = read(folder / "accuracy.json", Accuracy)
    for result in accuracy["results"]:
        if result["op"] not in accuracy["ops"]:
            raise damaged(folder / "accuracy.json", f"does not describe op {result['op']!r}")
    return Run(info, accuracy, read(folder / "timings.json", Timings)["timings"])
