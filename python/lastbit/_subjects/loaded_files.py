"""Notes each file of code that a subject's process loads, for the process that grades it.

The notes go to a file at once, so that a crash loses none of them.
"""

import os
import sys
from pathlib import Path
from typing import Any


class Recorder:
    """Notes the modules that are loaded, and then every Python file that is run or opened."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._noted: set[str] = set()
        for module in list(sys.modules.values()):
            if isinstance(name := getattr(module, "__file__", None), str):
                self._note(name)
        sys.addaudithook(self._on_event)

    def _note(self, name: str) -> None:
        if name not in self._noted:
            self._noted.add(name)
            os.write(self._descriptor, os.fsencode(Path(name).absolute()) + b"\0")

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("exec", "open"):
            name = getattr(arguments[0], "co_filename", arguments[0])
            if isinstance(name, str | Path) and str(name).endswith(".py"):
                self._note(str(name))

    def note_libraries(self) -> None:
        """Python hears nothing of a library that another library loads, but each is mapped."""
        for line in Path("/proc/self/maps").read_bytes().splitlines():
            _, permissions, _, _, _, *name = os.fsdecode(line).split(maxsplit=5)
            if "x" in permissions and name and name[0].startswith("/"):
                self._note(name[0].removesuffix(" (deleted)"))


def read(descriptor: int) -> set[Path]:
    notes = os.pread(descriptor, os.fstat(descriptor).st_size, 0)
    return {Path(os.fsdecode(name)) for name in notes.split(b"\0") if name}
