"""Cuts an accuracy check into shards, and merges what they find."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from lastbit import _core
from lastbit._names import choose, dtypes_of, is_naive, op_names, subjects_of, unique
from lastbit._suite import Profile, Progress
from lastbit._suite.shards import Shard, run_shards
from lastbit_reports.results import Accuracy, AccuracyResult, Figures, OpInfo, Summary


@dataclass(frozen=True)
class Request:
    """What to check. An empty list means all."""

    ops: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    subjects: Sequence[str] = ()
    families: Sequence[str] = ()
    profile: Profile = Profile.QUICK
    seed: int = 0
    ulps: float | None = None


def _op_shards(request: Request, op: str) -> list[Shard]:
    subjects = tuple(subjects_of(op, request.subjects))
    offered = {dtype: _core.families(op, dtype) for dtype in dtypes_of(op, request.dtypes)}
    known = unique(family.name for families in offered.values() for family in families)
    wanted = [choose(f"family for {op}:", name, known) for name in request.families] or known
    shards = []
    for dtype, families in offered.items():
        for family in (family for family in families if family.name in wanted):
            size = family.quick_cases
            count = size if request.profile == Profile.QUICK else family.nightly_cases
            for first in range(0, count, size):
                cases = (family.name, request.seed, first, min(first + size, count))
                shards.append(Shard(op, dtype, *cases, subjects, request.ulps))
    return shards


def plan(request: Request) -> list[Shard]:
    """Raises ValueError or Unavailable for a request that cannot be met in full."""
    if request.ulps is not None:
        _core.Budget.of_ulps(request.ulps, "float32")
    return [shard for op in op_names(request.ops) for shard in _op_shards(request, op)]


def describe(op: str) -> OpInfo:
    families = (family for dtype in dtypes_of(op) for family in _core.families(op, dtype))
    return {
        "description": _core.op_description(op),
        "axis": _core.axis_label(op),
        "families": {family.name: family.description for family in families},
        "subjects": {subject.name: subject.description for subject in _core.subjects(op)},
    }


def _result(op: str, dtype: str, subject: str, parts: dict[str, list[str]]) -> AccuracyResult:
    merged = {family: _core.merge(summaries) for family, summaries in parts.items()}
    figures = {}
    for family, text in merged.items():
        summary = json.loads(text)
        figures[family] = cast(Figures, {key: summary[key] for key in Figures.__annotations__})
    total: Summary = json.loads(_core.merge(list(merged.values())))
    return {
        "op": op,
        "dtype": dtype,
        "subject": subject,
        "is_baseline": is_naive(subject),
        "total": total,
        "families": figures,
    }


def check(shards: Sequence[Shard], jobs: int, progress: Progress) -> Accuracy:
    found = {}
    for shard, summaries in run_shards(shards, jobs):
        found[shard] = summaries
        progress(len(found), len(shards))

    # In the plan's order, so that sums and ties do not depend on which shard finished first.
    parts: dict[tuple[str, str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for shard in shards:
        for subject, summary in zip(shard.subjects, found[shard], strict=True):
            parts[shard.op, shard.dtype, subject][shard.family].append(summary)
    return {
        "ops": {op: describe(op) for op in unique(shard.op for shard in shards)},
        "results": [_result(*key, families) for key, families in parts.items()],
    }
