"""Does whatever of a plan is not yet in its journal, for as long as there is time."""

import math
import secrets
import time
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from lastbit._runs import cluster, shards, timing
from lastbit._runs.journal import Journal
from lastbit._runs.plan import Plan
from lastbit._suite.stopwatch import Stopwatch
from lastbit._suite.workers import Workers
from lastbit_reports.results import Timings

# Shares of the time by which grading and timing end. Shrinking and the report need the rest.
_GRADING = 0.7
_TIMING = 0.9


@dataclass(frozen=True)
class Clock:
    started: float
    seconds: float | None

    def deadline(self, share: float) -> float:
        return self.started + share * self.seconds if self.seconds else math.inf


def shard_name(index: int) -> str:
    return f"shard-{index}"


def timing_name(index: int) -> str:
    return f"timing-{index}"


def grade(plan: Plan, journal: Journal, workers: Workers, is_remote: bool, clock: Clock) -> None:
    every = shards.of_plan(plan)
    part, parts = plan.share or (1, 1)
    order = shards.by_urgency(plan, dict(list(enumerate(every))[part - 1 :: parts]))
    pending = [index for index in order if not journal.get(shard_name(index), shards.Found)]
    setup = plan.setup
    checks = (secrets.token_hex(8), setup.identity, list(setup.offered.descriptions))
    work = partial(cluster.perform_checked, *checks) if is_remote else shards.perform
    tasks = [every[index] for index in pending]
    journal.note({})
    for position, (found, loaded) in workers.each(work, tasks, "Grading", clock.deadline(_GRADING)):
        if is_remote:
            cluster.require_same_code(loaded)
        journal.note(loaded)
        journal.put(shard_name(pending[position]), found)


def measure(plan: Plan, journal: Journal, workers: Workers, clock: Clock) -> None:
    """Here, one group at a time, and in the first part only: times from two machines don't mix."""
    if plan.share and plan.share[0] != 1:
        return
    request, groups = plan.setup.request, timing.groups(plan.setup)
    watch = Stopwatch(request.profile, request.timeout)
    with closing(watch), workers.bar("Timing") as progress:
        for index, group in enumerate(groups):
            if time.monotonic() > clock.deadline(_TIMING):
                break
            if not journal.get(timing_name(index), Timings):
                timings = timing.measure(group, request.profile, watch)
                journal.put(timing_name(index), {"timings": timings})
            progress(index + 1, len(groups))
