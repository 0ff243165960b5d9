"""Reads and writes a run's folder of JSON files."""

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from lastbit_reports.results import Accuracy, Run, RunInfo, Timings

VERSION = 1

_Content = TypeVar("_Content")


def prepare(folder: Path) -> None:
    """Makes sure, before any work is done, that a run can be saved here and replaces nothing."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} exists and is not an empty folder; name a new one with --out")
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def write(path: Path, content: Mapping[str, object], version: int = VERSION) -> None:
    """The file appears whole or not at all."""
    partial = path.with_suffix(f".{os.getpid()}.partial")
    with partial.open("w", encoding="utf-8") as file:
        json.dump({"version": version, **content}, file, allow_nan=False, separators=(",", ":"))
        file.flush()
        os.fsync(file.fileno())
    partial.rename(path)


def save(run: Run, folder: Path) -> None:
    write(folder / "accuracy.json", run.accuracy)
    write(folder / "timings.json", {"timings": run.timings})
    # Last, so that its presence means that the run is complete.
    write(folder / "run.json", run.info)


def read(path: Path, kind: type[_Content], newest: int = VERSION) -> _Content:
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > newest:
        raise ValueError(
            f"{path} has format version {version}, but this lastbit reads up to {newest}; upgrade"
        )
    if version != newest:
        raise ValueError(f"{path} is not a lastbit result file: its version is {version!r}")
    try:
        return TypeAdapter(kind).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise ValueError(f"{path} is damaged at {field}: {first['msg']}") from None


def load(folder: Path) -> Run:
    info = read(folder / "run.json", RunInfo)
    accuracy = read(folder / "accuracy.json", Accuracy)
    for result in accuracy["results"]:
        if result["op"] not in accuracy["ops"]:
            raise ValueError(f"{folder / 'accuracy.json'} does not describe op {result['op']!r}")
    return Run(info, accuracy, read(folder / "timings.json", Timings)["timings"])


def latest(folder: Path) -> Path:
    """The folder itself if it is a run, and otherwise the last to start of the runs in it."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    if (folder / "run.json").exists():
        return folder
    runs = sorted(folder.glob("*/run.json"))
    if not runs:
        raise ValueError(f"{folder} holds no complete run: no run.json is in it or its subfolders")
    return max(runs, key=lambda path: read(path, RunInfo)["started"]).parent
