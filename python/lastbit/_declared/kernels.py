"""Loads the kernels that a file declares, or that it has in KernelBench's layout."""

import inspect
import operator
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch

from lastbit._declared.names import KERNELBENCH
from lastbit._subjects import limits
from lastbit._subjects.declaration import Declaration, Formula, declaration_of
from lastbit._subjects.loading import importable_name, load_function, load_module
from lastbit._subjects.names import split

_LAYOUT = ("Model", KERNELBENCH, "get_inputs", "get_init_inputs")
_LOADER = """sys.modules["lastbit"] = type(sys)("lastbit")  # It only declares the kernel.
sys.modules["lastbit"].subject = lambda **_: lambda kernel: kernel
sys.path.insert(0, {folder!r})
torch.manual_seed(0)
module = __import__("importlib").import_module({module!r})
kernel_under_test = module.{name}"""
_CONSTRUCTOR = """
torch.manual_seed(0)
arguments = module.get_init_inputs()
torch.manual_seed(0)
kernel_under_test = kernel_under_test(*arguments)"""


@dataclass(frozen=True)
class Loaded:
    name: str
    function: Callable[..., Any]
    declared: Declaration
    loader: str
    """Code that sets kernel_under_test without lastbit."""


def _seed() -> None:
    """So that every process which loads a file finds the same random weights and examples in it."""
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)


def _module(source: str) -> ModuleType:
    _seed()
    return load_module(source)


def _built(module: ModuleType, name: str) -> Any:
    """As in KernelBench, the two models have the same weights through the same seed."""
    _seed()
    arguments = module.get_init_inputs()
    _seed()
    return getattr(module, name)(*arguments)


def _constant_parameters(model: torch.nn.Module, new: torch.nn.Module) -> dict[str, str]:
    """Those with all elements equal that both have, by name or else by order."""
    theirs, own = dict(model.named_parameters()), dict(new.named_parameters())
    is_parallel = own.keys() != theirs.keys() and len(own) == len(theirs)
    pairs = zip(theirs, own, strict=True) if is_parallel else ((name, name) for name in theirs)
    return {
        name: other
        for name, other in pairs
        if other in own
        and theirs[name].device == own[other].device
        and torch.equal(theirs[name], own[other])
        and bool((theirs[name] == theirs[name].flatten()[:1]).all())
    }


def _perturb(model: torch.nn.Module, names: list[str]) -> None:
    torch.manual_seed(0)
    for name in names:
        x = model.get_parameter(name).data
        x += (torch.rand(x.shape) / 2 - 0.25).to(x)


def _of_kernelbench(source: str, module: ModuleType, loader: str) -> Loaded:
    if missing := [name for name in _LAYOUT if not hasattr(module, name)]:
        raise ValueError(f"it has {KERNELBENCH}, but KernelBench's layout also needs {missing[0]}")
    model, new = _built(module, "Model"), _built(module, KERNELBENCH)
    # A norm starts with weights of 1 and biases of 0, which a kernel could simply leave out.
    constants = _constant_parameters(model, new)
    _perturb(model, list(constants))
    _perturb(new, own := list(constants.values()))
    loader += f"{_CONSTRUCTOR}\n{inspect.getsource(_perturb)}_perturb(kernel_under_test, {own})"
    takes = limits.parse(layouts="contiguous", devices=["cuda", "cpu"])
    formula = Formula(model, lambda: module.get_inputs())
    return Loaded(Path(source).stem, new, Declaration(takes=takes, formula=formula), loader)


def _loader(source: str, module: ModuleType, name: str) -> str:
    folder, dotted = importable_name(Path(module.__file__ or source).absolute())
    return _LOADER.format(folder=str(folder), module=dotted, name=name)


def load(subject: str) -> Loaded:
    """Also a function that declares nothing."""
    source, name = split(subject)
    module = _module(source)
    loader = _loader(source, module, name)
    if name == KERNELBENCH and isinstance(getattr(module, name, None), type):
        return _of_kernelbench(source, module, loader)
    function = load_function(source, name)
    return Loaded(name, function, declaration_of(function), loader)


def names_in(subject: str) -> list[str]:
    """Of the declared kernels that it stands for. Raises ValueError if there are none."""
    source, name = split(subject)
    module = _module(source)
    found: dict[int, str] = {}
    for key, value in list(vars(module).items()):
        if not isinstance(value, ModuleType) and declaration_of(value).formula:
            found.setdefault(id(value), key)
    names = list(found.values()) or [KERNELBENCH] * hasattr(module, KERNELBENCH)
    if name and name not in names:
        load_function(source, name)
        names = [name] * bool(declaration_of(operator.attrgetter(name)(module)).formula)
    if not names:
        what = f"{name} is not declared" if name else "it declares no kernel"
        raise ValueError(f"{what} with @lastbit.subject(reference=..., inputs=...)")
    return [name] if name else names
