"""Cuts a failing input down to a smaller one that fails in the same way."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from torch import Tensor
from torch.utils._pytree import tree_map_only

from lastbit._graph import OutOfTime
from lastbit._subjects.interpreter import TooSlow
from lastbit._verify.calls import Arguments, Input, copy_of, tensors_of
from lastbit._verify.campaign import Campaign
from lastbit._verify.kernel import Inconclusive
from lastbit._verify.reference import Rejected
from lastbit._verify.symbols import Unsupported
from lastbit._verify.trials import Trial

_MOST_TRIES = 80
_LEAST_SIZE = 2
"""Ranks stay and no size goes to 1, so a fault of all inputs never looks like a corner case."""


def _cut(arguments: Arguments, size: int, first: int, length: int) -> Arguments:
    """Dims of one size are taken to belong together. The reference refuses a cut that breaks it."""

    def cut(x: Tensor) -> Tensor:
        part = x[tuple(slice(first, first + length) if n == size else slice(None) for n in x.shape)]
        return part.clone() if x.is_contiguous() else copy_of(part)

    new: Arguments = tree_map_only(Tensor, cut, arguments)
    return new


def _cuts(size: int) -> Iterator[tuple[int, int]]:
    for length in sorted({_LEAST_SIZE, size // 8, size // 2 + size % 2, size // 2 + 1}):
        if _LEAST_SIZE <= length < size:
            yield from ((0, length), (size - length, length))


def _is_alike(trial: Trial, other: Trial) -> bool:
    if trial.fault or other.fault:
        return trial.kind == other.kind and trial.kind not in ("exception", "cache")
    return bool(other.kind) and bool(
        trial.worst and other.worst and trial.worst.name == other.worst.name
    )


def shrink(campaign: Campaign, failure: Trial, allows: Callable[[Input], bool]) -> Trial:
    if failure.kind in ("exception", "cache"):
        return failure
    best, tries = failure, 0
    end = min(time.monotonic() + campaign.seconds / 20, campaign.end)
    pending = sorted({n for x in tensors_of(failure.given.arguments) for n in x.shape})
    while pending:
        size = pending.pop()
        names = [name for name, value in best.given.sizes.items() if value == size]
        for first, length in _cuts(size):
            if tries >= _MOST_TRIES or time.monotonic() > end or campaign.kernel.is_lost:
                return best
            given = replace(
                best.given,
                arguments=_cut(best.given.arguments, size, first, length),
                sizes=best.given.sizes | dict.fromkeys(names, length),
            )
            if not allows(given):
                continue
            tries += 1
            try:
                trial = campaign.trial(given)
            except (Rejected, Unsupported, Inconclusive, TooSlow, OutOfTime):
                continue
            if _is_alike(failure, trial):
                best = trial
                pending.append(length)
                break
    return best
