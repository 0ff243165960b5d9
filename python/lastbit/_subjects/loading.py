"""Imports a user's file or module."""

import importlib
import importlib.util
import operator
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from lastbit._names import choose


@cache
def load_module(source: str) -> ModuleType:
    if not source.endswith(".py"):
        sys.path.insert(0, str(Path.cwd()))
        return importlib.import_module(source)
    path = Path(source).absolute()
    # Under a name of its own, since a file may well be called softmax.py or random.py.
    spec = importlib.util.spec_from_file_location("lastbit_subject", path)
    if not (path.is_file() and spec and spec.loader):
        raise ValueError(f"there is no file {source}")
    sys.path.append(str(path.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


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
