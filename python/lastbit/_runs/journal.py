"""The work that a run has done so far, kept in its folder until it has ended.

Each piece is one file under a fixed name, and appears whole or not at all. So nothing is counted
twice, however often the run is killed and resumed. A lock that dies with its process keeps a second
process out. A piece that is damaged all the same, as by a power cut or a copy, counts as not done.
"""

import fcntl
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from lastbit import _core
from lastbit._checks import cases
from lastbit._checks.shards import Found
from lastbit._runs import code
from lastbit._runs.plan import Plan
from lastbit_results import files, store
from lastbit_results.formats import Format

_FORMAT = Format()

_Content = TypeVar("_Content")


class _PlanFile(TypedDict):
    plan: Plan


class _CodeFile(TypedDict):
    code: code.Code


class _ShardFile(TypedDict):
    summaries: list[dict[str, Any]]
    calls: dict[str, cases.Call]


class Busy(ValueError):
    """Another process has the journal."""


def plan_in(folder: Path) -> Plan | None:
    """None unless the folder has a run that has begun and not ended."""
    try:
        return store.read(folder / store.JOURNAL / "plan.json", _PlanFile, _FORMAT)["plan"]
    except (FileNotFoundError, NotADirectoryError):
        return None


def piece_in(folder: Path, name: str, kind: type[_Content]) -> _Content | None:
    """None if it is absent or damaged."""
    try:
        return store.read(folder / store.JOURNAL / f"{name}.json", kind, _FORMAT)
    except (FileNotFoundError, ValueError):
        return None


def code_in(folder: Path) -> code.Code | None:
    """What the subjects had loaded for the pieces. None if that is not known."""
    found = piece_in(folder, "code", _CodeFile)
    return found["code"] if found else None


def pieces_in(folder: Path) -> list[Path]:
    return list((folder / store.JOURNAL).glob("*-*.json"))


class Journal:
    def __init__(self, folder: Path) -> None:
        """Holds the run's folder until it is closed. Raises Busy."""
        self.folder = folder
        self._files = folder / store.JOURNAL
        self._files.mkdir(parents=True, exist_ok=True)
        self._lock = (self._files / "lock").open("a")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise Busy(f"another process is running in {folder}") from None
        for place in (folder, self._files, folder / "cases"):
            for partial in place.glob("*.json.*.partial"):
                partial.unlink()
        self._code = code_in(folder)
        # Nothing shows which code these pieces were for.
        for piece in pieces_in(folder) if self._code is None else ():
            piece.unlink()

    def begin(self, plan: Plan) -> None:
        self.put("plan", {"plan": TypeAdapter(Plan).dump_python(plan, mode="json")})

    def note(self, loaded: code.Code) -> None:
        """Before the piece for which the subjects loaded it."""
        if (known := code.joined(self._code or {}, loaded)) != self._code:
            self.put("code", {"code": known})
            self._code = known

    def put(self, name: str, content: Mapping[str, object]) -> None:
        store.write(self._files / f"{name}.json", content, _FORMAT.version, sync=name == "plan")

    def get(self, name: str, kind: type[_Content]) -> _Content | None:
        return piece_in(self.folder, name, kind)

    def put_found(self, shard: int, found: Found) -> None:
        summaries = [summary.record() for summary in found.summaries]
        calls = {key: cases.encode(call) for key, call in found.calls.items()}
        self.put(f"shard-{shard}", {"summaries": summaries, "calls": calls})

    def found(self, shard: int) -> Found | None:
        """None if the shard is not done."""
        if (piece := self.get(f"shard-{shard}", _ShardFile)) is None:
            return None
        try:
            calls = {key: cases.decode(call) for key, call in piece["calls"].items()}
            return Found(list(map(_core.Summary, piece["summaries"])), calls)
        except (KeyError, TypeError, ValueError):
            return None

    def take_from(self, other: Path) -> None:
        """Copies the pieces of another process that followed the same plan."""
        for piece in pieces_in(other):
            files.replace(self._files / piece.name, piece.read_bytes(), sync=False)

    def close(self) -> None:
        self._lock.close()

    def end(self) -> None:
        """The plan goes first, since the rest is ignored without it."""
        (self._files / "plan.json").unlink(missing_ok=True)
        shutil.rmtree(self._files, ignore_errors=True)
        self.close()
