"""Convolution and pooling: a gather of each window, and then a product or a reduction."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from lastbit._verify.lowering.pointwise import equal
from lastbit._verify.lowering.products import biased
from lastbit._verify.lowering.rules import RULES, Rule, lowers
from lastbit._verify.symbols import (
    Symbol,
    data,
    gather,
    matmul,
    reduce,
    scatter_add,
    total,
    where,
)

Positions = NDArray[np.int64]
Sizes = Sequence[int]


def _windows(axes: Sequence[Positions], sizes: Sizes) -> Positions:
    """From [results, taps] along each axis to the same for all axes, with -1 outside the sizes."""
    flat = np.zeros((1, 1), np.int64)
    for axis, size in zip(axes, sizes, strict=True):
        outer, inner = flat[:, None, :, None], axis[None, :, None, :]
        joint = np.where((outer >= 0) & (inner >= 0) & (inner < size), outer * size + inner, -1)
        flat = joint.reshape(len(flat) * len(axis), flat.shape[1] * axis.shape[1])
    return flat


def _sliding(results: int, taps: int, stride: int, padding: int, dilation: int) -> Positions:
    return np.arange(results)[:, None] * stride - padding + np.arange(taps) * dilation


def _spreading(results: int, taps: int, stride: int, padding: int, dilation: int) -> Positions:
    """The inputs that a transposed convolution spreads to each result."""
    source, rest = np.divmod(_sliding(results, taps, 1, -padding, -dilation), stride)
    return np.where(rest == 0, source, -1)


def _each(values: Sizes | int, dims: int) -> list[int]:
    listed = [values] if isinstance(values, int) else list(values)
    return listed * dims if len(listed) == 1 else listed


def _picked(rows: Symbol, index: Positions) -> Symbol:
    leading = rows.shape[:-1]
    picks = data(index.ravel()).expand((*leading, index.size))
    return gather(rows, -1, picks).reshape(*leading, *index.shape)


def _columns(x: Symbol, groups: int, axes: Sequence[Positions]) -> Symbol:
    """[groups, batch and results, channels and taps]."""
    batch, channels, area = x.shape[0], x.shape[1] // groups, math.prod(x.shape[2:])
    windows = _windows(axes, x.shape[2:])[:, None]
    index = np.where(windows < 0, -1, windows + area * np.arange(channels)[:, None])
    # Rounding comes first, since the gather repeats each element for every tap.
    rows = x.below_views("factor", x.dtype).reshape(batch, groups, channels * area)
    columns = _picked(rows, index).moved(1, 0)
    return columns.reshape(groups, batch * len(index), channels * index.shape[2])


class _Convolution:
    def __init__(self, weight: Symbol, geometry: Sequence[Sizes], groups: int) -> None:
        self._weight, self._groups = weight, groups
        strides, paddings, dilations = (_each(each, weight.ndim - 2) for each in geometry)
        self.axes = list(zip(weight.shape[2:], strides, paddings, dilations, strict=True))

    def apply(self, x: Symbol, sizes: Sizes, is_transposed: bool) -> Symbol:
        """The weight's first dim matches the result's channels, or if transposed those of x."""
        place = _spreading if is_transposed else _sliding
        axes = [place(size, *axis) for size, axis in zip(sizes, self.axes, strict=True)]
        groups, (first, second, *taps) = self._groups, self._weight.shape
        weight = self._weight.reshape(groups, first // groups, second, math.prod(taps))
        weight = weight.moved(1, 2) if is_transposed else weight
        weight = weight.reshape(*weight.shape[:2], math.prod(weight.shape[2:]))
        y = matmul(_columns(x, groups, axes), weight.transposed)
        y = y.reshape(groups, x.shape[0], math.prod(sizes), weight.shape[1]).permute([1, 0, 3, 2])
        return y.reshape(x.shape[0], groups * weight.shape[1], *sizes)

    def weight_gradient(self, wide: Symbol, narrow: Symbol) -> Symbol:
        """The windows slide over `wide`, and give `narrow`."""
        (batch, channels, *sizes), groups = narrow.shape, self._groups
        axes = [_sliding(size, *axis) for size, axis in zip(sizes, self.axes, strict=True)]
        rows = narrow.moved(1, 0).reshape(groups, channels // groups, batch * math.prod(sizes))
        return matmul(rows, _columns(wide, groups, axes))


@lowers("convolution _convolution")
def _convolution(
    x: Symbol,
    weight: Symbol,
    bias: Symbol | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    is_transposed: bool,
    extra: Sizes,
    groups: int,
    *_: bool,
) -> Symbol:
    convolution = _Convolution(weight, (stride, padding, dilation), groups)
    sizes = []
    for size, more, (taps, step, pad, gap) in zip(
        x.shape[2:], _each(extra, x.ndim - 2), convolution.axes, strict=True
    ):
        span = gap * (taps - 1) + 1 - 2 * pad
        sizes.append(
            (size - 1) * step + span + more if is_transposed else (size - span) // step + 1
        )
    y = convolution.apply(x, sizes, is_transposed)
    if bias is None:
        return y
    return biased(
        y, bias.reshape(bias.size, *[1] * len(sizes)), weight.size // bias.size, weight.dtype
    )


@lowers("convolution_backward")
def _convolution_backward(
    grad: Symbol,
    x: Symbol,
    weight: Symbol,
    _bias_shape: Sizes | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    is_transposed: bool,
    _extra: Sizes,
    groups: int,
    _wanted: Sequence[bool],
) -> tuple[Symbol, Symbol, Symbol]:
    convolution = _Convolution(weight, (stride, padding, dilation), groups)
    return (
        convolution.apply(grad, x.shape[2:], not is_transposed),
        convolution.weight_gradient(*((grad, x) if is_transposed else (x, grad))),
        total(grad, [0, *range(2, grad.ndim)]),
    )


class _Pool:
    def __init__(self, x: Symbol, axes: Sequence[Positions]) -> None:
        self._leading, sizes = x.shape[: -len(axes)], x.shape[-len(axes) :]
        self._area = math.prod(sizes)
        self.index = _windows(axes, sizes)
        self.values = _picked(x.reshape(*self._leading, self._area), self.index)
        self.inside = self.index >= 0

    def spread(self, terms: Symbol) -> Symbol:
        """Sums a term for each tap back to where its value came from."""
        shape = (*self._leading, self.index.size)
        terms = terms.expand(self.values.shape).reshape(*shape)
        return scatter_add(terms, -1, data(self.index.ravel()).expand(shape), self._area)

    def of_results(self, grad: Symbol) -> Symbol:
        return grad.reshape(*self._leading, len(self.index), 1)

    def maximum(self) -> tuple[Symbol, Symbol]:
        """With the tap that has it."""
        values = self.values
        if not self.inside.all():
            values = where(data(self.inside), values, -math.inf)
        return reduce("max", values, -1), reduce("argmax", values, -1)

    def max_forward(self) -> tuple[Symbol, Symbol]:
        top, tap = self.maximum()
        return top, gather(data(self.index).expand(self.values.shape), -1, tap)

    def max_backward(self, grad: Symbol) -> Symbol:
        is_top = equal(data(np.arange(self.index.shape[1])), self.maximum()[1])
        return self.spread(where(is_top, self.of_results(grad), 0))


def _pool_axes(
    x: Symbol, dims: int, geometry: Sequence[Sizes | int], rounds_up: bool
) -> list[Positions]:
    kernel, stride, padding, dilation = geometry
    parts = (_each(each, dims) for each in (kernel, stride or kernel, padding, dilation))
    axes = []
    for size, taps, step, pad, gap in zip(x.shape[-dims:], *parts, strict=True):
        last = (size + 2 * pad - gap * (taps - 1) - 1 + (step - 1 if rounds_up else 0)) // step
        # A window may not start in the padding at the end.
        last -= rounds_up and last * step >= size + pad
        axes.append(_sliding(last + 1, taps, step, pad, gap))
    return axes


def _max_pool(
    dims: int,
    x: Symbol,
    kernel: Sizes,
    stride: Sizes = (),
    padding: Sizes | int = 0,
    dilation: Sizes | int = 1,
    rounds_up: bool = False,
) -> _Pool:
    return _Pool(x, _pool_axes(x, dims, (kernel, stride, padding, dilation), rounds_up))


def _avg_pool(
    dims: int,
    x: Symbol,
    kernel: Sizes,
    stride: Sizes = (),
    padding: Sizes | int = 0,
    rounds_up: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> tuple[_Pool, Symbol]:
    """With the divisor of each result."""
    axes = _pool_axes(x, dims, (kernel, stride, padding, 1), rounds_up)
    pads = _each(padding if counts_padding else 0, dims)
    sizes = [size + 2 * pad for size, pad in zip(x.shape[-dims:], pads, strict=True)]
    counted = _windows([axis + pad for axis, pad in zip(axes, pads, strict=True)], sizes) >= 0
    return _Pool(x, axes), data(divisor or counted.sum(-1, keepdims=True))


def _adaptive_pool(x: Symbol, results: Sizes) -> tuple[_Pool, Symbol]:
    axes = []
    for size, wanted in zip(x.shape[-len(results) :], results, strict=True):
        edges = np.arange(wanted + 1)[:, None] * size
        first, end = edges[:-1] // wanted, -(-edges[1:] // wanted)
        taps = first + np.arange((end - first).max())
        axes.append(np.where(taps < end, taps, -1))
    pool = _Pool(x, axes)
    return pool, data(pool.inside.sum(-1, keepdims=True))


def _average(pool: _Pool, divisor: Symbol) -> Symbol:
    return total(pool.values, -1) / divisor


def _average_backward(grad: Symbol, pool: _Pool, divisor: Symbol) -> Symbol:
    return pool.spread(pool.of_results(grad) / divisor)


def _add_pools(dims: int) -> None:
    highest, average = partial(_max_pool, dims), partial(_avg_pool, dims)
    rules: dict[str, Rule] = {
        "max_pool{}d_with_indices": lambda *given: highest(*given).max_forward(),
        "max_pool{}d_with_indices_backward": lambda grad, *given: highest(*given[:-1]).max_backward(
            grad
        ),
        "avg_pool{}d": lambda *given: _average(*average(*given)),
        "avg_pool{}d_backward": lambda grad, *given: _average_backward(grad, *average(*given)),
        "_adaptive_avg_pool{}d": lambda x, sizes: _average(*_adaptive_pool(x, sizes)),
        "_adaptive_avg_pool{}d_backward": lambda grad, x: _average_backward(
            grad, *_adaptive_pool(x, grad.shape[-dims:])
        ),
        "adaptive_max_pool{}d": lambda x, sizes: _adaptive_pool(x, sizes)[0].max_forward(),
        "adaptive_max_pool{}d_backward": lambda grad, x, _: _adaptive_pool(x, grad.shape[-dims:])[
            0
        ].max_backward(grad),
    }
    RULES.update({name.format(dims): rule for name, rule in rules.items()})


_add_pools(2)
_add_pools(3)
