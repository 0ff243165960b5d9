"""The inputs that a kernel says it takes. Nothing outside them is tried."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from lastbit._names import choose

LAYOUTS = ("contiguous", "transposed", "strided")
"""Dense in row-major order; dense in another order of the dims; and any other strides."""
DEVICES = ("cpu", "cuda")
UNNAMED = ""
"""The key of a limit that was given without a name.

For `sizes` and `multiples` it is on the length of a row of the first input, and for `values` on
every floating input.
"""

Interval = tuple[float, float]


@dataclass(frozen=True)
class Limits:
    """What is None or empty is not limited."""

    ranks: Collection[int] | None = None
    """Of the first input."""
    sizes: Mapping[str, Collection[int]] = field(default_factory=dict)
    multiples: Mapping[str, int] = field(default_factory=dict)
    layouts: tuple[str, ...] | None = None
    devices: tuple[str, ...] | None = None
    """The first that the machine has is used."""
    values: Mapping[str, Interval] = field(default_factory=dict)
    """Both ends are allowed, and NaN is not."""
    dim: int | None = None
    """The one that a kernel for a named op always works along, so that it is passed no `dim`."""

    def allows_size(self, name: str, size: int) -> bool:
        return size in self.sizes.get(name, [size]) and size % self.multiples.get(name, 1) == 0

    def in_words(self) -> str:
        """Empty if nothing is limited."""
        parts = [f"rank {integers_in_words(self.ranks)}"] if self.ranks else []
        parts += [f"dim {self.dim}"] if self.dim is not None else []
        parts += [f"{n or 'row length'} {integers_in_words(s)}" for n, s in self.sizes.items()]
        parts += [f"{n or 'row length'} a multiple of {m}" for n, m in self.multiples.items()]
        parts += [" or ".join(self.layouts)] if self.layouts else []
        parts += [f"{n or 'values'} from {a:g} to {b:g}" for n, (a, b) in self.values.items()]
        return "; ".join(parts)


def multiples_in(allowed: Collection[int], multiple: int) -> Sequence[int]:
    if not isinstance(allowed, range):
        return [size for size in allowed if size % multiple == 0]
    first = next((size for size in allowed[:multiple] if size % multiple == 0), allowed.stop)
    return range(first, allowed.stop, math.lcm(allowed.step, multiple))


def integers_in_words(integers: Collection[int]) -> str:
    if isinstance(integers, range) and len(integers) > 3:
        step = f" in steps of {integers.step}" if integers.step > 1 else ""
        return f"{integers[0]} to {integers[-1]}{step}"
    listed = sorted(set(integers))
    if len(listed) > 8:
        return f"{listed[0]} to {listed[-1]} ({len(listed)} of them)"
    return ", ".join(map(str, listed))


def _is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _integers(what: str, given: Any) -> Collection[int]:
    if isinstance(given, range):
        given = given if given.step > 0 else given[::-1]
        if given and given.start >= 0:
            return range(given.start, given.stop, given.step)
    else:
        listed = list(given) if isinstance(given, Iterable) else [given]
        if listed and all(_is_integer(each) and each >= 0 for each in listed):
            return tuple(sorted(set(map(int, listed))))
    raise ValueError(f"{what} must be a range or a list of integers from 0 up, not {given!r}")


def _multiple(given: Any) -> int:
    if not _is_integer(given) or given < 1:
        raise ValueError(f"multiples must be positive integers, not {given!r}")
    return int(given)


def _interval(given: Any) -> Interval:
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    if is_pair and all(isinstance(end, Real) and not math.isnan(end) for end in given):
        low, high = map(float, given)
        if low < high:
            return low, high
    raise ValueError(f"values must be the least and the largest, as in (0, 1), not {given!r}")


def _words(what: str, given: Any, choices: tuple[str, ...]) -> tuple[str, ...] | None:
    if given is None:
        return None
    listed = given if isinstance(given, list | tuple | set) and given else [given]
    return tuple(dict.fromkeys(choose(what, str(each), choices) for each in listed))


def _by_name(given: Any) -> Mapping[str, Any]:
    return {} if given is None else given if isinstance(given, Mapping) else {UNNAMED: given}


def parse(
    *,
    ranks: Any = None,
    sizes: Any = None,
    multiples: Any = None,
    layouts: Any = None,
    devices: Any = None,
    values: Any = None,
    dim: Any = None,
) -> Limits:
    """From the keywords of `lastbit.subject`. Raises ValueError."""
    if dim is not None and not _is_integer(dim):
        raise ValueError(f"dim must be an integer, not {dim!r}")
    return Limits(
        None if ranks is None else _integers("ranks", ranks),
        {name: _integers("sizes", each) for name, each in _by_name(sizes).items()},
        {name: _multiple(each) for name, each in _by_name(multiples).items()},
        _words("layout", layouts, LAYOUTS),
        _words("device", devices, DEVICES),
        {name: _interval(each) for name, each in _by_name(values).items()},
        None if dim is None else int(dim),
    )


def _common(what: str, first: Any, second: Any) -> Any:
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, range) and isinstance(second, range) and first.step == second.step == 1:
        both: Collection[Any] = range(max(first.start, second.start), min(first.stop, second.stop))
    else:
        fewer, more = sorted((first, second), key=len)
        both = tuple(each for each in fewer if each in more)
    if not both:
        raise ValueError(f"it is declared for other {what}")
    return both


def narrowed(declared: Limits, given: Limits) -> Limits:
    """What both allow. Raises ValueError if that is nothing."""
    if None not in (declared.dim, given.dim) and declared.dim != given.dim:
        raise ValueError(f"it is declared for dim {declared.dim}")
    sizes, multiples, values = dict(declared.sizes), dict(declared.multiples), dict(declared.values)
    for name, each in given.sizes.items():
        sizes[name] = _common("sizes", sizes.get(name), each)
    for name, multiple in given.multiples.items():
        multiples[name] = math.lcm(multiples.get(name, 1), multiple)
    for name, (low, high) in given.values.items():
        for key in {name, *values} if name == UNNAMED else {name}:
            least, largest = values.get(key, (low, high))
            values[key] = max(least, low), min(largest, high)
            if values[key][0] >= values[key][1]:
                raise ValueError("it is declared for other values")
    return Limits(
        _common("ranks", declared.ranks, given.ranks),
        sizes,
        multiples,
        _common("layouts", declared.layouts, given.layouts),
        _common("devices", declared.devices, given.devices),
        values,
        given.dim if declared.dim is None else declared.dim,
    )


def _integers_record(integers: Collection[int]) -> Any:
    if isinstance(integers, range):
        return {"start": integers.start, "stop": integers.stop, "step": integers.step}
    return list(integers)


def _integers_from(record: Any) -> Any:
    is_range = isinstance(record, dict)
    return range(record["start"], record["stop"], record["step"]) if is_range else record


def to_record(limits: Limits) -> dict[str, Any]:
    """For JSON, which has no infinities, so the ends of intervals are text."""
    record = {
        "ranks": limits.ranks and _integers_record(limits.ranks),
        "sizes": {name: _integers_record(each) for name, each in limits.sizes.items()},
        "multiples": dict(limits.multiples),
        "layouts": limits.layouts and list(limits.layouts),
        "devices": limits.devices and list(limits.devices),
        "values": {name: list(map(repr, ends)) for name, ends in limits.values.items()},
        "dim": limits.dim,
    }
    return {key: value for key, value in record.items() if value not in (None, {})}


def from_record(record: Any) -> Limits:
    """Raises ValueError, since it may come from a user's file."""
    try:
        decoded = {
            "ranks": _integers_from(record.get("ranks")),
            "sizes": {n: _integers_from(each) for n, each in record.get("sizes", {}).items()},
            "values": {n: list(map(float, ends)) for n, ends in record.get("values", {}).items()},
        }
        return parse(**{**record, **decoded})
    except (TypeError, KeyError, AttributeError):
        raise ValueError("its limits are not in the form that lastbit writes") from None
