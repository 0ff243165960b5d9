"""Cuts an accuracy check into shards, and merges what they find."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, cast

from lastbit import _core
from lastbit._names import choose, dtypes_of, unique
from lastbit._subjects.client import host_of
from lastbit._subjects.names import is_own
from lastbit._suite import Profile, offers
from lastbit._suite.budgets import Allowance, Policy, Where, to_core
from lastbit._suite.workers import Workers
from lastbit_reports.results import Accuracy, AccuracyResult, Figures, NotOffered, OpInfo, Summary

# A family's first shard has its quick cases.
_MOST_FURTHER_SHARDS = 8
_OTHER_FAMILIES = {
    "sweep": "every input",
    "search": "a search for the worst input",
    "replay": "the cases that earlier runs saved",
}


class Cases(NamedTuple):
    """Cases [first, end) of one family."""

    op: str
    dtype: str
    family: str
    seed: int
    first: int
    end: int


@dataclass(frozen=True)
class Shard:
    cases: Cases
    allowances: dict[str, Allowance]
    """By subject."""
    timeout: float


@dataclass
class Graded:
    """A result, with each family's whole summary, which result files do not keep."""

    result: AccuracyResult
    summaries: dict[str, Summary]
    calls: dict[str, dict[str, str]] = field(default_factory=dict)
    """By family and by the key of their witness, where no family can make them again."""


def cut(
    pairs: Sequence[tuple[str, str]], families: Sequence[str], profile: Profile, seed: int
) -> Iterator[Cases]:
    """The named families, or all, of each op and dtype."""
    for op, dtype in pairs:
        known = unique(each.name for other in dtypes_of(op) for each in _core.families(op, other))
        wanted = [choose(f"family for {op}:", name, known) for name in families] or known
        for family in (each for each in _core.families(op, dtype) if each.name in wanted):
            quick = family.quick_cases
            count = quick if profile == Profile.QUICK else family.nightly_cases
            size = max(quick, math.ceil((count - quick) / _MOST_FURTHER_SHARDS))
            for first, end in pairwise([0, *range(quick, count, size), count]):
                yield Cases(op, dtype, family.name, seed, first, end)


def plan(
    cases: Sequence[Cases],
    subjects: Mapping[tuple[str, str], Sequence[str]],
    policy: Policy,
    timeout: float,
) -> list[Shard]:
    return [
        Shard(
            each,
            {
                subject: policy.allowance(Where(each.op, each.dtype, subject, each.family))
                for subject in subjects[each.op, each.dtype]
            },
            timeout,
        )
        for each in cases
    ]


def entrants(shard: Shard) -> list[_core.Entrant]:
    op, dtype = shard.cases.op, shard.cases.dtype
    return [
        host_of(subject).entrant(
            subject, to_core(allowance, dtype), shard.timeout, (subject, op, dtype)
        )
        for subject, allowance in shard.allowances.items()
    ]


def run_shard(shard: Shard) -> list[str]:
    """A summary for each subject. Each reference is computed once for them all."""
    return _core.Shard(*shard.cases).run(entrants(shard))


def leave_undecided(figures: Figures, reason: str) -> None:
    """For what went unchecked outside the calls that these figures are of."""
    figures["unchecked"].append(reason)
    if figures["verdict"] == "passed":
        figures["verdict"] = "undecided"


def _unchecked_by_budget(summaries: Mapping[str, Summary], dtype: str) -> list[str]:
    """The families whose budget is so wide that zeros would have passed.

    Where only cancellation lets zeros pass, the other families put the same limit to the test.
    """
    error_of_zero = 2 ** (_core.precision(dtype) - 1)
    return [
        family
        for family, summary in summaries.items()
        if summary["budget"]
        and summary["budget"]["ulps"] >= error_of_zero
        and summary["nonzero"] > summary["told_from_zero"] == 0
        and not summary["faults"]
    ]


def collect(
    op: str, dtype: str, subject: str, parts: Mapping[str, Sequence[str]], policy: Policy
) -> Graded:
    """From the summaries of each family's shards."""
    merged = {
        family: policy.merge(Where(op, dtype, subject, family), some)
        for family, some in parts.items()
    }
    summaries: dict[str, Summary] = {family: json.loads(text) for family, text in merged.items()}
    total: Summary = json.loads(_core.merge(list(merged.values()), []))
    if total["told_from_zero"] and (families := _unchecked_by_budget(summaries, dtype)):
        leave_undecided(
            total,
            f"zeros would have passed in place of every nonzero output of {', '.join(families)}; "
            "give a lower budget there, and list the outputs beyond it as known failures",
        )
    result: AccuracyResult = {
        "op": op,
        "dtype": dtype,
        "subject": subject,
        "is_baseline": False,
        "is_external": not is_own(subject),
        "total": total,
        "families": {
            family: cast(
                Figures,
                {key: value for key, value in summary.items() if key in Figures.__annotations__},
            )
            for family, summary in summaries.items()
        },
        "findings": [],
    }
    return Graded(result, summaries)


def refused(refusal: NotOffered) -> Graded:
    """The undecided result of a check that the user asked for, and the subject does not offer."""
    graded = collect(refusal["op"], refusal["dtype"], refusal["subject"], {}, Policy())
    graded.result["total"]["unchecked"] = [f"it is not offered, since {refusal['reason']}"]
    return graded


def calls_of(merged: Summary, parts: Sequence[tuple[str, Mapping[str, str]]]) -> dict[str, str]:
    """The calls behind a summary's witnesses, from the summaries and calls that it is made of."""
    return {
        key: calls[key]
        for summary, calls in reversed(parts)
        for key, witness in json.loads(summary)["witnesses"].items()
        if witness == merged["witnesses"][key]
    }


def merge(shards: Sequence[Shard], found: Sequence[list[str]], policy: Policy) -> list[Graded]:
    parts: dict[tuple[str, str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for shard, summaries in zip(shards, found, strict=True):
        for subject, summary in zip(shard.allowances, summaries, strict=True):
            parts[shard.cases.op, shard.cases.dtype, subject][shard.cases.family].append(summary)
    return [collect(*key, families, policy) for key, families in parts.items()]


def check(shards: Sequence[Shard], policy: Policy, workers: Workers) -> list[Graded]:
    return merge(shards, workers.map(run_shard, shards, "Grading"), policy)


def describe(op: str, offered: offers.Offers) -> OpInfo:
    families = (family for dtype in dtypes_of(op) for family in _core.families(op, dtype))
    return {
        "description": _core.op_description(op),
        "axis": _core.axis_label(op),
        "families": {family.name: family.description for family in families} | _OTHER_FAMILIES,
        "subjects": offers.describe(offered, op),
    }


def document(graded: Sequence[Graded], offered: offers.Offers) -> Accuracy:
    results = [each.result for each in graded]
    return {
        "ops": {op: describe(op, offered) for op in unique(result["op"] for result in results)},
        "results": results,
        "conventions": _core.conventions(),
        "not_offered": offered.not_offered,
        "unavailable": offered.unavailable,
    }
