"""One call of a kernel, as the function that it stands for and the arguments that it got."""

import inspect
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from lastbit._audit import ops
from lastbit._audit.formulas import FORMULAS
from lastbit._verify import calls
from lastbit._verify.precision import Precision
from lastbit._verify.reference import signature_parameters

_MASKS = {"_softmax": "self", "_safe_softmax": "self"} | {
    name: "attn_mask attn_bias" for name in FORMULAS if name.startswith("_scaled_dot")
}


@dataclass(frozen=True)
class Stated:
    """What the user says that a kernel of their own computes."""

    reference: Callable[..., Any]
    precision: Precision | None = None


@dataclass(frozen=True)
class Invocation:
    op: str
    arguments: dict[str, Any]
    reference: Callable[[dict[str, Any]], Any]
    """A function of such arguments."""
    written: Collection[str] = ()
    """The arguments that it is known to write to."""
    stated: Stated | None = None
    aten_name: str = ""
    is_replaced: bool = False

    @property
    def tensors(self) -> dict[str, Tensor]:
        return calls.named_tensors(tuple(self.arguments.values()), list(self.arguments))

    def results(self, arguments: dict[str, Any], returned: Any) -> list[Tensor]:
        """Those that a call with these arguments made. Ones that it wrote in place are left out."""
        written = calls.tensors_of([arguments.get(name) for name in self.written])
        return [y for y in calls.tensors_of(returned) if not any(y is x for x in written)]

    def copied(self) -> "Invocation":
        """With copies of the tensors, which the call and the model cannot change."""
        copy = calls.copy_of if "as_strided" in self.aten_name else lambda x: x.detach().clone()
        arguments = tree_map_only(Tensor, copy, self.arguments)
        for name in _MASKS.get(self.aten_name, "").split():
            if (mask := arguments.get(name)) is not None and mask.is_floating_point():
                _make_infinite(mask, arguments.get("dim", -1))
        return replace(self, arguments=arguments)


def _make_infinite(logits: Tensor, dim: int) -> None:
    """Masks are often the lowest float32 number, from which a step of the formula may overflow.

    Beside any logit above -2^100 such a one has a weight below e^(-2^125), as good as that of -inf.
    """
    has_others = logits.amax(dim, keepdim=True).double() > -(2.0**100)
    logits.masked_fill_(has_others & (logits.double() < -(2.0**126)), -math.inf)


def _used_rows(arguments: dict[str, Any]) -> dict[str, Any]:
    """Of an embedding's table, which is often the largest tensor of a model."""
    table, indices = arguments["weight"], arguments["indices"]
    if not isinstance(table, torch.nn.Parameter) or ((indices < 0) | (indices >= len(table))).any():
        return arguments
    rows, places = indices.unique(return_inverse=True)
    return arguments | {"weight": table.detach()[rows], "indices": places}


def narrowed(invocation: Invocation) -> Invocation:
    """With no more of its arguments than its results depend on."""
    if invocation.aten_name != "embedding":
        return invocation
    return replace(invocation, arguments=_used_rows(invocation.arguments))


def _calling(function: Callable[..., Any], count: int) -> Callable[[dict[str, Any]], Any]:
    """The first `count` arguments go by position."""

    def call(arguments: dict[str, Any]) -> Any:
        items = list(arguments.items())
        return function(*(value for _, value in items[:count]), **dict(items[count:]))

    return call


def of_op(op: Any, args: Any, kwargs: dict[str, Any], stated: Stated | None) -> Invocation:
    name, reference = ops.aten_name(op), _calling(stated.reference if stated else op, len(args))
    if name in FORMULAS and not stated:
        reference = _calling(FORMULAS[name], 0)
    arguments = ops.named_arguments(op, args, kwargs)
    written = ops.written_names(op)
    return Invocation(
        str(op.overloadpacket), arguments, reference, written, stated, name, ops.is_replaced(op)
    )


def of_function(
    op: str, function: Callable[..., Any], values: Mapping[str, Any], stated: Stated
) -> Invocation:
    """`values` has each of the function's parameters.

    One that is at its default, such as a block size, goes only to a reference that asks for it.
    """
    theirs = signature_parameters(stated.reference)
    required = sum(
        p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in theirs.values()
    )
    positional: dict[str, Any] = {}
    keywords: dict[str, Any] = {}
    has_gap = False
    for name, p in inspect.signature(function, follow_wrapped=False).parameters.items():
        value = values[name]
        if p.kind == p.VAR_POSITIONAL:
            positional |= {f"input {at}": x for at, x in enumerate(value, len(positional))}
        elif p.kind == p.VAR_KEYWORD:
            keywords |= value
        elif value is p.default and name not in theirs and len(positional) >= required:
            has_gap = True
        else:
            (keywords if has_gap or p.kind == p.KEYWORD_ONLY else positional)[name] = value
    reference = _calling(stated.reference, len(positional))
    return Invocation(op, positional | keywords, reference, stated=stated)
