"""A run's grading, as a list of shards that depends on its plan alone."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from typing_extensions import TypedDict

from lastbit import _core
from lastbit._names import choose, dtypes_of, unique
from lastbit._runs import code
from lastbit._runs.plan import Entry, Plan
from lastbit._subjects.client import host_of
from lastbit._subjects.names import ON_GPU, is_own
from lastbit._suite import Profile, accuracy, hunts
from lastbit._suite.budgets import Allowance, Where, to_core

Stage = Literal["replays", "checks", "sweeps", "searches"]

REPLAY = "replay"
_REPLAYS_PER_SHARD = 32
_SEARCHES = 2
# JAX compiles anew for each of these families' hundreds of shapes.
_NOT_QUICK = ("tails", "strided", "long_rows", "tall_and_wide", "unit_dims", "long_batch")
_NOT_QUICK_DEPTH = 0.01


class Found(TypedDict):
    summaries: list[str]
    """One for each subject."""
    calls: dict[str, str]
    """A search's, by the key of their witness."""


@dataclass(frozen=True)
class Shard:
    stage: Stage
    cases: accuracy.Cases
    """Its range counts replays, a family's cases, a sweep's blocks, or searches."""
    allowances: dict[str, Allowance]
    timeout: float
    depth: float
    """How far into its family, sweep or search it is, from 0 to 1. Replays have -1."""
    calls: Sequence[dict[str, Any]] = ()
    points: int = 0


def is_hunted(subject: str) -> bool:
    """lastbit's forced targets and its emulator are not worth minutes each."""
    return not is_own(subject) or subject in ("lastbit", ON_GPU) or subject.startswith("naive:")


def _sweep_blocks(entry: Entry) -> int:
    try:
        return _core.sweep_blocks(entry.op, entry.dtype)
    except ValueError:
        return 0


def _of_entry(plan: Plan, entry: Entry, families: Sequence[str]) -> Iterator[Shard]:
    request, policy = plan.setup.request, plan.policy
    op, dtype = entry.op, entry.dtype

    def shard(
        stage: Stage, cases: accuracy.Cases, subjects: Sequence[str], depth: float, **more: Any
    ) -> Shard:
        allowances = {s: policy.allowance(Where(op, dtype, s, cases.family)) for s in subjects}
        return Shard(stage, cases, allowances, request.timeout, depth, **more)

    def span(family: str, first: int, end: int) -> accuracy.Cases:
        return accuracy.Cases(op, dtype, family, plan.seed, first, end)

    is_nightly = request.profile == Profile.NIGHTLY
    counts = {family.name: family.nightly_cases for family in _core.families(op, dtype)}
    # A first report has every op and dtype, and so takes the costly families in one dtype only.
    is_survey = not (is_nightly or request.subjects or request.dtypes or families)
    costly = [family.name for family in _core.families(op, dtype) if family.is_costly]
    for cases in accuracy.cut([(op, dtype)], (), request.profile, plan.seed):
        if is_survey and cases.family in costly and dtype != "float32":
            continue
        # Other people's baselines get the quick cases only. Under that profile, those that the user
        # did not name get only some.
        is_for_all = cases.first == 0 and (
            is_nightly or bool(request.beside) or cases.family not in _NOT_QUICK
        )
        subjects = entry.held + [s for s in entry.baselines if is_own(s) or is_for_all]
        if subjects and (cases.family in families or not families):
            least = _NOT_QUICK_DEPTH if cases.family in _NOT_QUICK else 0
            yield shard("checks", cases, subjects, max(cases.first / counts[cases.family], least))

    own = [i for i, call in enumerate(plan.replays) if (call["op"], call["dtype"]) == (op, dtype)]
    for first in range(0, len(own), _REPLAYS_PER_SHARD):
        calls = [plan.replays[index] for index in own[first : first + _REPLAYS_PER_SHARD]]
        yield shard("replays", span(REPLAY, first, first + len(calls)), entry.held, -1, calls=calls)

    blocks = _sweep_blocks(entry)
    for subject in entry.held if is_nightly else ():
        is_wanted = is_hunted(subject) or blocks <= hunts.BLOCKS_PER_SHARD
        for some in hunts.block_ranges(blocks if is_wanted else 0):
            sweep = span("sweep", some.start, some.stop)
            yield shard("sweeps", sweep, [subject], some.start / blocks)
        for number in range(_SEARCHES if is_hunted(subject) else 0):
            search, points = span("search", number, number + 1), request.points // _SEARCHES
            yield shard("searches", search, [subject], (number + 0.1) / _SEARCHES, points=points)


def of_plan(plan: Plan) -> list[Shard]:
    """In the order in which their summaries merge."""
    entries, named = plan.setup.entries, plan.setup.request.families
    ops = unique(entry.op for entry in entries)
    known = unique(f.name for op in ops for d in dtypes_of(op) for f in _core.families(op, d))
    families = [choose("family", name, known) for name in named]
    found = [shard for entry in entries for shard in _of_entry(plan, entry, families)]
    if not any(shard.stage == "checks" for shard in found):
        raise ValueError(f"{', '.join(named)} has no inputs in these dtypes")
    return found


def by_urgency(plan: Plan, shards: dict[int, Shard]) -> list[int]:
    """Their keys, so ordered that a run that is cut short is still broad.

    Ops and dtypes take turns, from shallow to deep. Those with nothing but baselines come last.
    """
    held = {(entry.op, entry.dtype) for entry in plan.setup.entries if entry.held}
    turns: Counter[tuple[object, ...]] = Counter()
    places = {}
    for index, shard in shards.items():
        pair = shard.cases[:2]
        turns[pair, shard.depth] += 1
        places[index] = (pair not in held, shard.depth, turns[pair, shard.depth])
    return sorted(places, key=places.__getitem__)


def _numbered(summary: str, family: str, index: int) -> str:
    parsed = json.loads(summary)
    for witness in parsed["witnesses"].values():
        witness.update(family=family, case_index=index)
    return json.dumps(parsed)


def _replay(shard: Shard, subject: str) -> str:
    budget = to_core(shard.allowances[subject], shard.cases.dtype)
    entrant = host_of(subject).entrant(subject, budget, shard.timeout, (subject, *shard.cases[:2]))
    summaries = [
        _numbered(_core.replay(json.dumps(call), entrant), REPLAY, index)
        for index, call in enumerate(shard.calls, shard.cases.first)
    ]
    return _core.merge(summaries, [])


def _perform(shard: Shard) -> Found:
    cases = shard.cases
    if shard.stage == "checks":
        whole = accuracy.Shard(cases, shard.allowances, shard.timeout)
        return {"summaries": accuracy.run_shard(whole), "calls": {}}
    if shard.stage == "replays":
        return {"summaries": [_replay(shard, subject) for subject in shard.allowances], "calls": {}}
    ((subject, allowance),) = shard.allowances.items()
    quarry = hunts.Quarry(cases.op, cases.dtype, subject, shard.timeout)
    if shard.stage == "sweeps":
        summary = hunts.sweep_blocks((quarry, allowance, range(cases.first, cases.end)))
        return {"summaries": [summary], "calls": {}}
    # Limited by points and not by time, so that it finds the same on any machine.
    effort = hunts.Effort.of_points(max(shard.points, 1))
    _, summary, calls = hunts.search_alone((quarry, allowance, cases.seed, cases.first, effort))
    return {"summaries": [summary], "calls": calls}


def perform(shard: Shard) -> tuple[Found, code.Code]:
    """With the code that gave those results."""
    return _perform(shard), code.loaded_by(shard.allowances)
