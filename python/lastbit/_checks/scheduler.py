"""Runs shards on workers, in an order that leaves a run which is cut short still broad."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from lastbit._checks.shards import Found, Shard, perform
from lastbit._grading.budgets import Policy
from lastbit._system.workers import Workers

_Result = TypeVar("_Result")


def by_urgency(shards: Mapping[int, Shard], policy: Policy) -> list[int]:
    """Their keys. Ops and dtypes take turns, from shallow to deep.

    Those with nothing but baselines come last.
    """
    held = {(s.op, s.dtype) for s in shards.values() if s.allowances.keys() - policy.exempt}
    turns: Counter[tuple[object, ...]] = Counter()
    places = {}
    for index, shard in shards.items():
        pair = shard.op, shard.dtype
        turns[pair, shard.depth] += 1
        places[index] = (pair not in held, shard.depth, turns[pair, shard.depth])
    return sorted(places, key=places.__getitem__)


def each(
    work: Callable[[Shard], _Result],
    shards: Mapping[int, Shard],
    policy: Policy,
    workers: Workers,
    label: str,
    deadline: float = math.inf,
) -> Iterator[tuple[int, _Result]]:
    """Each shard's key and result, as it ends. None is begun after the monotonic deadline."""
    order = by_urgency(shards, policy)
    for position, result in workers.each(work, [shards[key] for key in order], label, deadline):
        yield order[position], result


def run(
    shards: Sequence[Shard], policy: Policy, workers: Workers, label: str = "Grading"
) -> dict[int, Found]:
    """What each shard found, by its position."""
    return dict(each(perform, dict(enumerate(shards)), policy, workers, label))
