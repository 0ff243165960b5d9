"""The names of the modules that run."""

from collections import defaultdict
from collections.abc import MutableMapping, Sequence
from typing import Any

from torch.nn import Module
from torch.utils.weak import WeakIdKeyDictionary


class Names:
    """One that is no part of the model goes by its class, below each module that calls it."""

    def __init__(self, root: Module | None) -> None:
        self._below: dict[str, MutableMapping[Any, str]] = defaultdict(WeakIdKeyDictionary)
        if root is not None:
            self._add(root, "", "")

    def _add(self, module: Module, name: str, caller: str) -> None:
        for each_name, each in module.named_modules(prefix=name):
            self._below[caller].setdefault(each, each_name)

    def of(self, module: Module, running: Sequence[str]) -> str:
        """`running` has the names of the modules that are running, from the outermost."""
        for caller in running:
            if module in self._below[caller]:
                return self._below[caller][module]
        caller = running[-1]
        taken, count = {*self._below[""].values(), *self._below[caller].values()}, 1
        name = first = f"{caller}.{type(module).__name__}".lstrip(".")
        while name in taken:
            name = f"{first}#{(count := count + 1)}"
        self._add(module, name, caller)
        return name
