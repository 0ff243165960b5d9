"""Number formats, and how narrow a kernel's arithmetic may be."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import torch


@dataclass(frozen=True)
class Format:
    unit: float
    """The unit roundoff."""
    least: float
    """The error of a result that underflows."""
    largest: float

    def holds(self, other: "Format") -> bool:
        return self.unit <= other.unit and self.least <= other.least

    def narrowed(self, other: "Format | None") -> "Format":
        """With the limits of both."""
        if other is None:
            return self
        limits = max(self.unit, other.unit), max(self.least, other.least)
        return Format(*limits, min(self.largest, other.largest))


@cache
def format_of(dtype: torch.dtype) -> Format:
    """With float32's range, honest code may flush subnormal results on the way.

    In float64 the least error is 2^-480, since noise is kept as its square. In float8, 16
    roundoffs are as large as the number itself, so a stray zero would pass. There a rounding counts
    for a third, which is still near its root mean square.
    """
    info = torch.finfo(dtype)
    least = info.tiny if info.tiny < 2**-100 else info.tiny * info.eps
    share = 1 / 3 if dtype.itemsize == 1 else 1
    return Format(share * info.eps / 2, share * max(least, 2**-480), info.max)


SINGLE = format_of(torch.float32)
_DTYPES = ("float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2")
_FORMATS = {name: format_of(getattr(torch, name)) for name in _DTYPES} | {
    "tf32": replace(SINGLE, unit=2**-11),
    "fp22": replace(SINGLE, unit=2**-14),
}

Named = str | Mapping[str, str] | None


@dataclass(frozen=True)
class Precision:
    """Each may narrow what the reference's dtypes ask for."""

    steps: Format | None = None
    products: Format | None = None
    """Of the operands of matrix products."""
    sums: Format | None = None


def _format(name: object) -> Format:
    if (text := str(name).removeprefix("torch.")) not in _FORMATS:
        raise ValueError(f"the precision {name!r} is not one of {', '.join(_FORMATS)}")
    return _FORMATS[text]


def parse(named: Named) -> Precision:
    if named is None:
        return Precision()
    if isinstance(named, Mapping):
        if unknown := [key for key in named if key not in ("steps", "products", "sums")]:
            raise ValueError(f"precision has the key {unknown[0]!r}; use steps, products or sums")
        return Precision(**{key: _format(name) for key, name in named.items()})
    found = _format(named)
    sums = found if found.holds(SINGLE) else SINGLE
    return Precision(SINGLE if named == "tf32" else found, found, sums)
