"""Calls a kernel or a reference on copies of an input, and collects what is to be judged."""

import textwrap
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from lastbit_results.formatting import printable

_LIBRARIES = tuple(f"{Path(file).parent}/" for file in (torch.__file__, Path(__file__).parent))
_LONGEST_LINE = 100

Arguments = tuple[Any, ...]
Gradients = Callable[[dict[str, Tensor]], dict[str, Tensor]]
"""From the floating outputs to the gradients that come in for them."""


@dataclass(frozen=True)
class Input:
    words: str
    arguments: Arguments
    seed: int = 0
    """Of the incoming gradients."""
    is_ordinary: bool = False
    """Whether its values are like the example's."""
    is_extreme: bool = False
    """Whether a fault that shows only here is a remark."""
    has_masks: bool = False
    sizes: dict[str, int] = field(default_factory=dict)
    family: str = "example"


def tensors_of(tree: Any) -> list[Tensor]:
    return [x for x in tree_leaves(tree) if isinstance(x, Tensor)]


def named_tensors(arguments: Arguments, names: Sequence[str]) -> dict[str, Tensor]:
    """Those within a list take their place in it too."""
    return {
        name if argument is x else f"{name}[{at}]": x
        for name, argument in zip(names, arguments, strict=True)
        for at, x in enumerate(tensors_of(argument))
    }


def span(x: Tensor) -> Tensor:
    """Its storage up to its last element, with any gaps."""
    last = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))
    return x.detach().as_strided([int(x.storage_offset()) + last + 1 if x.numel() else 0], [1], 0)


def copy_of(x: Tensor) -> Tensor:
    """With the same strides."""
    return span(x).clone().as_strided(x.shape, x.stride(), x.storage_offset() if x.numel() else 0)


def have_same_bits(a: Tensor, b: Tensor) -> bool:
    # One element counts as contiguous with any stride, but cannot then be viewed as bytes.
    flat = [x.detach().resolve_conj().contiguous().as_strided([x.numel()], [1]) for x in (a, b)]
    return a.shape == b.shape and torch.equal(*(x.view(torch.uint8) for x in flat))


def module_of(function: object) -> torch.nn.Module | None:
    owner = getattr(function, "__self__", function)
    return owner if isinstance(owner, torch.nn.Module) else None


def parameters_of(function: object) -> dict[str, Tensor]:
    module = module_of(function)
    return {n: p for n, p in module.named_parameters() if p.requires_grad} if module else {}


@contextmanager
def keeping_buffers(function: object) -> Iterator[None]:
    """A batch norm in training would otherwise keep the statistics of every varied input."""
    module = module_of(function)
    saved = [(x, x.clone()) for x in module.buffers()] if module else []
    try:
        yield
    finally:
        for x, before in saved:
            x.data.copy_(before)


def _outputs_of(result: Any) -> dict[str, Tensor]:
    result = dict(sorted(result.items())) if isinstance(result, dict) else result
    leaves = [x for x in tree_leaves(result) if x is not None]
    return {
        "output" if len(leaves) == 1 else f"output {at}": torch.as_tensor(x)
        for at, x in enumerate(leaves)
    }


def _differentiated(
    outputs: dict[str, Tensor], leaves: dict[str, Tensor], gradients: Gradients
) -> dict[str, Tensor]:
    incoming = gradients({name: y for name, y in outputs.items() if y.is_floating_point()})
    live = [name for name in incoming if outputs[name].requires_grad]
    found: Sequence[Tensor | None] = [None] * len(leaves)
    if live and leaves:
        found = torch.autograd.grad(
            [outputs[name] for name in live],
            list(leaves.values()),
            [incoming[name].to(outputs[name].dtype) for name in live],
            allow_unused=True,
        )
    return {
        f"gradient of {name}": torch.zeros_like(x) if grad is None else grad.to_dense()
        for (name, x), grad in zip(leaves.items(), found, strict=True)
    }


def call(
    function: Callable[..., Any],
    arguments: Arguments,
    leaves: dict[str, Tensor],
    gradients: Gradients | None,
) -> dict[str, Tensor]:
    """The outputs, and with `gradients` those of the leaves, by the names that messages use."""
    with torch.set_grad_enabled(gradients is not None):
        outputs = _outputs_of(function(*arguments))
        if gradients is not None:
            outputs |= _differentiated(outputs, leaves, gradients)
    return outputs


def calling_line(frames: Sequence[traceback.FrameSummary]) -> str:
    """Where the user's code was, if it is in this stack, which may go on into PyTorch."""
    calls = [at for at, frame in enumerate(frames) if frame.filename == __file__]
    own = [f for f in frames[max(calls, default=0) :] if not f.filename.startswith(_LIBRARIES)]
    own = [f for f in own if "-packages/" not in f.filename] or own
    if not own:
        return ""
    place = f"{Path(own[-1].filename).name}:{own[-1].lineno}"
    line = textwrap.shorten(own[-1].line or "", _LONGEST_LINE, placeholder=" ...")
    return printable(f", at {place}: `{line}`" if line else f", at {place}")


class Slots:
    """Gives a kernel the same tensors again with new values, which shows up a cached result."""

    def __init__(self) -> None:
        self._tensors: list[Tensor] = []

    def filled(self, arguments: Arguments) -> Arguments:
        earlier, self._tensors = iter(self._tensors), []

        def fill(x: Tensor) -> Tensor:
            slot = next(earlier, None)
            if slot is not None and _layout(slot) == _layout(x):
                span(slot).copy_(span(x))
            else:
                slot = copy_of(x)
            self._tensors.append(slot.requires_grad_(False))
            return slot

        filled: Arguments = tree_map_only(Tensor, fill, arguments)
        return filled


def _layout(x: Tensor) -> object:
    return x.dtype, x.shape, x.stride(), x.storage_offset(), x.device
