"""The rules of torch.vmap for the custom ops. The batch becomes a leading dim of one call."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from lastbit._kernels.torch_arguments import by_name, operator_of
from lastbit._names import SIGNATURES

_NARROW = (torch.float16, torch.bfloat16, torch.float32)


def _leading(argument: Any, dim: int | None, size: int) -> Any:
    if not isinstance(argument, Tensor):
        return argument
    return argument.expand(size, *argument.shape) if dim is None else argument.movedim(dim, 0)


def _with_rank(op: str, name: str, batch: Tensor, rank: int) -> Tensor:
    """Broadcasting counts from the last dim, so the dims that a sample lacks follow the batch's."""
    if batch.ndim - 1 > rank:
        raise ValueError(
            f"{op}: {name} of shape {tuple(batch.shape[1:])} has more than {rank} dims, so it does "
            "not broadcast"
        )
    return batch.reshape(batch.shape[0], *[1] * (rank + 1 - batch.ndim), *batch.shape[1:])


def _shifted(op: str, dim: int, shape: Sequence[int]) -> int:
    """A dim that a sample lacks must not reach the batch's."""
    rank = max(len(shape), 1)
    if not -rank <= dim < rank:
        raise IndexError(
            f"{op}: dim {dim} is out of range for input of shape {tuple(shape)}; "
            f"use {-rank} to {rank - 1}"
        )
    return dim % rank + 1


def _result_rank(given: dict[str, Any], rank: int) -> int:
    """Of the forward op, for one sample."""
    if given.get("reduction", "none") != "none":
        return 0
    return rank if given.get("keepdim", True) else max(rank - len(given["dim"]), 0)


def _along_dims(op: str, given: dict[str, Any]) -> Tensor:
    input, dim = given["input"], given["dim"]
    shape = input.shape[1:]
    if isinstance(dim, Sequence):
        dims: list[int] | int = [_shifted(op, each, shape) for each in dim]
    else:
        dims = _shifted(op, dim, shape)
    if shape:
        return operator_of(op)(*(given | {"dim": dims}).values())
    # A 0-d sample is a row of one element.
    rows = {name: given[name][:, None] for name in SIGNATURES[op].inputs}
    kept = {"keepdim": True} if "keepdim" in given else {}
    return operator_of(op)(*(given | rows | kept | {"dim": dims}).values()).squeeze(1)


def _reduced_loss(op: str, given: dict[str, Any]) -> Tensor:
    """The kernels reduce over every dim, which would include the batch's."""
    input, reduction = given["input"], given["reduction"]
    size, count = input.shape[0], input.shape[1:].numel()
    if reduction not in ("sum", "mean"):
        raise ValueError(f"unknown reduction {reduction!r}; choose from none, sum, mean")
    if input.dtype not in _NARROW and size > 0:
        samples = zip(*(given[name].unbind() for name in SIGNATURES[op].inputs), strict=True)
        return torch.stack([operator_of(op)(*sample, reduction) for sample in samples])
    # In float64, the terms and their plain sum err far less than the result's last bit.
    divisor = count if reduction == "mean" else 1
    if "grad_output" in given:
        gradient = _with_rank(op, "grad_output", given["grad_output"], input.ndim - 1)
        wide = operator_of(op)(gradient.double() / divisor, input.double(), given["target"], "none")
    else:
        terms = operator_of(op)(input.double(), given["target"], "none")
        wide = terms.reshape(size, count).sum(1) / divisor
    return wide.to(input.dtype)


def over_batch(
    op: str, info: Any, in_dims: Sequence[int | None], *arguments: Any
) -> tuple[Tensor, int]:
    pairs = zip(arguments, in_dims, strict=True)
    given = by_name(op, [_leading(argument, dim, info.batch_size) for argument, dim in pairs])
    inputs = SIGNATURES[op].inputs
    rank = given[inputs[SIGNATURES[op].primary]].ndim - 1
    for name in inputs:
        own = _result_rank(given, rank) if name == "grad_output" else rank
        given[name] = _with_rank(op, name, given[name], own)
    if "dim" in given:
        return _along_dims(op, given), 0
    if given.get("reduction", "none") != "none":
        return _reduced_loss(op, given), 0
    if given.get("axis", -1) >= 0:
        given["axis"] += 1
    return operator_of(op)(*given.values()), 0
