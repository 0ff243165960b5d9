"""The versions of what lastbit stores. Every release opens all that an earlier one wrote."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Document = dict[str, Any]


class NewerFormat(ValueError):
    """The file is from a later release, and may well be sound."""


@dataclass(frozen=True)
class Format:
    """A change that older readers could not open adds a migration, and with it a version."""

    migrations: Sequence[Callable[[Document], Document]] = ()
    """The first takes a document of version 1 to version 2, and so on."""

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def has(self, version: object, path: Path) -> bool:
        """Whether that is one of its versions. Raises NewerFormat for a later one."""
        if type(version) is int and version > self.version:
            raise NewerFormat(
                f"{path} has format version {version}, but this lastbit reads up to "
                f"{self.version}; upgrade"
            )
        return type(version) is int and version >= 1

    def migrated(self, document: Document) -> Document:
        for migrate in self.migrations[document["version"] - 1 :]:
            document = migrate(document)
        return {**document, "version": self.version}


def _unchanged(document: Document) -> Document:
    return document


RUN = Format()
"""Of what commands print with --json, and of a run that has no declared kernel."""
STORED_RUN = Format([_unchanged])
"""Of a run's three files. Version 2 adds `kernels`, whose failures an older reader would miss."""
BUDGETS = Format([_unchanged, _unchanged])
"""Version 2 only adds the key `noise` and a `count` of 0, and version 3 the key `kernel`."""
