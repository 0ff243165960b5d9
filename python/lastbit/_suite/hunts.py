"""Sweeps and searches: one subject, one op and one dtype, over far more inputs than a check."""

from dataclasses import dataclass

from lastbit import _core
from lastbit._subjects.client import host_of
from lastbit._suite import accuracy
from lastbit._suite.budgets import Allowance, Policy, Where, to_core
from lastbit._suite.workers import Workers

BLOCKS_PER_SHARD = 256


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


def block_ranges(count: int) -> list[range]:
    return [range(count)[i : i + BLOCKS_PER_SHARD] for i in range(0, count, BLOCKS_PER_SHARD)]


def sweep_blocks(task: tuple[Quarry, Allowance, range]) -> str:
    quarry, allowance, blocks = task
    return _core.sweep(
        quarry.op, quarry.dtype, blocks.start, blocks.stop, quarry.entrant(allowance)
    )


def sweep(quarry: Quarry, policy: Policy, workers: Workers) -> accuracy.Graded:
    ranges = block_ranges(_core.sweep_blocks(quarry.op, quarry.dtype))
    tasks = [(quarry, quarry.allowance(policy, "sweep"), blocks) for blocks in ranges]
    return quarry.collect("sweep", workers.map(sweep_blocks, tasks, "Sweeping"), policy)


@dataclass(frozen=True)
class Effort:
    """For each worker."""

    seconds: float
    most_outputs: int = 2**63 - 1
    is_guided: bool = True

    @classmethod
    def of_points(cls, points: int, is_guided: bool = True) -> "Effort":
        """The search divides whichever limit it is given among its stages, so it gets only one."""
        return cls(1e9, points, is_guided)


def search_alone(
    task: tuple[Quarry, Allowance, int, int, Effort],
) -> tuple[int, str, dict[str, str]]:
    """The integers are the run's seed, and which of its searches this is."""
    quarry, allowance, seed, number, effort = task
    own_seed = (seed + (number << 48)) % 2**64
    limits = (effort.seconds, effort.most_outputs, effort.is_guided)
    return _core.search(quarry.op, quarry.dtype, own_seed, *limits, quarry.entrant(allowance))


def search(
    quarry: Quarry, effort: Effort, seed: int, policy: Policy, workers: Workers
) -> tuple[accuracy.Graded, int]:
    """Each worker searches by itself. Also returns how many outputs were tried."""
    allowance = quarry.allowance(policy, "search")
    tasks = [(quarry, allowance, seed, number, effort) for number in range(workers.count)]
    found = workers.map(search_alone, tasks, "Searching")
    graded = quarry.collect("search", [summary for _, summary, _ in found], policy)
    graded.calls["search"] = accuracy.calls_of(graded.summaries["search"], [f[1:] for f in found])
    return graded, sum(tried for tried, _, _ in found)
