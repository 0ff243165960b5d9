"""Keeps the inputs of a verification within the limits that its kernel declares."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from lastbit._subjects.limits import LAYOUTS, UNNAMED, Interval, Limits
from lastbit._verify import calls


def layout_of(x: Tensor) -> str:
    if x.is_contiguous():
        return "contiguous"
    order = sorted(range(x.ndim), key=lambda dim: -x.stride()[dim])
    return "transposed" if x.permute(order).is_contiguous() else "strided"


def row_length(arguments: calls.Arguments) -> int | None:
    """Of the first tensor."""
    return next((x.shape[-1] if x.ndim else 1 for x in calls.tensors_of(arguments)), None)


def _inward(end: float, toward: float, dtype: torch.dtype) -> float:
    """The number of that dtype that is nearest to one end of an interval, on its inner side."""
    if math.isinf(end):
        return end
    info = torch.finfo(dtype)
    end = min(max(end, -info.max), info.max)
    spacing = info.eps * 2.0 ** (math.frexp(max(abs(end), info.tiny))[1] - 1)
    return (math.ceil if toward > end else math.floor)(end / spacing) * spacing


def _clamped(interval: Interval, x: Tensor) -> Tensor:
    if not x.is_floating_point():
        return x
    low, high = _inward(*interval, x.dtype), _inward(*interval[::-1], x.dtype)
    copy = calls.copy_of(x)
    # All of its memory, since the elements of an expanded tensor cannot be written one by one.
    memory = calls.span(copy)
    memory.copy_(memory.double().nan_to_num(0, math.inf, -math.inf).clamp(low, high))
    return copy


@dataclass(frozen=True)
class Domain:
    limits: Limits
    intervals: dict[int, Interval]
    """By the place of the argument."""
    fixed: Collection[int]

    @classmethod
    def of(cls, limits: Limits, fixed: Collection[int], *names: Sequence[str]) -> "Domain":
        """Each list has the names of all arguments."""
        every = limits.values.get(UNNAMED)
        intervals = {at: every for at in range(len(names[0])) if every and at not in fixed}
        for name, interval in limits.values.items():
            places = [listed.index(name) for listed in names if name in listed]
            if name != UNNAMED and not places:
                known = ", ".join(names[0])
                raise ValueError(f"values names {name!r}, which is none of the inputs: {known}")
            intervals |= dict.fromkeys(places[:1], interval)
        return cls(limits, intervals, fixed)

    def clamped(self, arguments: calls.Arguments) -> calls.Arguments:
        return tuple(
            tree_map_only(Tensor, partial(_clamped, self.intervals[at]), argument)
            if at in self.intervals
            else argument
            for at, argument in enumerate(arguments)
        )

    def objects_to_shapes(self, arguments: calls.Arguments) -> str | None:
        limits, tensors = self.limits, calls.tensors_of(arguments)
        if tensors and limits.ranks and tensors[0].ndim not in limits.ranks:
            return f"its first tensor has rank {tensors[0].ndim}"
        if (length := row_length(arguments)) is not None and not limits.allows_size(
            UNNAMED, length
        ):
            return f"its rows have length {length}"
        return None

    def objection(self, arguments: calls.Arguments) -> str | None:
        """Why the shapes or the strides are outside the limits."""
        if why := self.objects_to_shapes(arguments):
            return why
        layouts = self.limits.layouts or LAYOUTS
        free = [x for at, x in enumerate(arguments) if at not in self.fixed]
        for x in calls.tensors_of(free):
            # A dense vector is dense in every order of its dims.
            is_any = x.is_contiguous() and sum(n > 1 for n in x.shape) <= 1
            if not is_any and (layout := layout_of(x)) not in layouts:
                return f"it has a {layout} tensor"
        return None
