"""What a subject's limits mean for a call of a named op."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lastbit import _core
from lastbit._names import SIGNATURES
from lastbit._subjects import limits
from lastbit._subjects.adapter import Array, Attributes
from lastbit._subjects.limits import UNNAMED, Interval, Limits

NUMPY_SPELLINGS = {"dim": "axis", "keepdim": "keepdims", "correction": "ddof"}

# A kernel's time in an interpreter goes by its rows, hardly by their length.
_MOST_ROWS_INTERPRETED = 32
_MOST_ROWS_WITH_SIZES = 256


def primary_of(op: str) -> str:
    """The input whose rank and rows are limited."""
    return SIGNATURES[op].inputs[SIGNATURES[op].primary]


def row_dims(op: str, rank: int, attributes: Attributes) -> list[int]:
    """Those that a row runs along. An op that has no rows counts as having them along the last."""
    options = SIGNATURES[op].options
    if rank and "dim" in options:
        return sorted(dim % rank for dim in attributes["dim"] or range(rank))
    return [(attributes["axis"] if "axis" in options else -1) % rank] if rank else []


def layout_of(array: Array) -> str:
    if array.flags.c_contiguous:
        return "contiguous"
    by_stride = np.argsort(array.strides)[::-1]
    return "transposed" if array.transpose(by_stride).flags.c_contiguous else "strided"


def parts_of(array: Array) -> list[Array]:
    return [array.real, array.imag] if array.dtype.kind == "c" else [array]


@dataclass(frozen=True)
class Intake:
    limits: Limits = field(default_factory=Limits)
    parameters: Sequence[str] | None = None
    """Those of a user's function. Any other subject takes every option."""
    is_interpreted: bool = False

    def record(self) -> dict[str, Any]:
        return {**vars(self), "limits": limits.to_record(self.limits)}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Intake":
        return cls(
            limits.from_record(record["limits"]), record["parameters"], record["is_interpreted"]
        )

    @property
    def is_limited(self) -> bool:
        """A choice of devices changes no input."""
        return self.is_interpreted or self.limits != Limits(devices=self.limits.devices)

    @property
    def limits_shapes(self) -> bool:
        return bool(self.limits.ranks or self.limits.sizes or self.limits.multiples)

    @property
    def most_rows(self) -> int | None:
        """For a call that lastbit makes up, so that a slow subject does not time out."""
        if self.is_interpreted:
            return _MOST_ROWS_INTERPRETED
        return _MOST_ROWS_WITH_SIZES if self.limits.sizes else None

    def in_words(self) -> str:
        why = ", as it is interpreted" if self.is_interpreted else ""
        rows = f"up to {self.most_rows} rows{why}" if self.most_rows else ""
        return "; ".join(filter(None, (self.limits.in_words(), rows)))

    def dim_for(self, op: str) -> int | None:
        return self.limits.dim if "dim" in SIGNATURES[op].options else None

    def omitted_options(self, op: str) -> list[str]:
        """A function that fixes its dim is passed only the options that it names."""
        if self.dim_for(op) is None or self.parameters is None:
            return []
        named = set(self.parameters)
        return [o for o in SIGNATURES[op].options if not named & {o, NUMPY_SPELLINGS.get(o)}]

    def fixed_attributes(self, op: str) -> dict[str, Any]:
        """Those of the omitted options, but for the dim."""
        omitted = [name for name in self.omitted_options(op) if name != "dim"]
        return {name: _core.default_attributes(SIGNATURES[op])[name] for name in omitted}

    def names_of_input(self, op: str, name: str) -> list[str]:
        """The op's name for it, and the function's."""
        position = SIGNATURES[op].inputs.index(name)
        return [name, *(self.parameters or ())[position : position + 1]]

    def interval(self, op: str, name: str) -> Interval | None:
        keys = [*self.names_of_input(op, name), UNNAMED]
        return next((self.limits.values[key] for key in keys if key in self.limits.values), None)

    def allows_rank(self, op: str, rank: int) -> bool:
        dim = self.dim_for(op)
        has_dim = dim is None or -rank <= dim < rank
        return has_dim and rank in (self.limits.ranks or [rank])

    def shape_objection(
        self, op: str, shapes: Mapping[str, Sequence[int]], attributes: Attributes
    ) -> str | None:
        """Why a call with inputs of these shapes and with these options is outside the limits."""
        return next(self._shape_objections(op, shapes, attributes), None)

    def _shape_objections(
        self, op: str, shapes: Mapping[str, Sequence[int]], attributes: Attributes
    ) -> Iterator[str]:
        shape, signature = list(shapes[primary_of(op)]), SIGNATURES[op]
        if not self.allows_rank(op, len(shape)):
            yield f"its rank is {len(shape)}"
        dims = row_dims(op, len(shape), attributes)
        if (dim := self.dim_for(op)) is not None and dims != [dim % len(shape)]:
            yield f"it works along dim {', '.join(map(str, dims))}"
        if not self.limits.allows_size(UNNAMED, length := math.prod(shape[d] for d in dims)):
            yield f"its rows have length {length}"
        if 0 in shape and 0 not in self.limits.sizes.get(UNNAMED, [0]):
            yield "it is empty"
        others = signature.inputs[signature.primary :]
        if self.limits_shapes and any(list(shapes[name]) != shape for name in others):
            yield "its inputs differ in shape"
        for name, value in self.fixed_attributes(op).items():
            if attributes[name] != value:
                yield f"its {name} is {attributes[name]}"

    def layout_objection(self, arrays: Mapping[str, Array]) -> str | None:
        for name, array in arrays.items() if self.limits.layouts else ():
            # A dense vector is its own transpose.
            is_either = array.flags.f_contiguous and "transposed" in (self.limits.layouts or ())
            is_free = is_either or array.size <= 1 or array.dtype.kind == "i"
            if not is_free and (layout := layout_of(array)) not in (self.limits.layouts or ()):
                return f"its {name} is {layout}"
        return None

    def value_objection(self, op: str, arrays: Mapping[str, Array]) -> str | None:
        for name in SIGNATURES[op].inputs:
            interval = self.interval(op, name)
            for part in parts_of(arrays[name]) if interval else ():
                with np.errstate(invalid="ignore"):
                    values = part.astype(np.float64)
                low, high = interval or (-math.inf, math.inf)
                if (outside := values[~((low <= values) & (values <= high))]).size:
                    return f"its {name} holds {outside[0]:g}"
        return None

    def objection(self, op: str, arrays: Mapping[str, Array], attributes: Attributes) -> str | None:
        """Why the call is outside the limits, or None. The arrays may include the output."""
        shapes = {name: array.shape for name, array in arrays.items()}
        return (
            self.shape_objection(op, shapes, attributes)
            or self.layout_objection(arrays)
            or self.value_objection(op, arrays)
        )
