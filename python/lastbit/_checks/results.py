"""Adds up what shards found into a result for each op, dtype and subject."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from lastbit import _core
from lastbit._checks import limited
from lastbit._checks.shards import Found, Shard
from lastbit._grading.budgets import Policy, Where
from lastbit._names import SIGNATURES, dtypes_of, unique
from lastbit._subjects import offers
from lastbit._subjects.intake import Intake
from lastbit._subjects.limits import Limits
from lastbit._subjects.names import is_own
from lastbit_results.schema import Accuracy, AccuracyResult, Figures, NotOffered, OpInfo, Summary

_OTHER_FAMILIES = {
    "sweep": "every input",
    "search": "a search for the worst input",
    "replay": "cases that were saved earlier",
}

_Key = tuple[str, str, str]
_Parts = list[tuple[Shard, _core.Summary | None, Mapping[str, _core.TestCase]]]
"""For each shard of one family: one subject's summary, if it was done, and a search's calls."""


@dataclass
class Graded:
    """A result, with what result files do not keep of it."""

    result: AccuracyResult
    total: _core.Summary
    families: dict[str, _core.Summary]
    calls: dict[str, dict[str, _core.TestCase]] = field(default_factory=dict)
    """By family and by the key of their witness, where no family can make them again."""
    shard: Shard | None = None
    """Any of those that it came from, for what they all share."""
    intake: Intake = field(default_factory=Intake)
    """It is known once the findings are attached."""

    @property
    def given(self) -> Limits:
        return self.shard.given if self.shard else Limits()


def _graded(key: _Key, families: dict[str, _core.Summary], total: _core.Summary) -> Graded:
    op, dtype, subject = key
    records = {family: summary.record() for family, summary in families.items()}
    result: AccuracyResult = {
        "op": op,
        "dtype": dtype,
        "subject": subject,
        "is_baseline": False,
        "is_external": not is_own(subject),
        "total": cast(Summary, total.record()),
        "families": {
            family: cast(Figures, {name: record[name] for name in Figures.__annotations__})
            for family, record in records.items()
        },
        "findings": [],
    }
    return Graded(result, total, families)


def _merged(key: _Key, parts: Mapping[str, _Parts], policy: Policy) -> dict[str, _core.Summary]:
    """By family. One with a shard that was not done cannot pass."""
    merged = {}
    for family, own in parts.items():
        done = [summary for _, summary, _ in own if summary]
        merged[family] = policy.merge(Where(*key, family), done)
        if len(done) < len(own):
            merged[family].leave_unchecked("time ran out before all its cases were run")
    return merged


def _calls_of_witnesses(parts: _Parts) -> dict[str, _core.TestCase]:
    """Those that are left once the summaries are merged, for a search or for replays."""
    merged, kept = _core.Summary(), {}
    for shard, summary, calls in parts:
        for key, witness in summary.witnesses.items() if summary else ():
            if summary and merged.takes_witness(key, summary):
                position = witness.case_index - shard.indices.start
                kept[key] = calls[key] if calls else shard.calls[position]
        merged.merge(summary or _core.Summary())
    return kept


def _within_limits(parts: Mapping[str, _Parts]) -> tuple[dict[str, _Parts], _core.Summary]:
    """Those that had some input for the subject, and a summary that cannot pass if too few did."""
    inside = {
        family: [part for part in own if not (part[1] and limited.is_outside(part[1]))]
        for family, own in parts.items()
    }
    empty, shortfall = [family for family, own in inside.items() if not own], _core.Summary()
    if 2 * len(empty) > len(parts):
        if len(parts) == 1:
            shortfall = parts[empty[0]][0][1] or shortfall
        else:
            shortfall.leave_unchecked(
                f"its limits leave no input in {len(empty)} of the {len(parts)} families"
            )
    return {family: own for family, own in inside.items() if own}, shortfall


def _result(key: _Key, every: Mapping[str, _Parts], everyone: set[str], policy: Policy) -> Graded:
    parts, shortfall = _within_limits(every)
    families = _merged(key, parts, policy)
    total = _core.total_of(list(families.items()), key[1])
    total.merge(shortfall)
    graded = _graded(key, families, total)
    graded.shard = next(iter(every.values()))[0][0]
    graded.result["is_baseline"] = key[2] in policy.exempt
    for family in parts.keys() & {"search", "replay"}:
        graded.calls[family] = _calls_of_witnesses(parts[family])
    # Subjects are compared on the shards that all of them were given.
    shared = {
        family: [part for part in own if part[1] and part[0].allowances.keys() == everyone]
        for family, own in parts.items()
    }
    if any(len(shared[family]) < len(own) for family, own in parts.items()):
        common = _core.total_of(list(_merged(key, shared, policy).items()), key[1])
        if common.calls < graded.total.calls:
            graded.result["common"] = cast(
                Summary, common.record() | {"examples": [], "charts": []}
            )
    return graded


def collect(shards: Sequence[Shard], found: Mapping[int, Found], policy: Policy) -> list[Graded]:
    """`found` is by the shards' positions. They merge in that order, whichever ended first."""
    parts: dict[_Key, dict[str, _Parts]] = defaultdict(lambda: defaultdict(list))
    everyone: dict[tuple[str, str], set[str]] = defaultdict(set)
    for index, shard in enumerate(shards):
        everyone[shard.op, shard.dtype] |= shard.allowances.keys()
        done = found.get(index)
        for rank, subject in enumerate(shard.allowances):
            part = (shard, done.summaries[rank], done.calls) if done else (shard, None, {})
            parts[shard.op, shard.dtype, subject][shard.family].append(part)
    return [_result(key, own, everyone[key[:2]], policy) for key, own in parts.items()]


def refused(refusal: NotOffered) -> Graded:
    """The undecided result of a check that the user asked for, and the subject does not offer."""
    total = _core.Summary()
    total.leave_unchecked(f"it is not offered, since {refusal['reason']}")
    return _graded((refusal["op"], refusal["dtype"], refusal["subject"]), {}, total)


def describe(op: str, offered: offers.Offers) -> OpInfo:
    families = (family for dtype in dtypes_of(op) for family in _core.families(op, dtype))
    return {
        "description": _core.op_description(op),
        "axis": _core.axis_label(op),
        "families": {family.name: family.description for family in families} | _OTHER_FAMILIES,
        "subjects": offers.describe(offered, op),
    }


def document(
    graded: Sequence[Graded], offered: offers.Offers, programs: Iterable[_core.TestCase] = ()
) -> Accuracy:
    """`programs` has a call of each one that is not a named op."""
    results = [each.result for each in graded]
    ops = {op: describe(op, offered) for op in unique(r["op"] for r in results) if op in SIGNATURES}
    for call in programs:
        about: OpInfo = {
            "description": call.description,
            "axis": "",
            "families": _OTHER_FAMILIES,
            "subjects": offered.descriptions,
        }
        ops.setdefault(call.name, about)
    return {
        "ops": ops,
        "results": results,
        "conventions": _core.conventions(),
        "not_offered": offered.not_offered,
        "unavailable": {},
    }
