"""What a reference says the results of one input must be."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_map_only

from lastbit._verify import calls, program
from lastbit._verify.precision import Precision
from lastbit._verify.symbols import Shape, Symbol, Unsupported
from lastbit._verify.tracing import tracing


@dataclass(frozen=True)
class Output:
    name: str
    shape: Shape
    dtype: torch.dtype


@dataclass(frozen=True)
class Expectation:
    outputs: list[Output]
    program: program.Program
    """It has a result for each of the outputs."""
    gradients: dict[str, Tensor] | None
    """Those that come in, if gradients are judged."""
    leaves: list[str]
    """The inputs and parameters whose gradients are judged."""


class Rejected(Exception):
    """The reference itself raised, so the input is outside its domain."""


def changed(name: str) -> str:
    """The name, as an output, of an input that the reference writes to."""
    return f"{name} after the call"


def signature_parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """A module's are those of its `forward`, and a builtin has none."""
    try:
        return inspect.signature(getattr(function, "forward", function)).parameters
    except (TypeError, ValueError):
        return {}


def argument_names(function: Callable[..., Any], others: Sequence[str]) -> list[str]:
    """`others` stand in for those that the function does not name."""
    parameters = signature_parameters(function)
    names = [p.name for p in parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return [*names, *(f"{n}'" if n in names else n for n in others[len(names) :])][: len(others)]


@dataclass(frozen=True)
class Reference:
    function: Callable[..., Any]
    names: Sequence[str]
    """Of its arguments."""
    backward: bool
    fixed: Collection[int]
    """The places of the arguments that are constants, and so have no gradient."""
    most_seconds: float
    """For the exact result of one input."""

    def leaves(self, arguments: calls.Arguments) -> dict[str, Tensor]:
        if not self.backward:
            return {}
        free = tuple(None if at in self.fixed else x for at, x in enumerate(arguments))
        tensors = calls.named_tensors(free, self.names)
        inputs = {name: x.requires_grad_() for name, x in tensors.items() if x.is_floating_point()}
        own = calls.parameters_of(self.function)
        return inputs | {f"parameter {name}": x for name, x in own.items()}

    def trace(self, given: calls.Input) -> Callable[[Precision], Expectation]:
        """Raises Unsupported or Rejected."""
        arguments = tree_map_only(Tensor, calls.copy_of, given.arguments)
        tensors = calls.named_tensors(arguments, self.names)
        leaves = self.leaves(arguments)
        versions = {name: x._version for name, x in tensors.items()}
        incoming: dict[str, Tensor] = {}

        def draw(outputs: dict[str, Tensor]) -> dict[str, Tensor]:
            with _disable_current_modes():
                random = torch.Generator().manual_seed(given.seed)
                for name, y in outputs.items():
                    incoming[name] = torch.randn(y.shape, generator=random).to(y.device, y.dtype)
            return incoming

        try:
            with (
                calls.keeping_buffers(self.function),
                tracing(list(tensors.values()), self.most_seconds) as memory,
            ):
                results = calls.call(
                    self.function, arguments, leaves, draw if self.backward else None
                )
        except (Unsupported, MemoryError):
            raise
        except Exception as error:
            raise Rejected from error
        results |= {changed(n): x for n, x in tensors.items() if x._version != versions[n]}
        symbols: list[Symbol] = [memory.read(y) for y in results.values()]
        outputs = [Output(name, tuple(y.shape), y.dtype) for name, y in results.items()]
        gradients, names = incoming if self.backward else None, list(leaves)
        return lambda precision: Expectation(
            outputs, program.write(symbols, precision), gradients, names
        )
