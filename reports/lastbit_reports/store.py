"""Reads and writes a run's folder of JSON files."""

import json
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from lastbit_reports import files
from lastbit_reports.results import Accuracy, Run, RunInfo, Timings

VERSION = 1
LAST_FILE = "run.json"
"""Written last, so that its presence means that the run is complete."""
JOURNAL = "journal"
"""The subfolder in which a run keeps its work until it has ended."""
MOST_BYTES = 1 << 30
"""Of one JSON file. The largest case that can be replayed is smaller."""

_Content = TypeVar("_Content")


class NewerFormat(ValueError):
    """The file is from a later release, and may well be sound."""


def prepare(folder: Path) -> None:
    """Makes sure, before any work is done, that a run can be saved here and replaces nothing."""
    if files.is_in_use(folder, "--out"):
        raise ValueError(f"{folder} exists and is not an empty folder; name a new one with --out")
    files.make_folder(folder, "--out")


def _encode(content: Mapping[str, object], version: int = VERSION) -> bytes:
    document = {"version": version, **content}
    return json.dumps(document, allow_nan=False, separators=(",", ":")).encode()


def write(path: Path, content: Mapping[str, object], version: int = VERSION) -> None:
    files.replace(path, _encode(content, version))


def contents(run: Run) -> dict[str, bytes]:
    return {
        "accuracy.json": _encode(run.accuracy),
        "timings.json": _encode({"timings": run.timings}),
        LAST_FILE: _encode(run.info),
    }


def save(run: Run, folder: Path) -> None:
    for name, content in contents(run).items():
        files.replace(folder / name, content)


_validator: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def _bytes_of(path: Path) -> bytes:
    return files.read(path, MOST_BYTES, "a result or a case")


def damaged(path: Path, how: str) -> ValueError:
    return ValueError(f"{path} {how}; use the file as lastbit wrote it")


def read(path: Path, kind: type[_Content], newest: int = VERSION) -> _Content:
    data = _bytes_of(path)
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise damaged(path, f"is not valid JSON: {error}") from None
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > newest:
        raise NewerFormat(
            f"{path} has format version {version}, but this lastbit reads up to {newest}; upgrade"
        )
    if version != newest:
        raise damaged(path, f"is not a lastbit result file: its version is {version!r}")
    try:
        content: _Content = _validator(kind).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise damaged(path, f"is damaged at {field}: {first['msg']}") from None
    return content


def skim(path: Path, kind: type[_Content]) -> _Content:
    """As read(), but several times as fast if `kind` omits most fields. It must fix `version`."""
    try:
        content: _Content = _validator(kind).validate_json(_bytes_of(path))
    except ValidationError:
        return read(path, kind)
    return content


def load(folder: Path) -> Run:
    info = read(folder / LAST_FILE, RunInfo)
    accuracy = read(folder / "accuracy.json", Accuracy)
    for result in accuracy["results"]:
        if result["op"] not in accuracy["ops"]:
            raise damaged(folder / "accuracy.json", f"does not describe op {result['op']!r}")
    return Run(info, accuracy, read(folder / "timings.json", Timings)["timings"])
