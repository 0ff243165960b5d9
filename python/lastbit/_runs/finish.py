"""Turns a journal into a run's files."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from lastbit._runs import shards, timing, work
from lastbit._runs.journal import Journal
from lastbit._runs.plan import Plan
from lastbit._subjects.names import anchored, is_naive
from lastbit._suite import Profile, accuracy, cases, cuda_status, findings
from lastbit._suite.budgets import Where
from lastbit._suite.workers import Workers
from lastbit_reports import store
from lastbit_reports.results import Run, RunInfo, Summary, Timings

_Pieces = dict[str, list[tuple[shards.Shard, str | None, dict[str, str]]]]
"""By family: each shard, one subject's summary if the shard was done, and a search's calls."""


def _calls(graded: accuracy.Graded, pieces: _Pieces) -> Iterator[tuple[str, dict[str, str]]]:
    """Those behind the witnesses that no family can make again."""
    if done := [(text, calls) for _, text, calls in pieces.get("search", ()) if text]:
        yield "search", accuracy.calls_of(graded.summaries["search"], done)
    if shards.REPLAY in pieces:
        calls = [call for shard, _, _ in pieces[shards.REPLAY] for call in shard.calls]
        witnesses = graded.summaries[shards.REPLAY]["witnesses"].items()
        yield shards.REPLAY, {key: json.dumps(calls[each["case_index"]]) for key, each in witnesses}


def _common(plan: Plan, key: tuple[str, str, str], pieces: _Pieces) -> Summary:
    """Of the shards that every subject of the op and dtype was given, on which they compare."""
    (entry,) = (each for each in plan.setup.entries if (each.op, each.dtype) == key[:2])
    everyone = {*entry.held, *entry.baselines}
    parts = {
        family: [text for shard, text, _ in own if text and shard.allowances.keys() == everyone]
        for family, own in pieces.items()
    }
    total = accuracy.collect(*key, parts, plan.policy).result["total"]
    return {**total, "examples": [], "charts": []}


def _graded(plan: Plan, key: tuple[str, str, str], pieces: _Pieces) -> accuracy.Graded:
    done = {family: [text for _, text, _ in own if text] for family, own in pieces.items()}
    policy = plan.policy
    graded = accuracy.collect(*key, done, policy)
    graded.calls.update(_calls(graded, pieces))
    result = graded.result
    result["is_baseline"] = key[2] in policy.exempt
    unfinished = [family for family, own in pieces.items() if len(done[family]) < len(own)]
    for figures in (*map(result["families"].__getitem__, unfinished), result["total"]):
        if unfinished and figures["calls"]:
            accuracy.leave_undecided(figures, "time ran out before all its cases were run")
    if (common := _common(plan, key, pieces))["calls"] < result["total"]["calls"]:
        result["common"] = common
    return graded


def _cases_of_witnesses(graded: accuracy.Graded, plan: Plan) -> Iterator[cases.SavedCase]:
    """Gives a file to each witness that has no other way to be replayed."""
    result = graded.result
    for key, witness in result["total"]["witnesses"].items():
        if witness["family"] in graded.calls:
            where = Where(result["op"], result["dtype"], result["subject"], witness["family"])
            call = json.loads(graded.calls[witness["family"]][key])
            case = cases.of(anchored(result["subject"]), plan.policy.allowance(where), key, call)
            witness["case"] = cases.file_name(case)
            yield case


def _shrink(
    plan: Plan, graded: Sequence[accuracy.Graded], workers: Workers
) -> list[cases.SavedCase]:
    request = plan.setup.request
    results = [(each, each.result["subject"], each.result["is_baseline"]) for each in graded]
    chosen = [each for each, name, is_baseline in results if not (is_baseline and is_naive(name))]
    held = {name for _, name, is_baseline in results if not is_baseline}
    worst_of = set(filter(shards.is_hunted, held)) if request.profile == Profile.NIGHTLY else set()
    saved = findings.attach(chosen, plan.policy, plan.seed, request.timeout, workers, worst_of)
    return saved + [case for each in graded for case in _cases_of_witnesses(each, plan)]


def save(plan: Plan, journal: Journal, workers: Workers) -> None:
    """Work that is not in the journal is recorded as not done, and what it was for cannot pass."""
    pieces: dict[tuple[str, str, str], _Pieces] = defaultdict(lambda: defaultdict(list))
    stages: dict[str, list[bool]] = defaultdict(list)
    for index, shard in enumerate(shards.of_plan(plan)):
        found = journal.get(work.shard_name(index), shards.Found)
        stages[shard.stage].append(found is not None)
        op, dtype, family = shard.cases[:3]
        for rank, subject in enumerate(shard.allowances):
            summary, calls = (found["summaries"][rank], found["calls"]) if found else (None, {})
            pieces[op, dtype, subject][family].append((shard, summary, calls))
    graded = [_graded(plan, key, own) for key, own in pieces.items()]
    graded += map(accuracy.refused, plan.setup.offered.unmet)
    for case in _shrink(plan, graded, workers):
        cases.save(case, journal.folder / "cases")

    count = len(timing.groups(plan.setup))
    timed = [journal.get(work.timing_name(index), Timings) for index in range(count)]
    stages["timings"] = [each is not None for each in timed]
    document = accuracy.document(graded, plan.setup.offered)
    today = datetime.fromisoformat(plan.started).date()
    info: RunInfo = {
        "profile": plan.setup.request.profile.value,
        "seed": str(plan.seed),
        "started": plan.started,
        "commit": plan.setup.commit,
        "machine": plan.machine,
        "work": {stage: (sum(done), len(done)) for stage, done in stages.items()},
        "environment": plan.environment,
        "cuda": cuda_status.describe(document["results"], today),
    }
    timings = [each for group in timed if group for each in group["timings"]]
    store.save(Run(info, document, timings), journal.folder)
