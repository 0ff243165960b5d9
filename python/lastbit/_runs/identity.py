"""Tells builds apart, so that one run never mixes the results of two."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import lastbit
from lastbit import _core
from lastbit._names import KERNELS, unique
from lastbit._subjects.client import host_of
from lastbit._subjects.names import own_subjects
from lastbit._system.environment import origin

DECLARED = "a declared kernel"
"""Its description."""


def _hash(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def _of_subject(subject: str, description: str) -> str:
    file = Path(subject.rpartition(":")[0])
    return f"{description}, file {_hash([file])}" if file.is_file() else description


def of(descriptions: Mapping[str, str]) -> dict[str, str]:
    """lastbit's build, and the subjects that have these descriptions here."""
    return {
        "lastbit's C++": origin()["source_hash"],
        "lastbit's Python": _hash(sorted(Path(lastbit.__file__).parent.rglob("*.py"))),
        **_core.build_info(),
        "own subjects": ", ".join(unique(name for op in KERNELS for name in own_subjects(op))),
        **{f"subject {name}": _of_subject(name, text) for name, text in descriptions.items()},
    }


def here(descriptions: Mapping[str, str], timeout: float) -> dict[str, str]:
    """Of the subjects that another process described so. Raises ValueError or Unavailable."""
    return of(
        {
            name: text if text == DECLARED else host_of(name).load(name, timeout)["description"]
            for name, text in descriptions.items()
        }
    )


def differences(ours: Mapping[str, str], theirs: Mapping[str, str]) -> str:
    """Empty if there are none."""
    return "; ".join(
        f"{key}: {theirs.get(key, 'none')}, not {ours.get(key, 'none')}"
        for key in {**ours, **theirs}
        if ours.get(key) != theirs.get(key)
    )
