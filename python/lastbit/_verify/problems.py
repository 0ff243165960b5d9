"""Checks the arguments of `verify`, and turns them into an example and what may be done with it."""

import inspect
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from lastbit._core import Unavailable
from lastbit._kernels.libraries import jax_of
from lastbit._subjects.declaration import Declaration, Formula
from lastbit._subjects.limits import UNNAMED
from lastbit._verify import calls, exact, sizes
from lastbit._verify.kernel import dtype_name, matched_parameters
from lastbit._verify.limiting import Domain
from lastbit._verify.reference import Reference, argument_names
from lastbit._verify.variations import ESSENTIAL
from lastbit_results.formatting import printable

DEFAULT_SECONDS = 60


@dataclass(frozen=True)
class Options:
    seed: int = 0
    seconds: float | None = None
    """In place of the declaration's."""
    dtype: str | None = None
    """In place of the example's."""

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int) or not 0 <= self.seed < 2**63:
            raise ValueError(f"seed must be an integer from 0 to 2^63 - 1, not {self.seed!r}")


def name_of(function: Any) -> str:
    function = function.func if isinstance(function, partial) else function
    name = getattr(function, "__name__", type(function).__name__)
    return "the kernel" if name == "<lambda>" else printable(name)


def _fixed_places(fixed: Any, arguments: calls.Arguments, *names: Sequence[str]) -> set[int]:
    """Each is a position, a name in the reference or the kernel, or the tensor itself."""
    places = set()
    is_one = isinstance(fixed, int | str) or hasattr(fixed, "shape")
    for each in [fixed] if is_one else fixed or ():
        found = [
            at
            for at, argument in enumerate(arguments)
            if (type(each) is int and each in (at, at - len(arguments)))
            or (isinstance(each, str) and each in [listed[at] for listed in names])
            or (hasattr(each, "shape") and each is argument)
        ]
        if not found:
            what = "a tensor" if hasattr(each, "shape") else repr(each)
            raise ValueError(
                f"fixed has {what}, which is none of the inputs: {', '.join(names[0])}"
            )
        places.add(found[0])
    return places


def _as_arguments(inputs: object) -> calls.Arguments:
    if hasattr(inputs, "shape"):
        return (inputs,)
    if not isinstance(inputs, tuple | list):
        raise TypeError(
            "inputs must be a tuple of the kernel's arguments, or a function that returns one; "
            f"this is a {type(inputs).__name__}"
        )
    return tuple(inputs)


def _kind_of(array: object) -> str | None:
    return "numpy" if isinstance(array, np.ndarray) else "jax" if jax_of(array) else None


def kind_asked_for(kernel: Any) -> str | None:
    """By what it is, or by the annotation of its first parameter."""
    owners = [type(kernel).__module__, getattr(kernel, "__module__", None)]
    # A builtin has no signature, and nor has what wraps one.
    with suppress(TypeError, ValueError):
        first = next(iter(inspect.signature(kernel).parameters.values()), None)
        annotation = first and first.annotation
        owners += [
            annotation if isinstance(annotation, str) else getattr(annotation, "__module__", "")
        ]
    kinds = {"numpy": "numpy", "np": "numpy", "jax": "jax", "jaxlib": "jax", "jnp": "jax"}
    return next(filter(None, (kinds.get(str(each).partition(".")[0]) for each in owners)), None)


def _device(declared: Declaration) -> str | None:
    devices = declared.takes.devices or ("cuda",) * (declared.arrays == "torch:cuda")
    present = [each for each in devices if each == "cpu" or torch.cuda.is_available()]
    if devices and not present:
        raise Unavailable('it is declared for "cuda" alone, and PyTorch finds no GPU')
    return present[0] if present else None


def main_dtype(arguments: calls.Arguments) -> torch.dtype | None:
    """That of the first floating tensor."""
    return next((x.dtype for x in calls.tensors_of(arguments) if x.is_floating_point()), None)


@dataclass
class Conversion:
    """From what the user's inputs are to tensors of one dtype, on one device."""

    dtype: torch.dtype | None
    device: str | None
    kinds: set[str] = field(default_factory=set)
    """Of the arrays that were no tensors."""
    original: torch.dtype | None = None

    def cast(self, x: Tensor) -> Tensor:
        """Tensors of another dtype than the first, such as scales, keep theirs."""
        return x.to(self.device or x.device, (x.dtype == self.original and self.dtype) or x.dtype)

    def __call__(self, inputs: object) -> calls.Arguments:
        arguments = _as_arguments(inputs)
        if kinds := set(filter(None, map(_kind_of, tree_leaves(arguments)))):
            from lastbit._verify.bridges import to_torch

            if not calls.tensors_of(arguments):
                self.kinds |= kinds
                arguments = tree_map(lambda x: to_torch(x) if _kind_of(x) else x, arguments)
        self.original = main_dtype(arguments)
        converted: calls.Arguments = tree_map_only(Tensor, self.cast, arguments)
        return converted

    def of_module(self, function: object) -> None:
        if (module := calls.module_of(function)) and (self.dtype or self.device):
            first = main_dtype(tuple(module.parameters())) or self.original
            module._apply(Conversion(self.dtype, self.device, original=first).cast)  # type: ignore[no-untyped-call]

    def in_code(self, name: str, function: object) -> str:
        """A line that does about the same to a module, for a snippet."""
        targets = [
            *([repr(self.device)] * bool(self.device)),
            *([str(self.dtype)] * bool(self.dtype)),
        ]
        is_cast = targets and isinstance(function, torch.nn.Module)
        return f"\n{name}.to({', '.join(targets)})" if is_cast else ""


def _with_keywords(make: Callable[..., Any], conversion: Conversion) -> Callable[..., Any]:
    """A function of sizes may make its tensors in the dtype and on the device itself."""
    parameters = inspect.signature(make).parameters
    offered = {"dtype": conversion.dtype, "device": conversion.device}
    defaults = {"dtype": torch.float32, "device": "cpu"}
    keywords = {
        name: value or defaults[name]
        for name, value in offered.items()
        if name in parameters and (value or parameters[name].default is inspect.Parameter.empty)
    }
    return partial(make, **keywords)


class Problem:
    """A kernel in one dtype, with its example and its limits. Modules are cast in place."""

    def __init__(self, kernel: Callable[..., Any], declared: Declaration, options: Options) -> None:
        assert declared.formula
        self.kernel, self.declared, self.options = kernel, declared, options
        self.formula: Formula = declared.formula
        formula, limits = self.formula, declared.takes
        for role, function in (("kernel", kernel), ("reference", formula.reference)):
            if not callable(function):
                raise TypeError(f"the {role} must be callable; this is a {type(function).__name__}")
        given = (options.seconds, formula.seconds, DEFAULT_SECONDS)
        self.seconds = next(each for each in given if each is not None)
        if not 0 < self.seconds < math.inf:
            raise ValueError(f"seconds must be a positive number, not {self.seconds!r}")

        dtype = getattr(torch, options.dtype) if options.dtype else None
        convert = self.conversion = Conversion(dtype, _device(declared))
        self.sized = None
        if callable(formula.inputs):
            make = _with_keywords(formula.inputs, convert)
            sized = sizes.SizedInputs(make, limits, convert)
            raw = arguments = sized.draw(sized.defaults, options.seed)
            self.sized = sized if sized.defaults else None
        elif {*limits.sizes, *limits.multiples} - {UNNAMED}:
            raise ValueError(
                "sizes limits inputs that are a function of sizes, and these are a tuple"
            )
        else:
            raw, arguments = _as_arguments(formula.inputs), convert(formula.inputs)
        for function in (kernel, formula.reference):
            convert.of_module(function)
        self.arrays = (
            declared.arrays or min(convert.kinds, default=kind_asked_for(kernel)) or "torch"
        )
        if self.arrays == "numpy" and formula.backward:
            raise ValueError("a kernel on NumPy arrays has no gradients; leave out backward")

        kernel_names = argument_names(kernel, [f"input {at}" for at in range(len(arguments))])
        self.names = argument_names(formula.reference, kernel_names)
        fixed = _fixed_places(formula.fixed, raw, self.names, kernel_names)
        self.domain = Domain.of(limits, fixed, self.names, kernel_names)
        if why := self.domain.objection(arguments):
            raise ValueError(f"the example is outside the declared limits: {why}")
        self.arguments = self.domain.clamped(arguments)
        self.dtype = dtype_name(dtype or main_dtype(arguments) or torch.float32)
        most_seconds = self.seconds * exact.THREADS / ESSENTIAL
        self.reference = Reference(
            formula.reference, self.names, formula.backward, fixed, most_seconds
        )

    def parameters(self) -> dict[str, Tensor]:
        """The kernel's own whose gradients are judged. Raises Unsupported."""
        formula = self.formula
        return matched_parameters(self.kernel, formula.reference) if formula.backward else {}

    def takes(self, given: calls.Input) -> bool:
        """Whether the inputs as declared could have these shapes and strides."""
        if self.domain.objection(given.arguments):
            return False
        if self.sized:
            return self.sized.makes(given)
        return sizes.have_same_shapes(given.arguments, self.arguments)
