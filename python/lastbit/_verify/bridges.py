"""Lets a kernel on NumPy or JAX arrays be called with PyTorch's tensors.

A snippet copies this file whole, so it imports nothing of lastbit's.
"""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import ml_dtypes
import numpy as np
import torch
from torch.utils._pytree import tree_flatten, tree_map, tree_map_only, tree_unflatten


def to_numpy(x: torch.Tensor) -> Any:
    """It shares the tensor's memory, so a kernel that writes to its input is caught."""
    x = x.detach().cpu()
    if x.is_floating_point() and (other := getattr(ml_dtypes, str(x.dtype).split(".")[1], None)):
        return x.view(torch.int16 if x.itemsize == 2 else torch.int8).numpy().view(other)
    return x.numpy()


def to_torch(x: Any) -> Any:
    """A copy of an array of NumPy's or JAX's. Anything else stays as it is."""
    if isinstance(x, torch.Tensor) or not hasattr(x, "__array__"):
        return x
    x = np.array(x)
    if hasattr(ml_dtypes, x.dtype.name):
        return torch.from_numpy(x.view(f"i{x.itemsize}")).view(getattr(torch, x.dtype.name))
    return torch.from_numpy(x)


class JaxCall(torch.autograd.Function):
    """The gradients are JAX's own, through any custom rule that the kernel has."""

    @staticmethod
    def forward(context: Any, function: Any, *tensors: torch.Tensor) -> Any:
        jax = sys.modules["jax"]
        arrays = [jax.numpy.array(to_numpy(x)) for x in tensors]
        if not any(context.needs_input_grad):
            return tuple(map(to_torch, function(*arrays)))
        results, context.pull_back = jax.vjp(function, *arrays)
        return tuple(map(to_torch, results))

    @staticmethod
    def backward(context: Any, *incoming: torch.Tensor) -> Any:
        jax = sys.modules["jax"]
        with jax_width(incoming):
            found = context.pull_back(
                [
                    to_numpy(x) if x.is_floating_point() else np.zeros(x.shape, jax.dtypes.float0)
                    for x in incoming
                ]
            )
        needs = context.needs_input_grad[1:]
        return None, *(to_torch(x) if need else None for x, need in zip(found, needs, strict=True))


def jax_width(tensors: Any) -> Any:
    """JAX would narrow float64 without a word."""
    import jax

    if not any(x.dtype == torch.float64 for x in tensors):
        return nullcontext()
    return (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(True)


def call_on(kind: str, kernel: Callable[..., Any], *arguments: Any) -> Any:
    if kind == "numpy":
        with np.errstate(all="ignore"):
            return tree_map(to_torch, kernel(*tree_map_only(torch.Tensor, to_numpy, arguments)))
    leaves, structure = tree_flatten(arguments)
    tensors = [x for x in leaves if isinstance(x, torch.Tensor)]
    shapes = []

    def flat_kernel(*arrays: Any) -> list[Any]:
        given = iter(arrays)
        filled = [next(given) if isinstance(x, torch.Tensor) else x for x in leaves]
        results, shape = tree_flatten(kernel(*tree_unflatten(filled, structure)))
        shapes.append(shape)
        return results

    with jax_width(tensors):
        results = JaxCall.apply(flat_kernel, *tensors)
    return tree_unflatten(results, shapes[-1])
