"""Gathers, scatters and sorting. Their indices may depend on the inputs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from lastbit._verify.lowering.pointwise import equal
from lastbit._verify.lowering.rules import RULES, lowers
from lastbit._verify.symbols import (
    Symbol,
    Value,
    along,
    concat,
    constant,
    count,
    data,
    gather,
    maximum,
    scatter_add,
    where,
)


def _corner(x: Symbol, shape: Sequence[int]) -> Symbol:
    return x.base.strided(shape, x.layout, x.offset)


def _with_size(shape: Sequence[int], dim: int, size: int) -> list[int]:
    return [size if at == dim % len(shape) else each for at, each in enumerate(shape)]


def _sliced(x: Symbol, dim: int, first: int, length: int) -> Symbol:
    offset = x.offset + first * x.layout[dim]
    return x.base.strided(_with_size(x.shape, dim, length), x.layout, offset)


def _spread_along(index: Symbol, dim: int, shape: Sequence[int]) -> Symbol:
    """A list of positions in one dim, as an index for every element of the shape."""
    lone = index.reshape(*_with_size([1] * len(shape), dim, index.size))
    return lone.expand(_with_size(shape, dim, index.size))


@lowers("gather")
def _gather(x: Symbol, dim: int, index: Symbol, sparse_grad: bool = False) -> Symbol:
    return gather(_corner(x, _with_size(index.shape, dim, count(x, dim))), dim, index)


@lowers("index_select")
def _index_select(x: Symbol, dim: int, index: Symbol) -> Symbol:
    return gather(x, dim, _spread_along(index, dim, x.shape))


def _linear_index(shape: Sequence[int], indices: Sequence[Symbol | None]) -> Symbol | None:
    """The row-major position of each element of x[indices], unless a mask there is computed."""
    listed: list[Symbol | None] = []
    for index in indices:
        if index is None or index.dtype not in (torch.bool, torch.uint8):
            listed.append(index)
        elif index.values is None:
            return None
        else:
            listed += map(data, index.values.reshape(index.shape).nonzero())
    given = {dim: index for dim, index in enumerate(listed) if index is not None}
    strides = [math.prod(shape[dim + 1 :]) for dim in range(len(shape))]
    picked = sum(
        (
            where(index < 0, index + shape[dim], index) * strides[dim]
            for dim, index in given.items()
        ),
        data(0),
    )
    others = [dim for dim in range(len(shape)) if dim not in given]
    rest = np.zeros((), np.int64)
    for dim in others:
        rest = rest[..., None] + np.arange(shape[dim]) * strides[dim]
    at = min(given) if max(given) - min(given) < len(given) else 0
    rest = rest.reshape(*rest.shape[:at], *[1] * picked.ndim, *rest.shape[at:])
    return data(rest) + picked.reshape(*picked.shape, *[1] * (len(others) - at))


@lowers("index _unsafe_index")
def _index(x: Symbol, indices: Sequence[Symbol | None]) -> Any:
    if (index := _linear_index(x.shape, indices)) is None:
        return NotImplemented
    return gather(x.reshape(x.size), 0, index.reshape(index.size))


def _padded_to(x: Symbol, shape: Sequence[int], dim: int, filler: float) -> Symbol:
    for at, size in enumerate(shape):
        if at != dim % len(shape) and x.shape[at] < size:
            rest = data(filler, x.dtype).expand(_with_size(x.shape, at, size - x.shape[at]))
            x = concat([x, rest], at)
    return x


def _scattered(x: Symbol, dim: int, index: Symbol, source: Value, start: bool = False) -> Symbol:
    """The sums of the terms for each element of x, which is one of them if `start`."""
    if not isinstance(source, Symbol):
        source = constant(source, x.dtype).expand(index.shape)
    terms = _padded_to(_corner(source, index.shape), x.shape, dim, 0)
    index = _padded_to(index, x.shape, dim, -1)
    if start:
        own = _spread_along(data(np.arange(x.shape[dim])), dim, x.shape)
        terms, index = concat([x, terms], dim), concat([own, index], dim)
    return scatter_add(terms, dim, index, x.shape[dim])


def _hits(x: Symbol, dim: int, index: Symbol) -> Symbol:
    return _scattered(x, dim, index, data(1).expand(index.shape))


@lowers("scatter_add")
def _scatter_add(x: Symbol, dim: int, index: Symbol, source: Value) -> Symbol:
    return _scattered(x, dim, index, source, start=True)


@lowers("scatter")
def _scatter(x: Symbol, dim: int, index: Symbol, source: Value, reduce: str | None = None) -> Any:
    if reduce is not None:
        return _scatter_add(x, dim, index, source) if reduce == "add" else NotImplemented
    hits = _hits(x, dim, index)
    if not isinstance(source, Symbol):
        return where(hits > 0, source, x)
    # Where two terms meet, either may stay, so there is no exact result.
    return where(hits > 1, math.nan, where(hits > 0, _scattered(x, dim, index, source), x))


def _scatter_max(x: Symbol, dim: int, index: Symbol, source: Symbol) -> Symbol:
    """It compares every term with every place, which suits only a short dim."""
    terms = _padded_to(_corner(source, index.shape), x.shape, dim, 0).moved(dim, -1)
    index = _padded_to(index, x.shape, dim, -1).moved(dim, -1)
    shape = (*index.shape[:-1], 1, index.shape[-1])
    meets = equal(index.reshape(*shape), data(np.arange(x.shape[dim])[:, None]))
    top: Symbol = RULES["amax"](where(meets, terms.reshape(*shape), -math.inf), -1)
    return top.reshape(*top.shape[:-1]).moved(-1, dim)


@lowers("scatter_reduce")
def _scatter_reduce(
    x: Symbol, dim: int, index: Symbol, source: Symbol, fold: str, include_self: bool = True
) -> Any:
    hits = _hits(x, dim, index)
    if fold in ("sum", "mean"):
        result = _scattered(x, dim, index, source, include_self)
        result = result / (hits + int(include_self)) if fold == "mean" else result
    elif fold == "amax":
        result = _scatter_max(x, dim, index, source)
        result = maximum(result, x) if include_self else result
    elif fold == "amin":
        result = -_scatter_reduce(-x, dim, index, -source, "amax", include_self)
    else:
        return NotImplemented
    return where(hits > 0, result, x)


@lowers("index_add")
def _index_add(x: Symbol, dim: int, index: Symbol, source: Symbol, alpha: float = 1) -> Symbol:
    return _scatter_add(x, dim, _spread_along(index, dim, source.shape), source * alpha)


@lowers("index_put _index_put_impl _unsafe_index_put")
def _index_put(
    x: Symbol, indices: Sequence[Symbol | None], values: Symbol, adds: bool = False, *_: bool
) -> Any:
    if (index := _linear_index(x.shape, indices)) is None:
        mask, *others = indices
        if mask is None or others or values.size != 1:
            return NotImplemented
        mask = mask.reshape(*mask.shape, *[1] * (x.ndim - mask.ndim))
        return where(mask, x + values.reshape() if adds else values.reshape(), x)
    values = values.reshape(*values.shape[max(values.ndim - index.ndim, 0) :]).expand(index.shape)
    put = _scatter_add if adds else _scatter
    return put(x.reshape(x.size), 0, index.reshape(index.size), values.reshape(index.size))


@lowers("embedding_dense_backward")
def _embedding_backward(grad: Symbol, index: Symbol, rows: int, padding: int, scales: bool) -> Any:
    if scales:
        return NotImplemented
    grad = grad.reshape(index.size, grad.shape[-1])
    index = where(equal(index, padding), -1, index)
    return scatter_add(grad, 0, _spread_along(index, 0, grad.shape), rows)


def _bags(index: Symbol, offsets: Symbol, padding: int) -> Symbol | None:
    """The bag of each index, or -1 for the padding."""
    if offsets.values is None or index.values is None:
        return None
    bags = np.searchsorted(offsets.values, np.arange(index.size), "right") - 1
    return data(np.where(index.values == padding, -1, bags))


def _bag_sizes(bags: Symbol, length: int) -> Symbol:
    return maximum(scatter_add(data(1).expand(bags.shape), 0, bags, length), 1).reshape(length, 1)


@lowers("_embedding_bag _embedding_bag_forward_only")
def _embedding_bag(
    table: Symbol,
    index: Symbol,
    offsets: Symbol,
    _scales: bool = False,
    mode: int = 0,
    _is_sparse: bool = False,
    weights: Symbol | None = None,
    has_last_offset: bool = False,
    padding: int = -1,
) -> Any:
    if mode > 1 or (bags := _bags(index, offsets, padding)) is None:
        return NotImplemented
    rows, length = _index_select(table, 0, index), offsets.size - has_last_offset
    rows = rows if weights is None else rows * weights.reshape(index.size, 1)
    sums = scatter_add(rows, 0, _spread_along(bags, 0, rows.shape), length)
    return sums / _bag_sizes(bags, length) if mode else sums, None, None, None


@lowers("_embedding_bag_backward")
def _embedding_bag_backward(grad: Symbol, index: Symbol, offsets: Symbol, *options: Any) -> Any:
    rows, scales, mode, _, weights, *rest = options[3:]
    padding = rest[0] if rest else -1
    if mode > 1 or (bags := _bags(index, offsets, padding)) is None:
        return NotImplemented
    terms = _index_select(grad / _bag_sizes(bags, grad.shape[0]) if mode else grad, 0, bags)
    terms = terms if weights is None else terms * weights.reshape(index.size, 1)
    return _embedding_backward(terms, index, rows, padding, scales)


@lowers("sort")
def _sort(
    x: Symbol, dim: int = -1, descending: bool = False, stable: bool | None = None
) -> tuple[Symbol, Symbol]:
    keys, length = -x if descending else x, count(x, dim)
    values = along("sort", dim, keys, length=length, dtype=x.dtype)
    positions = along("argsort", dim, keys, length=length, dtype=torch.int64)
    return -values if descending else values, positions


def _ranked(x: Symbol, dim: int, first: int, length: int, descending: bool = False) -> Any:
    return tuple(_sliced(each, dim, first, length) for each in _sort(x, dim, descending))


@lowers("topk")
def _topk(x: Symbol, k: int, dim: int = -1, largest: bool = True, is_sorted: bool = True) -> Any:
    return _ranked(x, dim, 0, k, largest) if is_sorted else NotImplemented


@lowers("median")
def _median(x: Symbol, dim: int | None = None, keepdim: bool = False) -> Any:
    if dim is None:
        return _median(x.reshape(x.size), 0)[0]
    return _ranked(x, dim, (count(x, dim) - 1) // 2, 1)


RULES.update(
    embedding=lambda table, index, *_: _index_select(table, 0, index),
    kthvalue=lambda x, k, dim=-1, keepdim=False: _ranked(x, dim, k - 1, 1),
    cat=lambda parts, dim=0: concat([x for x in parts if x.shape != (0,)] or parts, dim),
)
