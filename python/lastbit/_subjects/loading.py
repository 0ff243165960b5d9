"""Imports a user's file or module."""

import ast
import importlib
import importlib.util
import itertools
import operator
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from lastbit._names import choose
from lastbit._subjects import interpreter, revision_imports

# A file is loaded under this name, since it may well be called softmax.py or random.py.
_OWN_NAME = "lastbit_subject"


def _package_of(path: Path) -> Path | None:
    """The folder of the outermost package that the file is in."""
    folders = list(itertools.takewhile(revision_imports.is_package, path.parents))
    return folders[-1] if folders else None


def importable_name(path: Path) -> tuple[Path, str]:
    """The folder that must be on the module path, and the file's module from there."""
    folder = (_package_of(path) or path).parent
    parts = path.relative_to(folder).with_suffix("").parts
    return folder, ".".join(parts).removesuffix(".__init__")


def _imports_from(path: Path, package: Path) -> bool:
    """Whether the file imports the package that it is in, and Python would find that very one."""
    names = set()
    for node in ast.walk(ast.parse(path.read_bytes(), path)):
        if isinstance(node, ast.Import):
            names |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            names.add(package.name if node.level else node.module or "")
    if package.name not in {name.partition(".")[0] for name in names}:
        return False
    spec = importlib.util.find_spec(package.name)
    return bool(spec and spec.origin and Path(spec.origin).parent.samefile(package))


@cache
def load_module(source: str) -> ModuleType:
    interpreter.prefer_without_gpu()
    if not source.endswith(".py"):
        sys.path.insert(0, str(Path.cwd()))
        return importlib.import_module(source)
    path = Path(source).absolute()
    spec = importlib.util.spec_from_file_location(_OWN_NAME, path)
    if not (path.is_file() and spec and spec.loader):
        raise ValueError(f"there is no file {source}")
    revision_imports.enter(path)
    sys.path.append(str(path.parent))
    if package := _package_of(path):
        sys.path.append(str(package.parent))
        # Relative imports need its real name, and under another the package would run it again.
        if _imports_from(path, package):
            return importlib.import_module(importable_name(path)[1])
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def import_code(source: str, name: str) -> str:
    """For a snippet: it sets `kernel` as load_function() would, once that has loaded the source."""
    module, path = load_module(source).__name__, Path(source).absolute()
    lines = ["import os", 'os.environ["TRITON_INTERPRET"] = "1"'] * interpreter.is_loaded()
    if not source.endswith(".py"):
        return "\n".join([*lines, f"from {module} import {name} as kernel"])
    if module == _OWN_NAME:
        folder, last = path.parent, f"kernel = runpy.run_path({str(path)!r})[{name!r}]"
        lines.append("import runpy")
    else:
        folder, last = importable_name(path)[0], f"from {module} import {name} as kernel"
    return "\n".join([*lines, "import sys", f"sys.path.append({str(folder)!r})", last])


def load_function(source: str, name: str) -> Callable[..., Any]:
    """From a file or a module."""
    module = load_module(source)
    first = name.partition(".")[0]
    if not hasattr(module, first):
        public = [each for each, value in vars(module).items() if callable(value)]
        choose("function", first, [each for each in public if not each.startswith("_")][:50])
    function: Callable[..., Any] = operator.attrgetter(name)(module)
    if not callable(function):
        raise ValueError(f"{name} is a {type(function).__name__}, not a function")
    return function
