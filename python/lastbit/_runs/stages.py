"""A run's grading, as a list of shards that depends on its plan alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lastbit import _core
from lastbit._checks import cases
from lastbit._checks.shards import Effort, Planner, Shard
from lastbit._names import Profile, choose, family_names, unique
from lastbit._runs.plan import Entry, Plan
from lastbit._subjects.names import ON_GPU, is_naive, is_own

_SEARCHES = 2
# These have hundreds of shapes or millions of elements, so they wait for the other quick cases.
_SLOW = ("tails", "strided", "long_rows", "tall_and_wide", "unit_dims", "long_batch")
_SLOW_DEPTH = 0.01


def is_hunted(subject: str) -> bool:
    """lastbit's forced targets and its emulator are not worth minutes each."""
    return not is_own(subject) or subject in ("lastbit", ON_GPU) or is_naive(subject)


def _checks(plan: Plan, entry: Entry, planner: Planner, families: Sequence[str]) -> Iterator[Shard]:
    request = plan.setup.request
    subjects = entry.held + entry.baselines
    if request.is_survey:
        yield from planner.survey(subjects)
        return
    for shard in planner.checks(subjects, request.profile):
        # Other people's baselines get the quick cases only.
        allowances = {
            name: allowance
            for name, allowance in shard.allowances.items()
            if name in entry.held or is_own(name) or shard.depth == 0
        }
        if allowances and (shard.family in families or not families):
            depth = max(shard.depth, _SLOW_DEPTH * (shard.family in _SLOW))
            yield replace(shard, allowances=allowances, depth=depth)


def _can_sweep(entry: Entry) -> bool:
    try:
        return _core.sweep_blocks(entry.op, entry.dtype) > 0
    except ValueError:
        return False


def _of_entry(plan: Plan, entry: Entry, families: Sequence[str]) -> Iterator[Shard]:
    request, pair = plan.setup.request, (entry.op, entry.dtype)
    planner = Planner(*pair, plan.policy, plan.seed, request.timeout)
    yield from _checks(plan, entry, planner, families)
    saved = (cases.decode(call) for call in plan.replays if call["name"] == entry.op)
    yield from planner.replays(entry.held, [call for call in saved if call.dtype == entry.dtype])
    # Limited by points and not by time, so that a search finds the same on any machine.
    effort = Effort.of_points(max(request.points // _SEARCHES, 1))
    for subject in entry.held if request.profile == Profile.NIGHTLY else ():
        sweeps = list(planner.sweeps(subject)) if _can_sweep(entry) else []
        yield from sweeps if is_hunted(subject) or len(sweeps) == 1 else ()
        yield from planner.searches(subject, _SEARCHES if is_hunted(subject) else 0, effort)


def shards_of(plan: Plan) -> list[Shard]:
    """In the order in which their summaries merge."""
    entries, named = plan.setup.entries, plan.setup.request.families
    if not entries:
        return []
    known = family_names(unique(entry.op for entry in entries))
    families = [choose("family", name, known) for name in named]
    found = [shard for entry in entries for shard in _of_entry(plan, entry, families)]
    if not any(shard.stage == "checks" for shard in found):
        raise ValueError(f"{', '.join(named)} has no inputs in these dtypes")
    return found
