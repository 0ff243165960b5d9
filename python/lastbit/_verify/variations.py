"""Other values for the floating inputs, of the kinds on which faults show."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from lastbit._subjects.limits import Interval
from lastbit._verify.calls import Arguments, Input, tensors_of

ESSENTIAL = 7
"""How many of the first kinds a pass needs, on all inputs together."""


class Draw:
    """Fresh float64 values with the mean, the spread and any one sign of an example's."""

    def __init__(self, example: Tensor, random: torch.Generator, interval: Interval | None) -> None:
        self.interval = interval
        self.example, self.random, self.limits = example, random, torch.finfo(example.dtype)
        x = example.detach().to("cpu", torch.float64)
        is_finite = x.isfinite()
        finite = x[is_finite] if is_finite.any() else torch.zeros(1, dtype=x.dtype)
        centre, spread = float(finite.mean()), float(finite.std(correction=0))
        self.size = math.hypot(centre, spread) or 1
        spread = spread if spread > self.size / 1e9 else self.size / 2
        fresh = centre + spread * torch.randn(x.shape, generator=random, dtype=x.dtype)
        # An example that lies within [0, 1] or is positive may have to.
        if finite.any() and finite.min() >= 0:
            fresh = fresh.abs()
            fresh = 1 - (fresh % 2 - 1).abs() if finite.max() <= 1 else fresh
        self.values = torch.where(is_finite, fresh, x)

    @property
    def is_narrow(self) -> bool:
        return self.limits.max < 2**20

    def chosen(self, share: float) -> Tensor:
        return torch.rand(self.values.shape, generator=self.random) < share

    def stored(self, values: Tensor) -> Tensor:
        limit = self.limits.max
        values = torch.where(values.isinf(), values, values.clamp(-limit, limit))
        return torch.empty_like(self.example, requires_grad=False).copy_(values)


def _scaled(exponent: int, draw: Draw) -> Tensor | None:
    if draw.is_narrow and abs(exponent) > 10:
        return None
    return draw.stored(draw.values * 2.0**exponent)


def _at_top(is_positive: bool, draw: Draw) -> Tensor | None:
    values = draw.values.abs() if is_positive else draw.values
    return draw.stored(values / draw.size * draw.limits.max / 4) if draw.is_narrow else None


def _at_bottom(draw: Draw) -> Tensor | None:
    return draw.stored(draw.values / draw.size * draw.limits.tiny * 2) if draw.is_narrow else None


def _spread(draw: Draw) -> Tensor | None:
    if not draw.interval or math.isinf(width := draw.interval[1] - draw.interval[0]):
        return None
    shares = torch.rand(draw.values.shape, generator=draw.random, dtype=torch.float64)
    # A few lie beyond the ends, and so are moved onto them.
    return draw.stored(draw.interval[0] + width * (1.02 * shares - 0.01))


def _positive(draw: Draw) -> Tensor:
    return draw.stored(draw.values.abs())


def _offset(factor: int, draw: Draw) -> Tensor:
    """The spread grows with the spacing of the dtype there, so that some values still differ."""
    offset = math.copysign(min(abs(factor) * draw.size, draw.limits.max / 4), factor)
    return draw.stored(offset + draw.values * max(abs(offset) * draw.limits.eps / draw.size / 4, 1))


def _large(draw: Draw) -> float:
    """The same for inputs of about one size, so that it cancels between them."""
    return 1.1 * 2.0 ** round(math.log2(draw.size) + (10 if draw.is_narrow else 14))


def _with_large_first(factor: int, draw: Draw) -> Tensor:
    rows = draw.values if draw.values.ndim else draw.values[None]
    rows[..., 0] = factor * (draw.size + rows[..., 0].abs() / 4)
    return draw.stored(draw.values)


def _with_large_last(draw: Draw) -> Tensor:
    (draw.values if draw.values.ndim else draw.values[None])[..., -1] = _large(draw)
    return draw.stored(draw.values)


def _equal(draw: Draw) -> Tensor:
    level = draw.size * (0.5 + float(torch.rand((), generator=draw.random)) / 2)
    return draw.stored(torch.full_like(draw.values, level))


def _nearly_equal(draw: Draw) -> Tensor:
    return draw.stored(_large(draw) * (1 + draw.limits.eps * draw.chosen(0.02).double()))


def _with_zeros(draw: Draw) -> Tensor:
    values = draw.values.masked_fill(draw.chosen(0.3), 0)
    if values.ndim > 1 and values.numel() > values.shape[-1]:
        values[(0,) * (values.ndim - 1)] = 0
    return draw.stored(values)


def _masked(is_leading: bool, draw: Draw) -> Tensor | None:
    """Each row keeps an element."""
    if draw.values.ndim == 0 or draw.example.dtype.itemsize == 1:
        return None
    length = draw.values.shape[-1]
    mask = torch.arange(length) < length * 3 // 4 if is_leading else draw.chosen(0.3)
    mask[..., -1 if is_leading else 0] = False
    return draw.stored(draw.values.masked_fill(mask, -math.inf))


def _with_gaps(draw: Draw) -> Tensor | None:
    if draw.values.ndim == 0:
        return None
    x = draw.stored(draw.values)
    other = draw.stored(draw.values.flip(-1) + draw.size)
    return torch.stack([other, x], -1)[..., 1]


def _transposed(draw: Draw) -> Tensor | None:
    return draw.stored(draw.values).mT.contiguous().mT if draw.values.ndim > 1 else None


@dataclass(frozen=True)
class Kind:
    family: str
    words: str
    make: Callable[[Draw], Tensor | None]
    """None where it does not apply."""
    is_ordinary: bool = False
    is_extreme: bool = False
    has_masks: bool = False


def _scaling(exponent: int) -> Kind:
    return Kind(
        "scaled",
        f"scaled by 2^{exponent}",
        partial(_scaled, exponent),
        is_extreme=abs(exponent) > 20,
    )


POSITIVE = Kind("positive", "made positive", _positive)
_KINDS = (
    Kind("example", "drawn afresh", partial(_scaled, 0), is_ordinary=True),
    _scaling(-7),
    _scaling(3),
    POSITIVE,
    Kind("offset", "offset by 4096 times its size", partial(_offset, 4096)),
    Kind("large_element", "with a large last element in each row", _with_large_last),
    Kind("strided", "with a stride of 2", _with_gaps),
    Kind("range_ends", "spread over its declared values", _spread),
    *map(_scaling, (-3, 7, -10, 10, -20, 20)),
    Kind("range_ends", "scaled to the bottom of its dtype's range", _at_bottom),
    Kind("range_ends", "scaled to the top of its dtype's range", partial(_at_top, False)),
    Kind("range_ends", "positive, at the top of its dtype's range", partial(_at_top, True)),
    Kind("offset", "offset by 8 times its size", partial(_offset, 8)),
    Kind("offset", "offset by -128 times its size", partial(_offset, -128)),
    Kind(
        "large_element", "with a large first element in each row", partial(_with_large_first, 1024)
    ),
    Kind(
        "large_element",
        "with the first element of each row 8 times the size",
        partial(_with_large_first, 8),
    ),
    Kind("equal", "with all elements equal", _equal),
    Kind("equal", "large, and equal but for the last bit of a few elements", _nearly_equal),
    Kind("zeros", "with zeros, and a row of them", _with_zeros),
    Kind("zeros", "all zero", lambda draw: draw.stored(torch.zeros_like(draw.values))),
    Kind("masks", "with scattered masks of -inf", partial(_masked, False), has_masks=True),
    Kind(
        "masks", "with the start of each row masked by -inf", partial(_masked, True), has_masks=True
    ),
    Kind("strided", "transposed in memory", _transposed),
    *map(_scaling, (-40, 40)),
)


class Variations:
    def __init__(
        self,
        names: Sequence[str],
        fixed: Collection[int],
        intervals: Mapping[int, Interval],
        seed: int,
    ) -> None:
        self._names, self._fixed, self._intervals = names, fixed, intervals
        self._random = torch.Generator().manual_seed(seed)

    def next_seed(self) -> int:
        return int(torch.randint(2**62, (), generator=self._random))

    def places(self, arguments: Arguments) -> list[int]:
        """Of the arguments that may be varied."""
        return [
            at
            for at, argument in enumerate(arguments)
            if at not in self._fixed
            and any(x.is_floating_point() and x.numel() for x in tensors_of(argument))
        ]

    def vary(self, base: Input, kind: Kind, places: Sequence[int]) -> Input | None:
        varied: dict[str, None] = {}

        def replace(at: int, x: Tensor) -> Tensor:
            is_open = at in places and x.is_floating_point() and x.numel() > 0
            new = kind.make(Draw(x, self._random, self._intervals.get(at))) if is_open else None
            if new is not None:
                varied[self._names[at]] = None
            return x if new is None else new

        new = tuple(
            tree_map_only(Tensor, partial(replace, at), x) for at, x in enumerate(base.arguments)
        )
        if not varied:
            return None
        *others, last = varied
        subject = f"{', '.join(others)} and {last} each" if others else last
        marks = kind.is_ordinary, kind.is_extreme, kind.has_masks
        words = f"{subject} {kind.words}"
        if any(at in self._intervals for at in places) and kind.make is not _spread:
            words += ", within the declared values"
        return Input(words, new, self.next_seed(), *marks, base.sizes, kind.family)

    def together(self, base: Input) -> Iterator[Input]:
        places = self.places(base.arguments)
        return filter(None, (self.vary(base, kind, places) for kind in _KINDS))

    def alone(self, base: Input) -> Iterator[Input]:
        places = self.places(base.arguments)
        pairs = [(kind, at) for kind in _KINDS[1:] for at in places if len(places) > 1]
        return filter(None, (self.vary(base, kind, [at]) for kind, at in pairs))
