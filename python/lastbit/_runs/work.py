"""Does whatever of a plan is not yet in its journal, for as long as there is time."""

import math
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from lastbit._checks import scheduler
from lastbit._checks.shards import Found, Shard, perform
from lastbit._runs import cluster, code, kernels, timing
from lastbit._runs.journal import Journal
from lastbit._runs.plan import Plan
from lastbit._system.workers import Workers
from lastbit_results.schema import Timings

# Shares of the time by which grading and timing end. Shrinking and the report need the rest.
_GRADING = 0.7
_TIMING = 0.9

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Clock:
    started: float
    seconds: float | None

    def deadline(self, share: float) -> float:
        return self.started + share * self.seconds if self.seconds else math.inf


def timing_name(index: int) -> str:
    return f"timing-{index}"


def kernel_name(index: int) -> str:
    return f"kernel-{index}"


def kernel_timing_name(index: int) -> str:
    return f"kernel-timing-{index}"


def _perform(shard: Shard) -> tuple[Found, code.Code]:
    """With the code that gave those results."""
    return perform(shard), code.loaded_by(shard.allowances)


def _checked(plan: Plan, work: Callable[[_Task], _Result]) -> Callable[[_Task], _Result]:
    """For a cluster's workers."""
    setup = plan.setup
    checks = (secrets.token_hex(8), setup.identity, setup.descriptions, setup.request.timeout)
    return partial(cluster.checked, *checks, work)


def done_so_far(shards: Sequence[Shard], journal: Journal) -> dict[int, Found]:
    return {index: found for index in range(len(shards)) if (found := journal.found(index))}


def grade(
    plan: Plan,
    shards: Sequence[Shard],
    journal: Journal,
    workers: Workers,
    is_remote: bool,
    clock: Clock,
) -> dict[int, Found]:
    """What each shard found, now or before the run was resumed."""
    done, (part, parts) = done_so_far(shards, journal), plan.share or (1, 1)
    own = list(enumerate(shards))[part - 1 :: parts]
    pending = {index: shard for index, shard in own if index not in done}
    work = _checked(plan, _perform) if is_remote else _perform
    journal.note({})
    ended = scheduler.each(work, pending, plan.policy, workers, "Grading", clock.deadline(_GRADING))
    for index, (found, loaded) in ended:
        if is_remote:
            cluster.require_same_code(loaded)
        journal.note(loaded)
        journal.put_found(index, found)
        done[index] = found
    return done


def verify(plan: Plan, journal: Journal, workers: Workers, is_remote: bool, clock: Clock) -> None:
    """Of the declared kernels."""
    part, parts = plan.share or (1, 1)
    own = list(enumerate(plan.setup.kernels))[part - 1 :: parts]
    pending = [(i, entry) for i, entry in own if not journal.get(kernel_name(i), kernels.Piece)]
    budget = plan.setup.request.budget
    jobs = [kernels.job(entry, plan.seed, budget, plan.kernel_replays) for _, entry in pending]
    work = _checked(plan, kernels.perform) if is_remote else kernels.perform
    journal.note({})
    for at, (piece, loaded) in workers.each(work, jobs, "Verifying", clock.deadline(_GRADING)):
        if is_remote:
            cluster.require_same_code(loaded)
        journal.note(loaded)
        journal.put(kernel_name(pending[at][0]), piece)


def measure(plan: Plan, journal: Journal, workers: Workers, clock: Clock) -> None:
    """Here, one group at a time, and in the first part only: times from two machines don't mix."""
    if plan.share and plan.share[0] != 1:
        return
    request, groups = plan.setup.request, timing.groups(plan.setup)
    for index, entry in enumerate(plan.setup.kernels):
        is_due = time.monotonic() < clock.deadline(_TIMING)
        if is_due and not journal.get(kernel_timing_name(index), kernels.Timed):
            piece = journal.get(kernel_name(index), kernels.Piece)
            timed = kernels.measure(entry, piece, plan.seed, request.profile)
            journal.put(kernel_timing_name(index), timed)
    if not groups:
        return
    timer = timing.timer_for(request)
    with closing(timer), workers.bar("Timing") as progress:
        for index, group in enumerate(groups):
            if time.monotonic() > clock.deadline(_TIMING):
                break
            if not journal.get(timing_name(index), Timings):
                timings = timing.measure(group, request.profile, timer)
                journal.put(timing_name(index), {"timings": timings})
            progress(index + 1, len(groups))
