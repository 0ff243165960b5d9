"""Turns a call of a named op into calls within a subject's limits that keep its hard values."""

import bisect
import importlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lastbit._kernels.libraries import numpy_dtype
from lastbit._names import SIGNATURES
from lastbit._subjects.adapter import Array, Attributes
from lastbit._subjects.intake import Intake, parts_of, primary_of, row_dims
from lastbit._subjects.limits import UNNAMED, Interval, multiples_in

_MOST_RANK = 16
_MOST_CALLS = 8
_MOST_CALLS_INTERPRETED = 2
LONGEST = 1 << 17
"""A longer row is cut if it must be rearranged at all, since MPFR then grades every output."""


class Call(NamedTuple):
    arrays: dict[str, Array]
    """By name. Floating ones are float64 or complex128, and hold values of the dtype."""
    attributes: dict[str, Any]


def nearest_length(intake: Intake, wanted: int, *, at_most: bool = False) -> int | None:
    """The next allowed one from `wanted` up, or down, and failing that the last in that direction.

    It is never 0.
    """
    multiple = intake.limits.multiples.get(UNNAMED, 1)
    allowed = intake.limits.sizes.get(UNNAMED, range(1, max(wanted, 1) + 2 * multiple))
    sizes = multiples_in(allowed, multiple)
    sizes = sizes[1:] if 0 in sizes[:1] else sizes
    if not sizes:
        return None
    place = bisect.bisect(sizes, wanted) - 1 if at_most else bisect.bisect_left(sizes, wanted)
    return int(sizes[min(max(place, 0), len(sizes) - 1)])


def nearest_rank(intake: Intake, op: str, wanted: int) -> int | None:
    """It is 0 only if nothing else is allowed."""
    needs_two = intake.limits.layouts == ("transposed",)
    ranks = [rank for rank in range(_MOST_RANK + 1) if intake.allows_rank(op, rank)]
    return min(ranks, key=lambda rank: (rank < 1 + needs_two, abs(rank - wanted)), default=None)


def _factors(count: int, dims: int) -> list[int]:
    """Sizes of that many dims with this product, as few of them 1 as is easy."""
    if dims <= 1:
        return [count][:dims]
    first = next((each for each in (2, 3, 5, 7) if count % each == 0 and count > each), 1)
    return [first, *_factors(count // first, dims - 1)]


def shape_of_rows(count: int, length: int, rank: int) -> list[int]:
    """With the rows along the last dim. Below rank 2 there is one."""
    return [*_factors(count, rank - 1), length] if rank else []


def is_pointwise(op: str) -> bool:
    return not {"dim", "axis"} & set(SIGNATURES[op].options)


def rounded(values: Array, dtype: str) -> Array:
    """To the dtype, or to that of its parts, but still in float64."""
    return values.astype(np.empty(0, numpy_dtype(dtype)).real.dtype).astype(np.float64)


def _representable(interval: Interval, dtype: str) -> Interval:
    """The interval's ends, rounded inwards."""
    kind = np.empty(0, numpy_dtype(dtype)).real.dtype
    ends = np.array(interval).astype(kind)
    if np.isnan(ends).any():
        # It has no infinity to overflow to.
        largest = float(importlib.import_module("ml_dtypes").finfo(kind).max)
        ends = np.clip(interval, -largest, largest).astype(kind)
    inwards = np.nextafter(ends, np.array([np.inf, -np.inf]).astype(kind)).astype(np.float64)
    low, high = ends.astype(np.float64)
    return (inwards[0] if low < interval[0] else low, inwards[1] if high > interval[1] else high)


@dataclass
class _Fitter:
    op: str
    dtype: str
    intake: Intake
    random: np.random.Generator
    elements: int
    """How many the calls may have in all, if the original has fewer."""

    def _into_range(self, values: Array, interval: Interval, rows: Sequence[int]) -> Array:
        """A row is shifted as a whole, which keeps the differences that make it hard."""
        low, high = _representable(interval, self.dtype)
        if rows:
            finite = np.where(np.isfinite(values), values, -np.inf)
            top = finite.max(tuple(rows), keepdims=True, initial=-np.inf)
            lowest = np.where(np.isfinite(values), values, np.inf)
            spread = top - lowest.min(tuple(rows), keepdims=True, initial=np.inf)
            moved = np.clip(top, np.minimum(low + spread, high), high)
            shifts = np.isfinite(top) & np.isfinite(moved) & (moved != top)
            values = np.where(shifts, rounded(np.asarray(values - top + moved), self.dtype), values)
        # Were all that is outside put on the ends, a narrow range would hardly be tried.
        start = low if low > -1e300 else min(high, 0) - 10
        stop = max(start, high if high < 1e300 else max(low, 0) + 10)
        fresh = rounded(np.asarray(self.random.uniform(start, stop, values.shape)), self.dtype)
        is_fresh = np.isnan(values) | (
            self.random.random(values.shape) < self.random.integers(2) / 2
        )
        is_inside = (low <= values) & (values <= high)
        return np.where(is_inside, values, np.clip(np.where(is_fresh, fresh, values), low, high))

    def with_values_in_range(self, call: Call) -> Call:
        arrays = dict(call.arrays)
        for name in SIGNATURES[self.op].inputs:
            if interval := self.intake.interval(self.op, name):
                array = arrays[name] = np.array(arrays[name])
                has_rows = name == primary_of(self.op) and not is_pointwise(self.op)
                rows = row_dims(self.op, array.ndim, call.attributes) if has_rows else []
                for part in parts_of(array):
                    part[...] = self._into_range(part, interval, rows)
        return Call(arrays, call.attributes)

    def _columns(self, rows: Array, length: int) -> Array:
        """For each row, which of its elements make up a row of the new length."""
        count, old = rows.shape
        order = np.broadcast_to(np.arange(old), rows.shape)
        peak = np.where(np.isnan(rows.real), np.inf, rows.real).argmax(1)[:, None]
        if length < old:
            # The extremes and the ends go first, and the rest is drawn evenly.
            urgency = self.random.random(rows.size).reshape(rows.shape)
            urgency[:, [0, -1]] = 1
            urgency[order == rows.real.argmin(1)[:, None]] = 2
            urgency[order == peak] = 3
            return np.sort(np.argsort(-urgency, axis=1)[:, :length], axis=1)
        if old == 1 or self.random.integers(4) == 0:
            return np.broadcast_to(np.arange(length) % old, (count, length))
        # A row is often hard because one element dominates, so that one is not repeated.
        others = np.arange(length - old) % (old - 1)
        return np.sort(np.hstack([order, others + (others >= peak)]), axis=1)

    def _groups(self, count: int, length: int, rank: int, original: int) -> list[Array]:
        """Which of the rows go into each call."""
        each = 1 if rank < 2 else self.intake.most_rows or count
        calls = _MOST_CALLS_INTERPRETED if self.intake.is_interpreted else _MOST_CALLS
        affordable = max(self.elements, min(original, LONGEST)) // length
        # Single rows are cheap to call, and few of them would say little.
        kept = max(min(count, affordable, max(each, 8) * calls), 1)
        chosen = np.sort(self.random.choice(count, kept, replace=False))
        return [chosen[first : first + each] for first in range(0, kept, each)]

    def _length(self, wanted: int, rank: int) -> int | None:
        return nearest_length(self.intake, min(wanted, LONGEST)) if rank else 1

    def _pointwise(self, call: Call, shape: Sequence[int], rank: int) -> Iterator[Call]:
        size = math.prod(shape)
        if not (length := self._length(shape[-1] if rank > 1 and shape else size, rank)):
            return
        if most := self.intake.most_rows:
            length = self._length(max(length, -(-size // most)), rank) or length
        count = -(-size // length)
        places = np.arange(count * length).reshape(count, length) % size
        for group in self._groups(count, length, rank, size):
            taken = places[group].reshape(shape_of_rows(len(group), length, rank))
            arrays = {
                name: array
                if name == "grad_output" and call.attributes["reduction"] != "none"
                else np.asarray(np.broadcast_to(array, shape).reshape(-1)[taken])
                for name, array in call.arrays.items()
            }
            yield Call(arrays, call.attributes)

    def _along_dim(self, call: Call, shape: Sequence[int], rank: int) -> Iterator[Call]:
        dims, dim = row_dims(self.op, len(shape), call.attributes), self.intake.dim_for(self.op)
        old = math.prod(shape[each] for each in dims)
        if not (length := self._length(old, rank)):
            return
        if dim is None:
            dim = 0 if dims == [0] and len(shape) > 1 else -1
        attributes = {**call.attributes, **self.intake.fixed_attributes(self.op), "dim": [dim]}
        per_row = {"grad_output"} if "keepdim" in attributes else set()
        order = [*(each for each in range(len(shape)) if each not in dims), *dims]
        rows = {
            name: array.reshape(-1, 1)
            if name in per_row
            else np.broadcast_to(array, shape).transpose(order).reshape(-1, old)
            for name, array in call.arrays.items()
        }
        primary = rows[primary_of(self.op)]
        for group in self._groups(len(primary), length, rank, primary.size):
            columns, arrays = self._columns(primary[group], length), {}
            for name, whole in rows.items():
                taken = whole[group]
                taken = taken if name in per_row else np.take_along_axis(taken, columns, 1)
                taken = taken.reshape(shape_of_rows(len(group), taken.shape[1], rank))
                taken = np.moveaxis(taken, -1, dim) if rank else taken
                is_dropped = rank and name in per_row and not attributes["keepdim"]
                arrays[name] = taken.squeeze(dim) if is_dropped else taken
            yield Call(arrays, attributes)

    def _segments(self, call: Call, shape: Sequence[int], rank: int) -> Iterator[Call]:
        """Of the first batch, if there are several. Its segments stretch with their data."""
        axis, name = call.attributes["axis"] % len(shape), next(reversed(call.arrays))
        if not (rank and (length := self._length(shape[axis], rank))):
            return
        first = {key: array[(0,) * axis] for key, array in call.arrays.items()}
        bounds, data = first.pop(name), first["data"].reshape(shape[axis], -1)
        offsets = bounds if name == "offsets" else np.cumsum([0, *bounds])
        offsets = -(-offsets * length // shape[axis])
        for group in self._groups(data.shape[1], length, rank, data.size):
            trailing = _factors(len(group), rank - 1)
            arrays = {
                key: array.reshape(len(array), data.shape[1])[:, group].reshape(-1, *trailing)
                for key, array in first.items()
            }
            arrays["data"] = arrays["data"][np.arange(length) * shape[axis] // length]
            arrays[name] = offsets if name == "offsets" else np.diff(offsets)
            yield Call(arrays, {**call.attributes, "axis": 0})

    def reshaped(self, call: Call) -> Iterator[Call]:
        signature = SIGNATURES[self.op]
        inputs = signature.inputs[signature.primary :]
        shape = np.broadcast_shapes(*(call.arrays[name].shape for name in inputs))
        rank = nearest_rank(self.intake, self.op, len(shape))
        if rank is None or 0 in shape:
            return
        if is_pointwise(self.op):
            yield from self._pointwise(call, shape, rank)
        elif "dim" in signature.options:
            yield from self._along_dim(call, shape, rank)
        else:
            yield from self._segments(call, shape, rank)


def tiling(op: str, size: int, intake: Intake) -> tuple[list[int], list[int]] | None:
    """For a pointwise op: a shape, and the starts of runs of its size that cover `size` elements.

    The last may overlap the one before. None if even the shortest allowed row is too long.
    """
    rank = nearest_rank(intake, op, 1)
    length = nearest_length(intake, size, at_most=True) if rank else 1
    if rank is None or length is None or length > size:
        return None
    shape = shape_of_rows(min(size // length, intake.most_rows or size), length, rank)
    each = math.prod(shape)
    return shape, [min(start, size - each) for start in range(0, size, each)]


def is_inside(op: str, arrays: Mapping[str, Array], intake: Intake) -> Array:
    """For each element of a pointwise op's real inputs, whether its values are allowed."""
    inside = np.ones(arrays[primary_of(op)].shape, bool)
    for name in SIGNATURES[op].inputs:
        if interval := intake.interval(op, name):
            inside &= (interval[0] <= arrays[name]) & (arrays[name] <= interval[1])
    return inside


def all_inside(op: str, call: Call, intake: Intake) -> Iterator[Call]:
    """Calls that have every allowed element of a flat, pointwise one. A few may come twice."""
    places = np.flatnonzero(is_inside(op, call.arrays, intake))
    if not (places.size and (least := nearest_length(intake, 1))):
        return
    places = np.resize(places, max(places.size, least))
    shape, starts = tiling(op, places.size, intake) or ([], [])
    for start in starts:
        taken = places[start : start + math.prod(shape)].reshape(shape)
        yield Call({n: np.asarray(x[taken]) for n, x in call.arrays.items()}, call.attributes)


def needs_reshaping(
    op: str, shapes: Mapping[str, Sequence[int]], attributes: Attributes, intake: Intake
) -> bool:
    shape = shapes[primary_of(op)]
    dims = row_dims(op, len(shape), attributes)
    rows = math.prod(size for dim, size in enumerate(shape) if dim not in dims)
    is_too_flat = len(shape) < 2 and intake.limits.layouts == ("transposed",)
    is_too_tall = rows > (intake.most_rows or rows)
    return is_too_flat or is_too_tall or bool(intake.shape_objection(op, shapes, attributes))


def fit(
    op: str, dtype: str, call: Call, intake: Intake, seed: Sequence[int], elements: int = 0
) -> list[Call]:
    """None, one or a few, with about as many elements in all as the call, or else `elements`.

    Their layouts are the caller's to choose.
    """
    fitter = _Fitter(op, dtype, intake, np.random.default_rng(seed), elements)

    def shapes(each: Call) -> dict[str, Sequence[int]]:
        return {name: array.shape for name, array in each.arrays.items()}

    with np.errstate(all="ignore"):
        is_sound = not needs_reshaping(op, shapes(call), call.attributes, intake)
        calls = map(fitter.with_values_in_range, [call] if is_sound else fitter.reshaped(call))
        return [
            each
            for each in calls
            if not intake.shape_objection(op, shapes(each), each.attributes)
            and not intake.value_objection(op, each.arrays)
        ]
