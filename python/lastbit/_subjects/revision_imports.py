"""Makes a file in one of the gate's worktrees import its own revision.

Python would otherwise find the repository's package where it is installed, or in the checkout, and
both sides of the gate would run the same code.
"""

import importlib.util
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

VARIABLE = "LASTBIT_GATE_TREES"
"""The worktrees, for every process that the gate starts."""

_ROOTS = ("", "src")
_INSTALLED = {"site-packages", "dist-packages"}
_RUNNING = ("lastbit", "lastbit_results", "lastbit_reports")


@dataclass(frozen=True)
class Description:
    checkout: str
    modules: list[str]
    """The worktree's Python files, from its root."""
    installed: list[str]
    """The files that pip copied out of the checkout, or built from it."""

    def write(self, tree: Path) -> None:
        tree.with_suffix(".json").write_text(json.dumps(asdict(self)))


def _trees() -> list[Path]:
    return [Path(each) for each in json.loads(os.environ.get(VARIABLE, "[]"))]


def is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def _is_copy(origin: Path, own: Path) -> bool:
    """A library that merely shares its name with a folder has many files that the folder lacks."""
    if not own.is_dir():
        return origin.name == own.name
    files = [each.relative_to(origin.parent) for each in origin.parent.rglob("*.py")]
    shared = sum((own / each).is_file() for each in files)
    return origin.name == "__init__.py" and 2 * shared > len(files)


def _is_exempt(name: str) -> bool:
    """The running lastbit judges both sides, also in its own repository."""
    top = name.partition(".")[0]
    return top in sys.stdlib_module_names or top in _RUNNING


class _Revision:
    """The first of Python's finders. It asks the others, and corrects what they find."""

    def __init__(self, tree: Path) -> None:
        self.tree = tree
        self._about = Description(**json.loads(tree.with_suffix(".json").read_bytes()))
        self._checkout = Path(self._about.checkout)
        running = filter(None, map(importlib.util.find_spec, _RUNNING))
        self._running = [Path(each.origin or "").parent for each in running]
        self._installed = set(self._about.installed)

    @cached_property
    def _places(self) -> dict[str, list[Path]]:
        """Its modules and packages that are in no other package, by their own names."""
        places: dict[str, list[Path]] = {}
        for file in map(self.tree.joinpath, self._about.modules):
            place = file.parent if file.name == "__init__.py" else file
            if not is_package(place.parent):
                places.setdefault(place.name.removesuffix(".py"), []).append(place)
        return places

    def _counterpart(self, path: Path) -> Path | None:
        """Where a file of the checkout would be here. A virtual environment may be in it too."""
        path, prefix = path.resolve(), Path(sys.prefix).resolve()
        if not path.is_relative_to(self._checkout) or any(map(path.is_relative_to, _trees())):
            return None
        relative = path.relative_to(self._checkout)
        is_environment = self._checkout in prefix.parents and path.is_relative_to(prefix)
        return None if is_environment or _INSTALLED & {*relative.parts} else self.tree / relative

    def _own_place(self, name: str, origin: Path) -> Path | None:
        """This revision's version of a module that Python found outside of it."""
        if counterpart := self._counterpart(origin):
            return counterpart.parent if counterpart.name == "__init__.py" else counterpart
        *parents, last = name.split(".")
        roots = [self.tree.joinpath(root, *parents) for root in _ROOTS]
        places = [
            each
            for each in self._places.get(last, ())
            if not parents or list(each.parent.parts[-len(parents) :]) == parents
        ]
        # A copy in a folder of tests or of old builds must not win over the source.
        for place in sorted(places, key=lambda each: (each.parent not in roots, len(each.parts))):
            if (place.parent in roots and place.is_dir()) or _is_copy(origin, place):
                return place
        return None

    def _own_spec(self, name: str, found: ModuleSpec, is_own_part: bool) -> ModuleSpec:
        if not (found.has_location and found.origin):
            return found
        origin = Path(found.origin)
        if origin.is_relative_to(self.tree):
            return found
        place = self._own_place(name, origin)
        if place and (spec := PathFinder.find_spec(name, [str(place.parent)])):
            return spec
        if place or is_own_part or found.origin in self._installed:
            raise ModuleNotFoundError(
                f"{name} would come from {origin}, which is no part of this revision; commit it, "
                "or make it with --build",
                name=name,
            )
        return found

    def _drop_copies(self) -> None:
        """A .pth file or a sitecustomize may have imported the package already."""
        dropped = set()
        for name, module in list(sys.modules.items()):
            spec = None if "." in name or _is_exempt(name) else getattr(module, "__spec__", None)
            try:
                if spec and name[0] != "_" and self._own_spec(name, spec, False) is not spec:
                    dropped.add(name)
            except ModuleNotFoundError:
                dropped.add(name)
        for name in [each for each in sys.modules if each.partition(".")[0] in dropped]:
            del sys.modules[name]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if _is_exempt(name):
            return None
        is_own_part = bool(path) and all(Path(p).is_relative_to(self.tree) for p in path or ())
        others = [each for each in sys.meta_path if each is not self and hasattr(each, "find_spec")]
        finders: list[Any] = [PathFinder, *others] if is_own_part else others
        found = next(filter(None, (each.find_spec(name, path, target) for each in finders)), None)
        return found and self._own_spec(name, found, is_own_part)

    def _refuse_checkout(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Code can also be loaded by its path, which no finder hears of."""
        if event not in ("exec", "ctypes.dlopen"):
            return
        path = Path(str(getattr(arguments[0], "co_filename", arguments[0])))
        if path.is_absolute() and not any(map(path.is_relative_to, self._running)):
            own = self._counterpart(path)
            if own and own.is_file():
                raise ImportError(f"it loads {path} from the checkout, and not from its revision")

    def install(self) -> None:
        self._drop_copies()
        for at, entry in enumerate(sys.path):
            own = self._counterpart(Path(entry)) if entry else None
            sys.path[at] = str(own) if own and own.exists() else entry
        sys.path += [str(self.tree / root) for root in _ROOTS]
        folder = self._counterpart(Path.cwd())
        os.chdir(folder if folder and folder.is_dir() else self.tree)
        # PyTorch would build both sides' extensions in one folder, which goes by their name.
        os.environ["TORCH_EXTENSIONS_DIR"] = str(self.tree.with_name("extensions"))
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._refuse_checkout)


def enter(file: Path) -> None:
    """From now on, imports go to the revision that the file is in, if it is in one."""
    entered = [each.tree for each in sys.meta_path if isinstance(each, _Revision)]
    for tree in _trees():
        if file.is_relative_to(tree) and entered != [tree]:
            if entered:
                raise RuntimeError("one process cannot import two revisions")
            _Revision(tree).install()
