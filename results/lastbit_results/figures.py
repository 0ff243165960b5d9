"""Figures that are derived from several results."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lastbit_results.faults import LESSER, SIZED
from lastbit_results.schema import (
    COPY,
    REFERENCE,
    AccuracyResult,
    Chart,
    KernelResult,
    Run,
    Summary,
    Timing,
    Verdict,
)
from lastbit_results.verdicts import overall

HEADLINE_DTYPE = "float32"


def distinct(results: Sequence[AccuracyResult]) -> list[AccuracyResult]:
    """Leaves out subjects that only repeat an earlier one's findings, as forced targets do."""
    return [
        result
        for index, result in enumerate(results)
        if all(result["total"] != earlier["total"] for earlier in results[:index])
    ]


def on_equal_inputs(results: Iterable[AccuracyResult]) -> list[AccuracyResult]:
    """With the figures of the inputs that all subjects were given, and the verdict on all."""
    return [
        {**each, "total": {**each["common"], "verdict": each["total"]["verdict"]}}
        if "common" in each
        else each
        for each in results
    ]


def have_equal_inputs(results: Iterable[AccuracyResult]) -> bool:
    """Not if a subject lost its process, or if a stored run has no figures of the common inputs."""
    return len({each["total"]["calls"] for each in results} - {0}) <= 1


def charts(results: Sequence[AccuracyResult], are_maps: bool) -> list[tuple[str, Chart]]:
    """Each subject's, unless it only repeats one of lastbit's own."""
    found: list[tuple[str, Chart]] = []
    for result in results:
        for chart in result["total"]["charts"]:
            is_new = result["is_external"] or all(chart != other for _, other in found)
            if bool(chart["extent"]) == are_maps and is_new:
                found.append((result["subject"], chart))
    return found


def cancels(summary: Summary) -> bool:
    """Whether the largest error is large only because the exact result cancels there."""
    budget = summary["budget"]
    worst = summary["witnesses"].get("worst")
    if worst and not budget:
        is_at_fault = summary["faults"].keys() & set(SIZED)
        return not is_at_fault and worst["ulps"] > max(2 * summary["ulps_needed"], 1)
    if not (worst and budget) or worst["budget_share"] > 1:
        return False
    return worst["ulps"] > (2 * summary["ulps_needed"] if budget.get("noise") else budget["ulps"])


def main_fault(results: Iterable[AccuracyResult]) -> tuple[str, int] | None:
    """The commonest of the gravest faults, other than being over the budget."""
    faults = [pair for result in results for pair in result["total"]["faults"].items()]
    named = [(fault, count) for fault, count in faults if fault != "over_budget"]
    return max(
        named, key=lambda pair: (pair[0] not in LESSER, pair[0] not in SIZED, pair[1]), default=None
    )


def external_subjects(run: Run) -> list[str]:
    return list(dict.fromkeys(r["subject"] for r in run.accuracy["results"] if r["is_external"]))


def naive_results(run: Run) -> list[AccuracyResult]:
    return [r for r in run.accuracy["results"] if r["is_baseline"] and not r["is_external"]]


@dataclass(frozen=True)
class SideBySide:
    """The other libraries' results, after those of the first of lastbit's own subjects."""

    subjects: list[str]
    rows: dict[tuple[str, str], dict[str, AccuracyResult]]
    """By op and dtype, then by subject."""
    refusals: dict[tuple[str, str, str], str]
    descriptions: dict[str, str]


def side_by_side(run: Run) -> SideBySide:
    results = on_equal_inputs(run.accuracy["results"])
    own = [result["subject"] for result in run.held if not result["is_external"]][:1]
    subjects = own + external_subjects(run)
    rows: dict[tuple[str, str], dict[str, AccuracyResult]] = {
        (result["op"], result["dtype"]): {} for result in results if result["is_external"]
    }
    for result in results:
        if result["subject"] in subjects and (result["op"], result["dtype"]) in rows:
            rows[result["op"], result["dtype"]][result["subject"]] = result
    refusals = {
        (r["op"], r["dtype"], r["subject"]): r["reason"] for r in run.accuracy["not_offered"]
    }
    descriptions = {
        subject: description
        for info in run.accuracy["ops"].values()
        for subject, description in info["subjects"].items()
        if subject not in own
    }
    return SideBySide(subjects, rows, refusals, descriptions)


def ns_per_element(timing: Timing) -> float:
    return statistics.median(timing["samples_ns"]) / timing["elements"]


def timing_groups(timings: Iterable[Timing]) -> list[list[Timing]]:
    """Timings that differ only in their subject, and so can be compared."""
    groups = defaultdict(list)
    for each in timings:
        groups[each["op"], each["workload"], each["dtype"], each["size"], each["threads"]].append(
            each
        )
    return list(groups.values())


def share_of_copy(timing: Timing, group: Sequence[Timing]) -> float | None:
    def bandwidth(each: Timing) -> float:
        return each["bytes"] / statistics.median(each["samples_ns"])

    return next((bandwidth(timing) / bandwidth(c) for c in group if c["subject"] == COPY), None)


def is_naive(timing: Timing) -> bool:
    return timing["subject"].startswith("naive:")


def kernel_times(result: KernelResult, timings: Iterable[Timing]) -> tuple[Timing, Timing] | None:
    """Its own, and its reference's."""
    key = result["name"], result["dtype"]
    own = {each["subject"]: each for each in timings if (each["op"], each["dtype"]) == key}
    subjects = result["subject"], f"{REFERENCE}:{result['subject']}"
    return (own[subjects[0]], own[subjects[1]]) if own.keys() >= set(subjects) else None


def kernel_speedup(result: KernelResult, timings: Iterable[Timing]) -> float | None:
    pair = kernel_times(result, timings)
    return ns_per_element(pair[1]) / ns_per_element(pair[0]) if pair else None


def headline_groups(timings: Iterable[Timing]) -> dict[tuple[str, str, str], list[Timing]]:
    """The timings of each op's first workload on one thread, by op, dtype and size."""
    found: dict[tuple[str, str, str], list[Timing]] = {}
    for group in timing_groups(timing for timing in timings if timing["threads"] == 1):
        found.setdefault((group[0]["op"], group[0]["dtype"], group[0]["size"]), group)
    return found


def one_thread(run: Run, op: str, dtype: str, size: str) -> dict[str, Timing]:
    """One of the headline groups, by subject."""
    own = (timing for timing in run.timings if timing["op"] == op)
    return {each["subject"]: each for each in headline_groups(own).get((op, dtype, size), [])}


@dataclass(frozen=True)
class OpLine:
    """An op in one line. The speeds are of its first subject, at headline_size() on one thread."""

    op: str
    verdict: Verdict
    outputs: int
    budget_share: float
    baselines: int
    failing_baselines: int
    ns_per_element: float | None
    baseline_ns_per_element: float | None
    share_of_copy: float | None

    @property
    def speedup(self) -> float | None:
        if self.ns_per_element is None or self.baseline_ns_per_element is None:
            return None
        return self.baseline_ns_per_element / self.ns_per_element


def headline_size(run: Run) -> str:
    return "cache" if run.info.get("is_survey") else "large"


def _op_line(run: Run, op: str) -> OpLine:
    held = [result for result in run.held if result["op"] == op]
    others = [result for result in naive_results(run) if result["op"] == op]
    baselines = {result["subject"] for result in others}
    timings = one_thread(run, op, HEADLINE_DTYPE, headline_size(run))
    own = timings.get(held[0]["subject"]) if held else None
    return OpLine(
        op=op,
        verdict=overall(held),
        outputs=sum(result["total"]["outputs"] for result in held),
        budget_share=max((result["total"]["max_budget_share"] for result in held), default=0),
        baselines=len(baselines),
        failing_baselines=len({r["subject"] for r in others if r["total"]["verdict"] == "failed"}),
        ns_per_element=ns_per_element(own) if own else None,
        baseline_ns_per_element=min(
            (ns_per_element(timings[name]) for name in baselines & timings.keys()), default=None
        ),
        share_of_copy=share_of_copy(own, list(timings.values())) if own else None,
    )


def op_lines(run: Run) -> list[OpLine]:
    return [_op_line(run, op) for op in dict.fromkeys(result["op"] for result in run.held)]
