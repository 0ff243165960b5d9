"""Other sizes, where the inputs are a function of them."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import torch

from lastbit._verify.calls import Arguments

Sizes = dict[str, int]

_SHORT = (1, 2, 3, 7, 31, 33, 63, 65, 127, 129, 255, 257)
LONG = (1025, 2049, 4099, 16_411, 65_539, 2**20 + 3)
_BESIDE_LONG = 3


def as_arguments(inputs: object) -> Arguments:
    if isinstance(inputs, torch.Tensor):
        return (inputs,)
    if not isinstance(inputs, tuple | list):
        raise TypeError(
            "inputs must be a tuple of the kernel's arguments, or a function that returns one; "
            f"this is a {type(inputs).__name__}"
        )
    return tuple(inputs)


class SizedInputs:
    """A function whose parameters with integer defaults are sizes."""

    def __init__(self, make: Callable[..., Any], limits: Mapping[str, Collection[int]]) -> None:
        parameters = inspect.signature(make).parameters.values()
        self._make, self.limits = make, limits
        self.defaults = {p.name: p.default for p in parameters if type(p.default) is int}
        for p in parameters:
            if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
                raise ValueError(f"the size {p.name} needs a default, as in {p.name}=64")
        for name, allowed in limits.items():
            if name not in self.defaults:
                known = ", ".join(self.defaults) or "none"
                raise ValueError(f"sizes names {name!r}, but the sizes of inputs are: {known}")
            if not isinstance(allowed, Collection) or self.defaults[name] not in allowed:
                raise ValueError(
                    f"sizes[{name!r}] must be a range or a list of the sizes that are allowed, "
                    f"with the default {self.defaults[name]} among them"
                )

    def draw(self, sizes: Sizes, seed: int) -> Arguments:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return as_arguments(self._make(**sizes))

    def nearest(self, name: str, size: int) -> int:
        """The least that is allowed from this size up, or else the largest."""
        allowed = self.limits.get(name, [size])
        if isinstance(allowed, range) and allowed.step > 0:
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


def in_words(sizes: Sizes) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items())
