"""What --subject and --op ask the gate to grade."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lastbit._names import unique
from lastbit._subjects.names import is_shared_library, split


@dataclass(frozen=True)
class Subject:
    file: str
    """From the repository's root."""
    name: str
    """Empty for all the kernels that a file declares."""
    ops: tuple[str, ...] = ()
    """None for declared kernels."""

    def __str__(self) -> str:
        return f"{self.file}:{self.name}".removesuffix(":")

    @property
    def is_python(self) -> bool:
        return self.file.endswith(".py")

    def within(self, tree: Path) -> str | None:
        return f"{tree}/{self}" if (tree / self.file).is_file() else None


def _split(given: str) -> tuple[str, str]:
    file, name = split(given)
    if not (file.endswith(".py") or (is_shared_library(file) and name)):
        raise ValueError(
            f"--subject {given} is not a file.py, file.py:function or library.so:symbol"
        )
    return file, name


def parse(given: Sequence[str], ops: Sequence[str]) -> list[Subject]:
    """One subject takes all the ops, and one op all the subjects. Others pair up in order."""
    named = list(map(_split, given))
    if not ops:
        if libraries := [file for file, _ in named if not file.endswith(".py")]:
            raise ValueError(f"--subject {libraries[0]} needs --op, to say what it computes")
        whole = {file for file, name in named if not name}
        return list(dict.fromkeys(Subject(f, n) for f, n in named if not (n and f in whole)))
    if len(named) == len(ops):
        pairs = list(zip(named, ops, strict=True))
    elif min(len(named), len(ops)) <= 1:
        pairs = [(each, op) for each in named for op in ops]
    else:
        raise ValueError(
            f"there are {len(named)} subjects and {len(ops)} ops; give one --op for each --subject"
        )
    computed: dict[tuple[str, str], list[str]] = {}
    for (file, name), op in pairs:
        computed.setdefault((file, name or op), []).append(op)
    return [Subject(*key, tuple(unique(own))) for key, own in computed.items()]
