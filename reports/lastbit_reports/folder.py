"""The folder that a report is written to."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lastbit_results import files

_MARKER = ".lastbit-report"


class Folder:
    def __init__(self, path: Path, written: list[str]) -> None:
        self.path = path
        self._written = written

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        self._written.append(name)
        files.replace(path, content.encode() if isinstance(content, str) else content, sync=False)
        return path


def require_claimable(path: Path, option: str = "--out") -> None:
    """Raises ValueError unless it is new, empty or an earlier report."""
    if files.is_in_use(path, option) and not (path / _MARKER).exists():
        raise ValueError(
            f"{path} exists and is not a lastbit report; move it, or name another place with "
            f"{option}"
        )


@contextmanager
def claim(path: Path) -> Iterator[Folder]:
    """Waits for any other writer. Afterwards removes what only the last report had, and no more."""
    require_claimable(path)
    marker = path / _MARKER
    with files.writing_to(path, "--out"):
        path.mkdir(parents=True, exist_ok=True)
        marker.touch()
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
        files.replace(listing, json.dumps(written).encode())
