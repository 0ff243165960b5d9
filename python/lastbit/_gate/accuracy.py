"""Grades two builds of one subject on the same inputs, and says where the second is worse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from lastbit._checks import scheduler
from lastbit._checks.results import collect
from lastbit._checks.shards import checks_of
from lastbit._grading.budgets import Policy
from lastbit._names import Profile
from lastbit._subjects import offers
from lastbit._subjects.client import DEFAULT_TIMEOUT
from lastbit._system.workers import Workers
from lastbit_results import faults, formatting
from lastbit_results.schema import AccuracyResult, Figures

# A percentile is the upper edge of its histogram bin, and so up to this many times too high.
_WIDEST_BIN = 1.25


@dataclass(frozen=True)
class Settings:
    ops: Sequence[str]
    dtypes: Sequence[str]
    policy: Policy
    tolerance: float
    """In percent."""
    seed: int


@dataclass(frozen=True)
class Comparison:
    op: str
    dtype: str
    verdict: Literal["better", "same", "worse", "inconclusive", "added"]
    base_ulps: float | None
    head_ulps: float | None
    reasons: list[str]


def _losses(before: Figures, after: Figures, tolerance: float) -> Iterator[str]:
    for fault, count in after["faults"].items():
        # What was over its noise turns into these as it gets better.
        if fault in faults.MILDER_THAN_OVER_NOISE and "over_noise" in before["faults"]:
            continue
        if fault != "undecided" and count > (earlier := before["faults"].get(fault, 0)):
            yield f"{count:,} {formatting.words(fault)}, from {earlier:,}"
    statistics = (
        ("", before["ulps_needed"], after["ulps_needed"], 1),
        ("a mean of ", before["mean_needed"], after["mean_needed"], 1),
        ("a 99th percentile of ", before["p99_needed"], after["p99_needed"], _WIDEST_BIN),
    )
    for label, old, new, uncertainty in statistics:
        # Below half an ULP a result is correctly rounded, and its error is only luck.
        if new > max(old, 0.5) * (1 + tolerance / 100) * uncertainty:
            yield f"{label}{formatting.ulps(new)} ULP, from {formatting.ulps(old)}"


def _losses_by_family(before: AccuracyResult, after: AccuracyResult, tolerance: float) -> list[str]:
    """By family, since one family's large error would hide the growth of another's."""
    return [
        f"{family}: {loss}"
        for family, figures in after["families"].items()
        for loss in _losses(before["families"][family], figures, tolerance)
    ]


def judge(
    op: str, dtype: str, base: AccuracyResult | None, head: AccuracyResult | None, tolerance: float
) -> Comparison:
    ulps = [result["total"]["ulps_needed"] if result else None for result in (base, head)]
    if base is None:
        return Comparison(op, dtype, "added", None, ulps[1], [])
    if head is None:
        return Comparison(op, dtype, "worse", ulps[0], None, ["it is no longer offered"])
    if losses := _losses_by_family(base, head, tolerance):
        return Comparison(op, dtype, "worse", ulps[0], ulps[1], losses)
    if unchecked := head["total"]["unchecked"]:
        return Comparison(op, dtype, "inconclusive", ulps[0], ulps[1], unchecked)
    gains = _losses_by_family(head, base, tolerance)
    return Comparison(op, dtype, "better" if gains else "same", ulps[0], ulps[1], [])


def compare(base: str | None, head: str, settings: Settings, workers: Workers) -> list[Comparison]:
    subjects = [base, head] if base else [head]
    offered = offers.find(settings.ops, settings.dtypes, subjects, DEFAULT_TIMEOUT, workers)
    offered.require_some()
    shards = checks_of(
        offered.subjects, (), Profile.QUICK, settings.seed, DEFAULT_TIMEOUT, settings.policy
    )
    graded = collect(shards, scheduler.run(shards, settings.policy, workers), settings.policy)
    results: dict[tuple[str, str, str | None], AccuracyResult] = {
        (each.result["op"], each.result["dtype"], each.result["subject"]): each.result
        for each in graded
    }
    refused = [
        Comparison(each["op"], each["dtype"], "inconclusive", None, None, [each["reason"]])
        for each in offered.unmet
        if each["subject"] == head and (each["op"], each["dtype"]) not in offered.subjects
    ]
    return refused + [
        judge(*pair, results.get((*pair, base)), results.get((*pair, head)), settings.tolerance)
        for pair in offered.subjects
    ]
