"""What a kernel is held to, where a budget file says more than the default."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from lastbit._graph import NOISE_LIMIT


@dataclass(frozen=True)
class Budget:
    limits: Mapping[str, float] = field(default_factory=dict)
    """Of error over noise, by family."""
    known: Collection[tuple[str, str]] = ()
    """Pairs of a family and a fault that does not count there."""

    def limit(self, family: str) -> float:
        return self.limits.get(family, NOISE_LIMIT)
