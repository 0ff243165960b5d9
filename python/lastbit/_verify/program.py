"""Turns symbols into the steps that the oracle evaluates, each with its expected rounding."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from lastbit import _graph
from lastbit._verify.precision import SINGLE, Format, Precision, format_of
from lastbit._verify.symbols import Shape, Symbol

_SUMS = frozenset({"reduce_sum", "scan_sum", "scatter_add", "matmul"})
_CELL_BYTES = 32
# Rough costs on one core. They decide only what is too large to try.
_SECONDS_FOR_CELL = 1.5e-8
_SECONDS_FOR_PRODUCT = 1.5e-10


@dataclass(frozen=True)
class Step:
    """As Step in oracle/graph.h."""

    op: str
    operands: tuple[int, ...]
    shape: Shape
    rounding: tuple[float, float, float] | None = None
    weight: float = 1
    is_integer: bool = False
    truncates: bool = False
    strides: Shape = ()
    offset: int = 0
    values: NDArray[np.float64] | None = None


def seconds_for(op: str, shape: Shape, first_operand: Shape) -> float:
    """About how long a step takes."""
    if op in ("data", "view"):
        return 0
    cells = max(math.prod(shape), math.prod(first_operand))
    products = math.prod(shape) * first_operand[-1] if op == "matmul" else 0
    return cells * _SECONDS_FOR_CELL + products * _SECONDS_FOR_PRODUCT


@dataclass(frozen=True)
class Program:
    steps: list[Step]
    outputs: list[int]

    @cached_property
    def graph(self) -> _graph.Graph:
        """Raises ValueError unless the steps fit together."""
        return _graph.Graph([_graph.Step(**vars(step)) for step in self.steps], self.outputs)

    @cached_property
    def ops(self) -> set[str]:
        return {step.op for step in self.steps}

    @cached_property
    def seconds(self) -> float:
        return sum(
            seconds_for(step.op, step.shape, self.steps[step.operands[0]].shape)
            for step in self.steps
            if step.operands
        )

    @cached_property
    def peak_bytes(self) -> int:
        """Of the tensors that are needed at one time, with what judging the outputs takes."""
        owners: list[int] = []
        last_use: dict[int, int] = {}
        for at, step in enumerate(self.steps):
            owners.append(owners[step.operands[0]] if step.op == "view" else at)
            last_use |= {owners[operand]: at for operand in step.operands}
        last_use |= {owners[output]: len(self.steps) for output in self.outputs}
        changes = np.zeros(len(self.steps) + 2)
        for owner, end in last_use.items():
            step = self.steps[owner]
            size = math.prod(step.shape) * (8 if step.op == "data" else _CELL_BYTES)
            changes[[owner, end + 1]] += size, -size
        changes[-2] += sum(4 * _CELL_BYTES * math.prod(self.steps[i].shape) for i in self.outputs)
        return int(changes.cumsum().max())


def in_order(outputs: Iterable[Symbol]) -> list[Symbol]:
    """All that the outputs depend on, each after its operands."""
    done: dict[Symbol, None] = {}
    pending = [(x, False) for x in outputs][::-1]
    while pending:
        x, is_ready = pending.pop()
        if is_ready:
            done[x] = None
        elif x not in done:
            pending += [(x, True), *((operand, False) for operand in reversed(x.operands))]
    return list(done)


class _Writer:
    def __init__(self, dtypes: Sequence[torch.dtype], precision: Precision) -> None:
        formats = [format_of(dtype) for dtype in dtypes] or [SINGLE]
        self._narrowest = max(formats, key=lambda each: each.unit)
        self._widest = self._narrowest if self._narrowest.holds(SINGLE) else SINGLE
        self._precision = precision
        self.steps: list[Step] = []
        self.places: dict[Symbol, int] = {}
        self._held: list[Format | None] = []
        """For each step, a format that is known to hold its values in honest code."""

    def _append(self, step: Step, held: Format | None) -> int:
        self.steps.append(step)
        self._held.append(held)
        return len(self.steps) - 1

    def _rounded(self, place: int, target: Format) -> int:
        if (held := self._held[place]) and target.holds(held):
            return place
        cast = Step("cast", (place,), self.steps[place].shape, astuple(target))
        return self._append(cast, target)

    def _format(self, x: Symbol) -> Format:
        own = format_of(x.dtype if x.dtype.is_floating_point else torch.float32)
        own = self._widest if own.holds(self._widest) else own
        return own.narrowed(self._precision.sums if x.op in _SUMS else self._precision.steps)

    def _factor(self, x: Symbol, place: int) -> int:
        """A kernel may round a factor that it computed to the narrowest dtype of its inputs."""
        limits = [self._precision.products, None if x.operands[0].is_exact else self._narrowest]
        if not (given := [each for each in limits if each]) or not x.dtype.is_floating_point:
            return place
        return self._rounded(place, reduce(Format.narrowed, given))

    def _place(self, x: Symbol) -> int:
        operands = tuple(self.places[operand] for operand in x.operands)
        is_real = x.dtype.is_floating_point
        if x.op == "factor":
            return self._factor(x, operands[0])
        if x.op == "bounded":
            return self._append(Step("cast", operands, x.shape, (0, 0, x.weight)), None)
        if x.op == "cast":
            return self._rounded(operands[0], self._format(x)) if is_real else operands[0]
        fields: dict[str, Any] = {"strides": x.strides, "offset": x.offset, "values": x.values}
        step = Step(x.op, operands, x.shape, weight=x.weight, is_integer=not is_real, **fields)
        if x.op in ("view", "share", "neg", "abs"):
            return self._append(step, self._held[operands[0]])
        if not is_real:
            return self._append(step, None)
        if x.op == "data":
            place = self._append(step, format_of(x.dtype))
            return self._rounded(place, self._format(x)) if x.is_stored else place
        rounding = self._format(x)
        held = [self._held[operand] for operand in operands]
        # Tensor cores take factors that are narrower than float32.
        truncates = x.op == "matmul" and all(each and each.unit > SINGLE.unit for each in held)
        step = replace(step, rounding=astuple(rounding), truncates=truncates)
        return self._append(step, rounding)

    def write(self, x: Symbol) -> None:
        self.places[x] = self._place(x)


def write(outputs: Sequence[Symbol], precision: Precision) -> Program:
    symbols = in_order(outputs)
    stored = [x for x in symbols if x.op == "data" and x.is_stored]
    # A single number, such as a scale, says nothing of the precision that a kernel works in.
    dtypes = [x.dtype for x in [x for x in stored if x.size > 1] or stored]
    writer = _Writer(dtypes, precision)
    for x in symbols:
        writer.write(x)
    return Program(writer.steps, [writer.places[x] for x in outputs])
