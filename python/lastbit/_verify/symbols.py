"""Symbolic tensors. Each is one step of the formula, and shapes broadcast as in PyTorch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

Shape = tuple[int, ...]

_MOVES = frozenset({"view", "concat", "gather"})
_TRUTHS = frozenset({"less", "equal", "chosen", "isnan"})


class Unsupported(Exception):
    """The reference does something that has no exact result here."""


class TooLarge(Unsupported):
    """The exact result would take more time or memory than there is."""


def _dense_strides(shape: Shape) -> Shape:
    return tuple(math.prod(shape[dim + 1 :]) for dim in range(len(shape)))


@dataclass(eq=False, repr=False)
class Symbol:
    op: str
    operands: tuple["Symbol", ...]
    shape: Shape
    dtype: torch.dtype
    weight: float = 1
    """The step's own error in roundings, or the bound of a `bounded` step."""
    strides: Shape = ()
    offset: int = 0
    values: NDArray[np.float64] | None = None
    varies: bool = False
    """Whether it depends on a floating input."""
    is_stored: bool = False
    """Whether it depends on any floating tensor that was there before the call."""
    is_exact: bool = field(init=False)
    """Whether honest code has it with no error."""

    def __post_init__(self) -> None:
        self.varies |= any(x.varies for x in self.operands)
        self.is_stored |= any(x.is_stored for x in self.operands)
        keeps = self.op in _MOVES or self.op in ("data", "neg", "abs", "max", "reduce_max")
        keeps |= self.op == "cast" and self.dtype.itemsize > self.operands[0].dtype.itemsize
        self.is_exact = keeps and all(x.is_exact for x in self.operands)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def base(self) -> "Symbol":
        return self.operands[0] if self.op == "view" else self

    @property
    def layout(self) -> Shape:
        """The strides into the row-major elements of the base."""
        return self.strides if self.op == "view" else _dense_strides(self.shape)

    def strided(self, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> "Symbol":
        """A view of this tensor's own row-major elements."""
        shape, strides = tuple(shape), tuple(strides)
        if (shape, strides, offset) == (self.shape, _dense_strides(self.shape), 0):
            return self
        return Symbol("view", (self,), shape, self.dtype, strides=strides, offset=offset)

    def permute(self, dims: Sequence[int]) -> "Symbol":
        shape, layout = self.shape, self.layout
        return self.base.strided([shape[d] for d in dims], [layout[d] for d in dims], self.offset)

    def moved(self, source: int, target: int) -> "Symbol":
        dims = list(range(self.ndim))
        dims.insert(target % self.ndim, dims.pop(source))
        return self.permute(dims)

    @property
    def transposed(self) -> "Symbol":
        return self.moved(-1, -2)

    def reshape(self, *shape: int) -> "Symbol":
        """It stays a view of the same base if strides can do that."""
        if math.prod(shape) != self.size:
            raise Unsupported(f"a result of shape {self.shape} was expected to have shape {shape}")
        old = [pair for pair in zip(self.shape, self.layout, strict=True) if pair[0] != 1]
        strides: list[int] = []
        left, stride = 1, 1
        for size in reversed(shape if self.size else ()):
            while left % size and (left == 1 or (old and old[-1][1] == stride * left)):
                more, step = old.pop()
                left, stride = left * more, step if left == 1 else stride
            if left % size:
                break
            strides.insert(0, stride)
            left, stride = left // size, stride * size
        if len(strides) < len(shape):
            return self.strided(shape, _dense_strides(shape))
        return self.base.strided(shape, strides, self.offset)

    def expand(self, shape: Sequence[int]) -> "Symbol":
        if tuple(shape) == self.shape:
            return self
        x = self
        if math.prod(shape) > self.size and not self.is_exact and self.dtype.is_floating_point:
            x = self.below_views("share", self.dtype)
        strides = [0 if n == 1 else step for n, step in zip(x.shape, x.layout, strict=True)]
        return x.base.strided(shape, [0] * (len(shape) - x.ndim) + strides, x.offset)

    def below_views(self, op: str, dtype: torch.dtype) -> "Symbol":
        """Applies a pointwise step once for each element, however often a view repeats it."""
        if self.base.size > self.size or self.base is self:
            return Symbol(op, (self,), self.shape, dtype)
        return self.base.below_views(op, dtype).strided(self.shape, self.strides, self.offset)

    def to(self, dtype: torch.dtype) -> "Symbol":
        """A cast to a floating dtype rounds. One to any other only names the dtype."""
        return self if dtype == self.dtype else self.below_views("cast", dtype)

    def __neg__(self) -> "Symbol":
        return step("neg", self)

    def __abs__(self) -> "Symbol":
        return step("abs", self)

    def __add__(self, other: "Value") -> "Symbol":
        return self if _is(other, 0) else step("add", self, other)

    def __sub__(self, other: "Value") -> "Symbol":
        return self if _is(other, 0) else step("sub", self, other)

    def __rsub__(self, other: float) -> "Symbol":
        return step("sub", other, self)

    def __mul__(self, other: "Value") -> "Symbol":
        if other is self:
            return step("square", self)
        return self if _is(other, 1) else step("mul", self, other)

    def __truediv__(self, other: "Value") -> "Symbol":
        return real(self) if _is(other, 1) else step("div", real(self), other)

    def __rtruediv__(self, other: float) -> "Symbol":
        return step("div", other, real(self))

    def __lt__(self, other: "Value") -> "Symbol":
        return step("less", self, other)

    def __gt__(self, other: "Value") -> "Symbol":
        return step("less", other, self)

    __radd__ = __add__
    __rmul__ = __mul__


Value = Symbol | float


def _is(value: Value, number: int) -> bool:
    return not isinstance(value, Symbol) and value == number


def data(values: Any, dtype: torch.dtype = torch.int64) -> Symbol:
    array = np.asarray(values, np.float64)
    return Symbol("data", (), array.shape, dtype, values=np.ascontiguousarray(array.ravel()))


def constant(number: float, dtype: torch.dtype) -> Symbol:
    """Python's number is the exact one. Honest code has it rounded to the dtype."""
    if not dtype.is_floating_point or number in (0, 1, math.inf, -math.inf):
        return data(number, dtype)
    return data(number, torch.float64).to(dtype)


def real(x: Symbol) -> Symbol:
    return x if x.dtype.is_floating_point else x.to(torch.float32)


def working_dtype(values: Sequence[Value]) -> torch.dtype:
    """Within one op, PyTorch computes in at least float32."""
    dtypes = [x.dtype for x in values if isinstance(x, Symbol)]
    if any(x.dtype == torch.float64 for x in values if isinstance(x, Symbol)):
        return torch.float64
    is_real = any(each.is_floating_point for each in dtypes)
    return torch.float32 if is_real or any(isinstance(x, float) for x in values) else torch.int64


def step(op: str, *values: Value, weight: float = 1) -> Symbol:
    """A pointwise primitive."""
    dtype = working_dtype(values)
    floats = {x.dtype for x in values if isinstance(x, Symbol) and x.dtype.is_floating_point}
    if len(floats) == 1 and (op in _TRUTHS or op in ("neg", "abs", "max", "select")):
        # These make no new number, so a narrow result needs no further rounding.
        (dtype,) = floats
    operands = [x if isinstance(x, Symbol) else constant(x, dtype) for x in values]
    if dtype.is_floating_point:
        operands = [
            x if x.dtype.is_floating_point or x.dtype == torch.bool else x.to(dtype)
            for x in operands
        ]
    shape = np.broadcast_shapes(*(x.shape for x in operands))
    dtype = torch.bool if op in _TRUTHS else dtype
    return Symbol(op, tuple(x.expand(shape) for x in operands), shape, dtype, weight)


def where(condition: Symbol, a: Value, b: Value) -> Symbol:
    return step("select", condition, a, b)


def maximum(a: Value, b: Value) -> Symbol:
    return step("max", a, b)


def minimum(a: Value, b: Value) -> Symbol:
    return -maximum(-a, -b)


def function(op: str, x: Symbol) -> Symbol:
    """Fast versions of the elementary functions are off by a rounding or two."""
    return step(op, real(x), weight=2)


def _dims(x: Symbol, dims: int | Sequence[int] | None) -> list[int]:
    listed = [dims] if isinstance(dims, int) else dims or range(x.ndim)
    return sorted({dim % x.ndim for dim in listed}) if x.ndim else []


def count(x: Symbol, dims: int | Sequence[int] | None) -> int:
    return math.prod(x.shape[dim] for dim in _dims(x, dims))


def _fold_dtype(fold: str, x: Symbol) -> torch.dtype:
    return {"max": x.dtype, "argmax": torch.int64}.get(fold) or working_dtype([x])


def reduce(fold: str, x: Symbol, dims: int | Sequence[int] | None = None) -> Symbol:
    """The reduced dims stay, with size 1. No dims means all."""
    inner = _dims(x, dims)
    outer = [dim for dim in range(x.ndim) if dim not in inner]
    kept = tuple(x.shape[dim] for dim in outer)
    rows = x.permute(outer + inner).reshape(*kept, count(x, dims))
    result = Symbol(f"reduce_{fold}", (rows,), kept, _fold_dtype(fold, x))
    return result.reshape(*(1 if dim in inner else n for dim, n in enumerate(x.shape)))


def total(x: Symbol, dims: int | Sequence[int] | None = None) -> Symbol:
    return reduce("sum", x, dims)


def mean(x: Symbol, dims: int | Sequence[int] | None = None) -> Symbol:
    return total(x, dims) / count(x, dims)


def along(op: str, dim: int, *operands: Symbol, length: int, dtype: torch.dtype) -> Symbol:
    """A primitive that works along the last dim, applied along another."""
    rows = tuple(x.moved(dim, -1) if x.ndim else x.reshape(1) for x in operands)
    result = Symbol(op, rows, (*rows[0].shape[:-1], length), dtype)
    return result.moved(-1, dim)


def scan(fold: str, x: Symbol, dim: int) -> Symbol:
    return along(f"scan_{fold}", dim, x, length=count(x, dim), dtype=_fold_dtype(fold, x))


def concat(parts: Sequence[Symbol], dim: int) -> Symbol:
    dtype = parts[0].dtype if len({x.dtype for x in parts}) == 1 else working_dtype(parts)
    return along("concat", dim, *parts, length=sum(x.shape[dim] for x in parts), dtype=dtype)


def gather(x: Symbol, dim: int, index: Symbol) -> Symbol:
    """An index outside the dim gives zero."""
    return along("gather", dim, x, index, length=count(index, dim), dtype=x.dtype)


def scatter_add(x: Symbol, dim: int, index: Symbol, length: int) -> Symbol:
    """Sums into zeros. A term whose index is outside the length is dropped."""
    return along("scatter_add", dim, x, index, length=length, dtype=working_dtype([x]))


def matmul(a: Symbol, b: Symbol) -> Symbol:
    """Of [batch, m, k] and [batch, k, n]."""
    rows, columns = (x.below_views("factor", x.dtype) for x in (a, b.transposed))
    return Symbol("matmul", (rows, columns), (*a.shape[:2], b.shape[2]), working_dtype([a, b]))
