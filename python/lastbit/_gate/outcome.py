"""A gate's verdict, and its findings as rows of text."""

import math
import statistics
from collections import Counter
from dataclasses import asdict, dataclass
from typing import NamedTuple

from lastbit._gate import accuracy, rounds
from lastbit_results import formatting, verdicts
from lastbit_results.schema import Verdict

VERSION = 1

_ORDER = ("slower", "worse", "errored", "inconclusive", "faster", "better", "added", "removed")


class Row(NamedTuple):
    name: str
    verdict: str
    effect: Verdict | None
    """On the gate. None where nothing was compared."""
    figures: tuple[str, ...]
    remark: str


class Table(NamedTuple):
    title: str
    headers: tuple[str, ...]
    """Of the name, and then of the figures."""
    rows: list[Row]


def _change(ratio: float) -> str:
    return f"{ratio - 1:+.1%}"


def _duration(samples_ns: list[float]) -> str:
    median = statistics.median(samples_ns)
    power = min(max(int(math.log10(median) // 3), 0), 3)
    return f"{formatting.number(median / 1000**power)} {('ns', 'us', 'ms', 's')[power]}"


def _effect(verdict: str) -> Verdict | None:
    if verdict in ("added", "removed"):
        return None
    if verdict in ("slower", "worse", "errored"):
        return "failed"
    return "undecided" if verdict == "inconclusive" else "passed"


def _speed_row(found: rounds.Comparison) -> Row:
    shown = [found.series, found.confirmation]
    if found.stretches and found.is_by_stretches:
        shown = [found.stretches]
    series = shown[0] or found.series
    figures = (formatting.MISSING,) * 5
    if series.base_ns and found.verdict != "errored":
        is_bounded = math.isfinite(series.high)
        figures = (
            _duration(series.base_ns),
            _duration(series.head_ns),
            _change(series.ratio),
            f"{_change(series.low)} to {_change(series.high)}" if is_bounded else "too few rounds",
            " + ".join(str(len(each.base_ns)) for each in shown if each),
        )
    # An error that only BASE has is no fault of the change, but it leaves nothing to compare with.
    effect = "undecided" if found.errored_in == "BASE" else _effect(found.verdict)
    return Row(found.name, found.verdict, effect, figures, found.message)


def _accuracy_row(found: accuracy.Comparison) -> Row:
    figures = tuple(
        formatting.MISSING if ulps is None else formatting.ulps(ulps)
        for ulps in (found.base_ulps, found.head_ulps)
    )
    more = [f"and {len(found.reasons) - 3} more"] if len(found.reasons) > 3 else []
    remark = "; ".join(found.reasons[:3] + more)
    return Row(f"{found.op} {found.dtype}", found.verdict, _effect(found.verdict), figures, remark)


def _gravest_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (*_ORDER, "same").index(row.verdict))


def _series_json(series: rounds.Series | None) -> dict[str, object] | None:
    if not (series and series.base_ns):
        return None
    return {**asdict(series), "high": series.high if math.isfinite(series.high) else None}


@dataclass(frozen=True)
class Outcome:
    base: str
    head: str
    threshold: float
    seed: int
    benchmarks: list[rounds.Comparison]
    accuracy: list[accuracy.Comparison]

    @property
    def tables(self) -> list[Table]:
        speed = ("benchmark", "BASE", "HEAD", "change", "interval", "rounds")
        errors = ("op and dtype", "BASE, ULP", "HEAD, ULP")
        both = (
            Table("Speed", speed, _gravest_first(list(map(_speed_row, self.benchmarks)))),
            Table("Accuracy", errors, _gravest_first(list(map(_accuracy_row, self.accuracy)))),
        )
        return [table for table in both if table.rows]

    @property
    def has_no_pair(self) -> bool:
        return all(each.verdict in ("added", "removed") for each in self.benchmarks)

    @property
    def verdict(self) -> Verdict:
        effects = [row.effect for table in self.tables for row in table.rows if row.effect]
        return verdicts.gravest([*effects, "undecided"] if self.has_no_pair else effects)

    @property
    def tally(self) -> str:
        parts = []
        for table in self.tables:
            counts = Counter(row.verdict for row in table.rows)
            parts.append(
                f"{table.title}: {', '.join(f'{n} {word}' for word, n in counts.items())}."
            )
        return " ".join(parts + ["No benchmark is in both."] * self.has_no_pair)

    @property
    def method(self) -> str:
        return (
            f"The threshold is {self.threshold:g}%. The intervals hold together with "
            f"{1 - rounds.RISK:.0%} confidence. The seed is {self.seed}."
        )

    def as_json(self) -> dict[str, object]:
        return {
            "version": VERSION,
            "passed": self.verdict == "passed",
            "verdict": self.verdict,
            **asdict(self),
            "seed": str(self.seed),
            "benchmarks": [
                {
                    **asdict(each),
                    "series": _series_json(each.series),
                    "confirmation": _series_json(each.confirmation),
                    "stretches": _series_json(each.stretches),
                }
                for each in self.benchmarks
            ],
        }
