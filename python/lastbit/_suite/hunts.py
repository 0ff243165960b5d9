"""Sweeps and searches: one subject, one op and one dtype, over far more inputs than a check."""

import json
from dataclasses import dataclass

from lastbit import _core
from lastbit._subjects.client import host_of
from lastbit._suite import accuracy
from lastbit._suite.budgets import Allowance, Policy, Where, to_core
from lastbit._suite.workers import Workers

_BLOCKS_PER_SHARD = 256


@dataclass(frozen=True)
class Quarry:
    op: str
    dtype: str
    subject: str
    timeout: float

    def entrant(self, allowance: Allowance) -> _core.Entrant:
        budget = to_core(allowance, self.dtype)
        return host_of(self.subject).entrant(self.subject, budget, self.timeout, self)

    def allowance(self, policy: Policy, family: str) -> Allowance:
        return policy.allowance(Where(self.op, self.dtype, self.subject, family))

    def collect(self, family: str, summaries: list[str], policy: Policy) -> accuracy.Graded:
        return accuracy.collect(self.op, self.dtype, self.subject, {family: summaries}, policy)


def _sweep_blocks(task: tuple[Quarry, Allowance, range]) -> str:
    quarry, allowance, blocks = task
    return _core.sweep(
        quarry.op, quarry.dtype, blocks.start, blocks.stop, quarry.entrant(allowance)
    )


def sweep(quarry: Quarry, policy: Policy, workers: Workers) -> accuracy.Graded:
    blocks = range(_core.sweep_blocks(quarry.op, quarry.dtype))
    allowance = quarry.allowance(policy, "sweep")
    starts = blocks[::_BLOCKS_PER_SHARD]
    tasks = [(quarry, allowance, blocks[first : first + _BLOCKS_PER_SHARD]) for first in starts]
    return quarry.collect("sweep", workers.map(_sweep_blocks, tasks, "Sweeping"), policy)


@dataclass(frozen=True)
class Effort:
    """For each worker."""

    seconds: float
    most_outputs: int = 2**63 - 1
    is_guided: bool = True


@dataclass(frozen=True)
class Searched:
    graded: accuracy.Graded
    outputs_tried: int
    scenarios: dict[str, str]


def _search_alone(task: tuple[Quarry, Allowance, int, Effort]) -> tuple[int, str, dict[str, str]]:
    quarry, allowance, seed, effort = task
    limits = (effort.seconds, effort.most_outputs, effort.is_guided)
    return _core.search(quarry.op, quarry.dtype, seed, *limits, quarry.entrant(allowance))


def search(quarry: Quarry, effort: Effort, seed: int, policy: Policy, workers: Workers) -> Searched:
    """Each worker searches by itself, from a seed of its own."""
    allowance = quarry.allowance(policy, "search")
    seeds = [(seed + (index << 48)) % 2**64 for index in range(workers.count)]
    found = workers.map(
        _search_alone, [(quarry, allowance, each, effort) for each in seeds], "Searching"
    )
    graded = quarry.collect("search", [summary for _, summary, _ in found], policy)
    scenarios = {
        key: calls[key]
        for _, summary, calls in found
        for key, witness in json.loads(summary)["witnesses"].items()
        if witness == graded.result["total"]["witnesses"][key]
    }
    return Searched(graded, sum(tried for tried, _, _ in found), scenarios)
