"""Each subject's speed beside its error, for one op and dtype."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from lastbit_results import figures, formatting
from lastbit_results.faults import SIZED
from lastbit_results.schema import AccuracyResult, Run, Summary

CORRECTLY_ROUNDED = 0.5
"""In ULP. A smaller error comes from the inputs or from the allowance for cancellation."""


@dataclass(frozen=True)
class Point:
    subject: str
    total: Summary
    ns_per_element: float | None
    """None if it was not timed on the workload."""

    @property
    def ulps(self) -> float | None:
        """With cancellation allowed for: 0 if every output was exact, None if none was measured."""
        if not self.total["measured"]:
            return None
        return max(self.total["ulps_needed"], CORRECTLY_ROUNDED) if self.total["max_ulp"] else 0

    @property
    def unsized_faults(self) -> dict[str, int]:
        """Those that `ulps` leaves out, such as a NaN for a number, even if a budget knows them."""
        faults = Counter(self.total["faults"]) + Counter(self.total["known"])
        return {fault: count for fault, count in faults.items() if fault not in SIZED}

    @property
    def place(self) -> tuple[float, float] | None:
        if self.ns_per_element is None or self.ulps is None:
            return None
        return self.ns_per_element, self.ulps

    @property
    def error(self) -> str:
        if self.ulps is None:
            return "not measured"
        if self.ulps == 0:
            return "otherwise exact" if self.unsized_faults else "exact"
        bound = "\N{LESS-THAN OR EQUAL TO}0.5"
        return f"{bound if self.ulps == CORRECTLY_ROUNDED else formatting.ulps(self.ulps)} ULP"


@dataclass(frozen=True)
class Tradeoff:
    workload: str
    elements: int
    points: list[Point]
    """In the order of the results."""

    @property
    def drawn(self) -> list[Point]:
        return [point for point in self.points if point.place]


def of(run: Run, results: Sequence[AccuracyResult]) -> Tradeoff | None:
    """On the op's first workload, in cache on one thread. None if no subject was timed on it.

    A subject that was not timed, and only repeats another's findings, is left out.
    """
    timings = figures.one_thread(run, results[0]["op"], results[0]["dtype"], "cache")
    timed = [timings[each["subject"]] for each in results if each["subject"] in timings]
    if not timed:
        return None
    times = {each["subject"]: figures.ns_per_element(each) for each in timed}
    listed = times.keys() | {each["subject"] for each in figures.distinct(results)}
    points = [
        Point(each["subject"], each["total"], times.get(each["subject"]))
        for each in results
        if each["subject"] in listed
    ]
    return Tradeoff(timed[0]["workload"], timed[0]["elements"], points)
