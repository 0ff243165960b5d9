"""Turns what a run's shards found, and its timings, into its files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

from lastbit._checks import cuda_status, findings, results
from lastbit._checks.cases import SavedCase
from lastbit._checks.shards import Found, Shard
from lastbit._names import Profile
from lastbit._runs import kernels, stages, timing, work
from lastbit._runs.journal import Journal
from lastbit._runs.plan import Plan
from lastbit._subjects.names import is_naive
from lastbit._system.workers import Workers
from lastbit_results import store
from lastbit_results.schema import Run, RunInfo, Timings


def _shrink(plan: Plan, graded: Sequence[results.Graded], workers: Workers) -> list[SavedCase]:
    request = plan.setup.request
    roles = [(each, each.result["subject"], each.result["is_baseline"]) for each in graded]
    chosen = [each for each, name, is_baseline in roles if not (is_baseline and is_naive(name))]
    held = {name for _, name, is_baseline in roles if not is_baseline}
    worst_of = set(filter(stages.is_hunted, held)) if request.profile == Profile.NIGHTLY else set()
    saved = findings.attach(chosen, plan.policy, plan.seed, request.timeout, workers, worst_of)
    return [*saved, *findings.cases_of_witnesses(graded, plan.policy)]


def save(
    plan: Plan,
    shards: Sequence[Shard],
    found: Mapping[int, Found],
    journal: Journal,
    workers: Workers,
) -> Run:
    """Work that was not done is recorded as such, and what it was for cannot pass."""
    graded = results.collect(shards, found, plan.policy)
    graded += map(results.refused, plan.setup.offered.unmet)
    for case in _shrink(plan, graded, workers):
        case.save(journal.folder / "cases")

    done: dict[str, list[bool]] = defaultdict(list)
    for index, shard in enumerate(shards):
        done[shard.stage].append(index in found)
    count = len(timing.groups(plan.setup))
    timed = [journal.get(work.timing_name(index), Timings) for index in range(count)]
    done["timings"] = [each is not None for each in timed]
    document = results.document(graded, plan.setup.offered)
    timings = [each for group in timed if group for each in group["timings"]]
    for index, entry in enumerate(plan.setup.kernels):
        piece = journal.get(work.kernel_name(index), kernels.Piece)
        own = journal.get(work.kernel_timing_name(index), kernels.Timed)
        done["kernels"].append(piece is not None)
        done["timings"].append(own is not None)
        result = kernels.stored(entry, piece, own, journal.folder / "cases")
        document.setdefault("kernels", []).append(result)
        timings += own["timings"] if own else []
    today = datetime.fromisoformat(plan.started).date()
    info: RunInfo = {
        "profile": plan.setup.request.profile.value,
        "is_survey": plan.setup.request.is_survey,
        "seed": str(plan.seed),
        "started": plan.started,
        "commit": plan.setup.commit,
        "machine": plan.machine,
        "work": {stage: (sum(flags), len(flags)) for stage, flags in done.items()},
        "environment": plan.environment,
        "cuda": cuda_status.describe(document["results"], today),
    }
    run = Run(info, document, timings)
    store.save(run, journal.folder)
    return run
