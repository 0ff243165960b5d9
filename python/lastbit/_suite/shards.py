"""Runs shards of accuracy work in processes, so that a crash costs only its own shard."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from dataclasses import dataclass

from lastbit import _core


@dataclass(frozen=True)
class Shard:
    """Cases [first, end) of one family, for some subjects. `ulps` of None means the contract."""

    op: str
    dtype: str
    family: str
    seed: int
    first: int
    end: int
    subjects: tuple[str, ...]
    ulps: float | None


Summaries = list[str]
"""A JSON summary for each of a shard's subjects."""


def run_shard(shard: Shard) -> Summaries:
    budget = (
        _core.Budget.contract(shard.dtype)
        if shard.ulps is None
        else _core.Budget.of_ulps(shard.ulps, shard.dtype)
    )
    cases = (shard.family, shard.seed, shard.first, shard.end)
    return _core.run_shard(shard.op, shard.dtype, *cases, shard.subjects, budget)


def _processes(count: int) -> Executor:
    # Forking would copy oneTBB's locks without its threads. Ctrl-C ends a worker at once, silently.
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(count, context, signal.signal, (signal.SIGINT, signal.SIG_DFL))


def _until_crash(
    shards: Sequence[Shard], jobs: int, work: Callable[[Shard], Summaries]
) -> Iterator[tuple[Shard, Summaries]]:
    """Yields the shards that finish before any worker dies."""
    executor = _processes(min(jobs, len(shards)))
    try:
        futures = {executor.submit(work, shard): shard for shard in shards}
        for future in as_completed(futures):
            if not isinstance(future.exception(), BrokenExecutor):
                yield futures[future], future.result()
    except BrokenExecutor:
        return
    finally:
        executor.shutdown(cancel_futures=True)


def run_shards(
    shards: Sequence[Shard], jobs: int, work: Callable[[Shard], Summaries] = run_shard
) -> Iterator[tuple[Shard, Summaries]]:
    """Yields every shard once, in any order."""
    pending = dict.fromkeys(shards)
    while pending:
        for shard, summaries in _until_crash(list(pending), jobs, work):
            del pending[shard]
            yield shard, summaries
        # A dead worker takes the pool with it. Shards start in order, so the culprit is among the
        # first that are left, and running those alone tells which.
        for shard in list(pending)[:jobs]:
            del pending[shard]
            alone = list(_until_crash([shard], 1, work))
            message = f"the process died running {', '.join(shard.subjects)} on this family"
            crash = _core.crash_summary(shard.family, shard.first, message)
            yield alone[0] if alone else (shard, [crash] * len(shard.subjects))
