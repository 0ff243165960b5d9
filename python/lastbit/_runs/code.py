"""Fingerprints the code that subjects load, so that one run never mixes two versions of it."""

import hashlib
import sysconfig
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from lastbit._subjects.client import host_of
from lastbit._subjects.names import is_own

Code = dict[str, str | None]
"""Each file's fingerprint, or None if the file changed while it was in use.

A file in the working folder goes by its relative path, which holds on other machines too.
"""

_SYSTEM_FOLDERS = ("/lib", "/usr/lib", sysconfig.get_path("stdlib"))
# Hashing the libraries of PyTorch would take each process many seconds.
_MOST_HASHED_IF_INSTALLED = 1 << 20


def _is_installed(name: str) -> bool:
    return name.startswith(_SYSTEM_FOLDERS) or "-packages/" in name


@cache
def _fingerprint(path: Path, size: int, modified_ns: int) -> str:
    if size > _MOST_HASHED_IF_INSTALLED and _is_installed(str(path)):
        return f"{size} bytes at {modified_ns}"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _of_file(path: Path, loaded_after_ns: float = float("inf")) -> str | None:
    try:
        status = path.stat()
        if status.st_mtime_ns > loaded_after_ns:
            return None
        return _fingerprint(path, status.st_size, status.st_mtime_ns)
    except OSError:
        return "absent"


def of(paths: Iterable[Path], loaded_after_ns: int) -> Code:
    folder = f"{Path.cwd()}/"
    return {str(path).removeprefix(folder): _of_file(path, loaded_after_ns) for path in paths}


def loaded_by(subjects: Iterable[str]) -> Code:
    """So far, in this thread's hosts. lastbit's own build is in the run's identity."""
    hosts = {host_of(subject) for subject in subjects if not is_own(subject)}
    return {
        name: mark for host in hosts for name, mark in of(host.files(), host.created_ns).items()
    }


def joined(earlier: Mapping[str, str | None], later: Mapping[str, str | None]) -> Code:
    return {
        **earlier,
        **{name: new if earlier.get(name, new) == new else None for name, new in later.items()},
    }


def first_changed(code: Mapping[str, str | None]) -> str | None:
    """A file that is no longer as it was when it was loaded."""
    return next(
        (name for name, old in code.items() if _of_file(Path(name).absolute()) != old), None
    )


def first_different(code: Mapping[str, str | None]) -> str | None:
    """A file of the user's that another machine loaded, and that is otherwise here.

    Machines may differ in what is installed, and in what they compile into their own caches.
    """
    return first_changed(
        {
            name: theirs
            for name, theirs in code.items()
            if theirs
            and (name.endswith(".py") or not Path(name).is_absolute())
            and not _is_installed(name)
            and Path(name).exists()
        }
    )
