"""The folder that a report is written to."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lastbit_reports import store

_MARKER = ".lastbit-report"


class Folder:
    def __init__(self, path: Path, written: list[str]) -> None:
        self.path = path
        self._written = written

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        self._written.append(name)
        store.replace(path, content.encode() if isinstance(content, str) else content, sync=False)
        return path


@contextmanager
def claim(path: Path) -> Iterator[Folder]:
    """Waits for any other writer. Afterwards removes what only the last report had, and no more."""
    marker = path / _MARKER
    if path.is_dir() and any(path.iterdir()) and not marker.exists():
        raise ValueError(f"{path} holds files that are not a lastbit report; name a new folder")
    path.mkdir(parents=True, exist_ok=True)
    listing = path / f"{_MARKER}.json"
    with marker.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Left by a writer that was killed.
        for partial in path.rglob("*.*.[0-9]*.partial"):
            partial.unlink()
        earlier = json.loads(listing.read_bytes()) if listing.exists() else []
        written: list[str] = []
        yield Folder(path, written)
        for stale in (path / name for name in set(earlier) - set(written)):
            if stale.resolve().is_relative_to(path.resolve()):
                stale.unlink(missing_ok=True)
        store.replace(listing, json.dumps(written).encode())
