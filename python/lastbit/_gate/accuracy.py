"""Grades two revisions of a named op's kernel on the same inputs, and says where HEAD is worse."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from lastbit._checks import scheduler
from lastbit._checks.results import collect
from lastbit._checks.shards import checks_of
from lastbit._gate import growth
from lastbit._grading.budgets import Policy
from lastbit._names import Profile
from lastbit._subjects import offers
from lastbit._subjects.client import DEFAULT_TIMEOUT
from lastbit._system.workers import Workers
from lastbit_results import faults, formatting
from lastbit_results.schema import AccuracyResult, Figures

# A percentile is the upper edge of its histogram bin, and so up to this many times too high.
_WIDEST_BIN = 1.25
FAILS_IN_BOTH = "it fails, but no worse than in BASE"


@dataclass(frozen=True)
class Settings:
    ops: Sequence[str]
    dtypes: Sequence[str]
    policy: Policy
    tolerance: float | None
    """In percent of the error in ULP. With None, errors are compared by their noise."""
    seed: int


Verdict = Literal["better", "same", "worse", "narrowed", "inconclusive", "added", "removed"]


@dataclass(frozen=True)
class Comparison:
    op: str
    """Empty for a declared kernel."""
    dtype: str
    verdict: Verdict
    base_ulps: float | None
    head_ulps: float | None
    reasons: list[str]
    base_over_noise: float | None = None
    head_over_noise: float | None = None
    subject: str = ""
    """From the repository's root."""
    fails_in_base: bool = False

    @property
    def name(self) -> str:
        """Without what its subject's name already says, and without the path of a library."""
        is_python = ".py:" in self.subject or not self.op
        op = "" if is_python and self.subject.endswith(f":{self.op}") else self.op
        return " ".join(filter(None, [self.subject * is_python, op, self.dtype]))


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


def _losses_by_family(
    before: AccuracyResult, after: AccuracyResult, tolerance: float | None
) -> list[str]:
    """By family, since one family's large error would hide the growth of another's."""
    was_over_noise = growth.is_over_noise(before["total"])

    def losses(family: str, new: Figures) -> Iterator[str]:
        if (old := before["families"].get(family)) is None:
            return iter([formatting.faults(new)] * (new["verdict"] == "failed"))
        if tolerance is None:
            return itertools.islice(growth.of_family(old, new, was_over_noise), 1)
        return _losses(old, new, tolerance)

    families = list(after["families"].items())
    if tolerance is None:
        families.sort(key=lambda each: -each[1]["max_over_noise"])
    return [f"{family}: {loss}" for family, figures in families for loss in losses(family, figures)]


def _decide(
    base: AccuracyResult | None, head: AccuracyResult | None, tolerance: float | None
) -> tuple[Verdict, list[str]]:
    if head is None:
        return "removed", []
    total = head["total"]
    has_failed = total["verdict"] == "failed"
    if base is None and has_failed:
        return "worse", [f"it is new, and fails with {formatting.faults(total)}"]
    if base and (losses := _losses_by_family(base, head, tolerance)):
        return "worse", losses
    if total["unchecked"]:
        return "inconclusive", total["unchecked"]
    if has_failed and not total["measured"]:
        found = formatting.faults(total)
        return "inconclusive", [f"neither side gives a result ({found}); see --dtype"]
    if base is None:
        return "added", []
    gains = _losses_by_family(head, base, tolerance)
    return "better" if gains else "same", [FAILS_IN_BOTH] * has_failed


def judge(
    op: str,
    dtype: str,
    base: AccuracyResult | None,
    head: AccuracyResult | None,
    tolerance: float | None,
) -> Comparison:
    totals = [
        each["total"] if each and each["total"]["measured"] else None for each in (base, head)
    ]
    ulps = [total["ulps_needed"] if total else None for total in totals]
    noise = [total["max_over_noise"] if total and tolerance is None else None for total in totals]
    verdict, reasons = _decide(base, head, tolerance)
    fails = bool(base and base["total"]["verdict"] == "failed")
    return Comparison(op, dtype, verdict, ulps[0], ulps[1], reasons, noise[0], noise[1], "", fails)


def compare(
    base: str | None, head: str | None, settings: Settings, workers: Workers
) -> list[Comparison]:
    """A side that lacks the subject has None."""
    subjects = [each for each in (base, head) if each]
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
