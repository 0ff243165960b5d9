"""Reads and writes a run's folder of JSON files."""

import json
import os
import tempfile
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from lastbit_reports.results import Accuracy, Run, RunInfo, Timings

VERSION = 1
LAST_FILE = "run.json"
"""Written last, so that its presence means that the run is complete."""
JOURNAL = "journal"
"""The subfolder in which a run keeps its work until it has ended."""

_Content = TypeVar("_Content")


class NewerFormat(ValueError):
    """The file is from a later release, and may well be sound."""


def prepare(folder: Path) -> None:
    """Makes sure, before any work is done, that a run can be saved here and replaces nothing."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} exists and is not an empty folder; name a new one with --out")
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def replace(path: Path, content: bytes, *, sync: bool = True) -> None:
    """The file appears whole or not at all."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)


def _encode(content: Mapping[str, object], version: int = VERSION) -> bytes:
    document = {"version": version, **content}
    return json.dumps(document, allow_nan=False, separators=(",", ":")).encode()


def write(path: Path, content: Mapping[str, object], version: int = VERSION) -> None:
    replace(path, _encode(content, version))


def contents(run: Run) -> dict[str, bytes]:
    return {
        "accuracy.json": _encode(run.accuracy),
        "timings.json": _encode({"timings": run.timings}),
        LAST_FILE: _encode(run.info),
    }


def save(run: Run, folder: Path) -> None:
    for name, content in contents(run).items():
        replace(folder / name, content)


_validator: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def read(path: Path, kind: type[_Content], newest: int = VERSION) -> _Content:
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > newest:
        raise NewerFormat(
            f"{path} has format version {version}, but this lastbit reads up to {newest}; upgrade"
        )
    if version != newest:
        raise ValueError(f"{path} is not a lastbit result file: its version is {version!r}")
    try:
        content: _Content = _validator(kind).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise ValueError(f"{path} is damaged at {field}: {first['msg']}") from None
    return content


def skim(path: Path, kind: type[_Content]) -> _Content:
    """As read(), but several times as fast if `kind` omits most fields. It must fix `version`."""
    try:
        content: _Content = _validator(kind).validate_json(path.read_bytes())
    except ValidationError:
        return read(path, kind)
    return content


def load(folder: Path) -> Run:
    info = read(folder / LAST_FILE, RunInfo)
    accuracy = read(folder / "accuracy.json", Accuracy)
    for result in accuracy["results"]:
        if result["op"] not in accuracy["ops"]:
            raise ValueError(f"{folder / 'accuracy.json'} does not describe op {result['op']!r}")
    return Run(info, accuracy, read(folder / "timings.json", Timings)["timings"])
