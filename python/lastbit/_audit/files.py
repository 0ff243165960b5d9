"""Finds the model and its inputs in a user's file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from lastbit._subjects.loading import load_function, load_module
from lastbit._subjects.names import split


@dataclass(frozen=True)
class Example:
    model: Callable[..., Any]
    inputs: Any
    references: Mapping[Any, Callable[..., Any]]

    def in_dtype(self, name: str) -> "Example":
        """With the model's and the inputs' floating tensors cast."""
        if not isinstance(self.model, torch.nn.Module):
            raise ValueError("--dtype needs a model that is a torch.nn.Module")
        dtype = getattr(torch, name)
        given = dict(self.inputs) if isinstance(self.inputs, Mapping) else self.inputs
        inputs = tree_map_only(Tensor, lambda x: x.to(dtype) if x.is_floating_point() else x, given)
        return Example(self.model.to(dtype), inputs, self.references)


def _defined(module: ModuleType, source: str) -> Any:
    names = vars(module)
    if {"model", "inputs"} <= names.keys():
        return module.model, module.inputs
    if {"Model", "get_inputs", "get_init_inputs"} <= names.keys():
        made = names.get("ModelNew", module.Model)(*module.get_init_inputs())
        return made.eval(), module.get_inputs()
    raise ValueError(
        f"{source} has no `model` and `inputs`; define both, or name a function that returns them "
        f"as {source}:NAME"
    )


def load(target: str) -> Example:
    """`target` is FILE or FILE:NAME. Random weights and inputs are the same on every load."""
    source, name = split(target)
    torch.manual_seed(0)
    module = load_module(source)
    made = load_function(source, name)() if name else _defined(module, source)
    if not (isinstance(made, tuple | list) and len(made) == 2):
        raise ValueError(f"{target} must return a model and its inputs, as a pair")
    return Example(made[0], made[1], getattr(module, "references", {}))
