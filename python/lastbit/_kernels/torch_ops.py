"""Registers kernels as the PyTorch custom ops torch.ops.lastbit.*, with their gradients."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from lastbit._kernels import calls
from lastbit._names import SIGNATURES

_SCHEMA_TYPES = {
    "flag": "bool",
    "integer": "int",
    "real": "float",
    "word": "str",
    "optional real": "float?",
    "optional indices": "Tensor?",
}


def _names(op: str) -> list[str]:
    return [*SIGNATURES[op].inputs, *SIGNATURES[op].options]


def _schema(op: str) -> str:
    kinds = _SCHEMA_TYPES | {"integers": "int[]" if "keepdim" in _names(op) else "int"}
    types = {option: kinds[kind] for option, kind in calls.OPTION_KINDS.items()}
    parameters = (f"{types.get(name, 'Tensor')} {name}" for name in _names(op))
    return f"({', '.join(parameters)}) -> Tensor"


def _shape(op: str, model: Tensor, given: dict[str, Any]) -> list[int]:
    """Sizes may be symbolic here, which the compiled planner cannot take."""
    shape = list(model.shape)
    if op.endswith("_backward"):
        return shape
    if op == "segment_reduce":
        lengths, offsets = given["lengths"], given["offsets"]
        leading = offsets.shape if lengths is None else lengths.shape
        return [*leading[:-1], leading[-1] - (lengths is None), *shape[len(leading) :]]
    if "keepdim" in given:
        reduced = {dim % max(len(shape), 1) for dim in given["dim"]}
        kept = [dim for dim in range(len(shape)) if given["keepdim"] or dim not in reduced]
        return [1 if dim in reduced else shape[dim] for dim in kept]
    return shape if given.get("reduction", "none") == "none" else []


def _register(op: str) -> Any:
    signature = SIGNATURES[op]
    count = len(signature.inputs)

    def kernel(*arguments: Any) -> Any:
        options = dict(zip(signature.options, arguments[count:], strict=True))
        return calls.apply(op, tuple(each.detach() for each in arguments[:count]), None, **options)

    def fake(*arguments: Any) -> Any:
        model = arguments[signature.primary]
        return model.new_empty(_shape(op, model, dict(zip(_names(op), arguments, strict=True))))

    made = torch.library.custom_op(f"lastbit::{op}", kernel, mutates_args=(), schema=_schema(op))
    made.register_fake(fake)
    return made


def _keep_arguments(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*(each if isinstance(each, Tensor) else None for each in inputs))
    ctx.others = [None if isinstance(each, Tensor) else each for each in inputs]


def differentiable(op: str) -> Callable[..., Tensor]:
    """The forward op. Only its first argument gets a gradient."""
    forward, backward = _register(op), _register(f"{op}_backward")

    def pull_back(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        pairs = zip(ctx.saved_tensors, ctx.others, strict=True)
        arguments = [other if tensor is None else tensor for tensor, other in pairs]
        return backward(gradient, *arguments), *[None] * (len(arguments) - 1)

    forward.register_autograd(pull_back, setup_context=_keep_arguments)
    if f"{op}_jvp" in SIGNATURES:
        _register(f"{op}_jvp")
    operator: Callable[..., Tensor] = getattr(torch.ops.lastbit, op).default
    return operator
