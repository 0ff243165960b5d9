"""Other sizes, where the inputs are a function of them."""

import inspect
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any

import torch

from lastbit._subjects.limits import UNNAMED, Limits, multiples_in
from lastbit._verify.calls import Arguments, Input, tensors_of
from lastbit._verify.limiting import row_length

Sizes = dict[str, int]

_SHORT = (1, 2, 3, 7, 31, 33, 63, 65, 127, 129, 255, 257)
LONG = (1025, 2049, 4099, 16_411, 65_539, 2**20 + 3)
_BESIDE_LONG = 3
_ANY_SIZE = range(1, 2**40)


class SizedInputs:
    """A function whose parameters with integer defaults are sizes."""

    def __init__(
        self, make: Callable[..., Any], limits: Limits, convert: Callable[[Any], Arguments]
    ) -> None:
        parameters = inspect.signature(make).parameters.values()
        self._make, self._convert = make, convert
        self.defaults = {p.name: p.default for p in parameters if type(p.default) is int}
        for p in parameters:
            if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
                raise ValueError(f"the size {p.name} needs a default, as in {p.name}=64")
        self.limits: dict[str, Collection[int]] = {}
        for key in dict.fromkeys([*limits.sizes, *limits.multiples]):
            allowed = multiples_in(limits.sizes.get(key, _ANY_SIZE), limits.multiples.get(key, 1))
            if key == UNNAMED:
                self.limits = dict.fromkeys(self._row_lengths(), allowed) | self.limits
            elif key not in self.defaults:
                known = ", ".join(self.defaults) or "none"
                what = "sizes" if key in limits.sizes else "multiples"
                raise ValueError(f"{what} names {key!r}, but the sizes of inputs are: {known}")
            elif self.defaults[key] not in allowed:
                raise ValueError(
                    f"the limits on {key} must allow its default, which is {self.defaults[key]}"
                )
            else:
                self.limits[key] = allowed

    def _row_lengths(self) -> Iterator[str]:
        """The sizes that are the length of the first tensor's rows."""
        length = row_length(self.draw(self.defaults, 0))
        for name in (name for name, size in self.defaults.items() if size == length):
            with suppress(Exception):
                doubled = 2 * self.defaults[name]
                if row_length(self.draw(self.defaults | {name: doubled}, 0)) == doubled:
                    yield name

    def draw(self, sizes: Sizes, seed: int) -> Arguments:
        # A GPU's own random state is saved only once something has used it.
        gpus = range(torch.cuda.device_count() * torch.cuda.is_initialized())  # type: ignore[no-untyped-call]
        with torch.random.fork_rng(devices=gpus):
            torch.default_generator.manual_seed(seed)
            for gpu in gpus:
                torch.cuda.default_generators[gpu].manual_seed(seed)
            return self._convert(self._make(**sizes))

    def makes(self, given: Input) -> bool:
        """Whether the input's sizes are allowed, and give its shapes."""
        if given.sizes.keys() != self.defaults.keys() or not all(
            size in self.limits.get(name, [size]) for name, size in given.sizes.items()
        ):
            return False
        try:
            return have_same_shapes(self.draw(given.sizes, 0), given.arguments)
        except Exception:
            return False

    def nearest(self, name: str, size: int) -> int:
        """The least that is allowed from this size up, or else the largest."""
        allowed = self.limits.get(name, [size])
        if isinstance(allowed, range):
            return allowed[min(max(-((allowed.start - size) // allowed.step), 0), len(allowed) - 1)]
        return min((each for each in allowed if each >= size), default=max(allowed))

    def short(self) -> Iterator[Sizes]:
        """Each size alone, and then all at once."""
        found = [
            self.defaults | {name: self.nearest(name, size)}
            for name, default in self.defaults.items()
            for size in sorted({*_SHORT, max(default - 1, 1), default + 1})
        ]
        found += [{name: self.nearest(name, size) for name in self.defaults} for size in (1, 3, 33)]
        distinct = {tuple(sizes.values()): sizes for sizes in found if sizes != self.defaults}
        return iter(distinct.values())

    def long(self, name: str) -> list[Sizes]:
        """One size at ever larger values, with the others small."""
        small = {n: self.nearest(n, min(size, _BESIDE_LONG)) for n, size in self.defaults.items()}
        lengths = sorted({self.nearest(name, size) for size in LONG})
        return [small | {name: size} for size in lengths if size > _SHORT[-1]]


def have_same_shapes(a: Arguments, b: Arguments) -> bool:
    """And dtypes, and devices."""
    first, second = ([(x.shape, x.dtype, x.device) for x in tensors_of(each)] for each in (a, b))
    return len(a) == len(b) and first == second


def in_words(sizes: Sizes) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items())
