"""A gate's verdict, and its findings as rows of text."""

import math
import statistics
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from lastbit._gate import accuracy, rounds
from lastbit_results import formatting, verdicts
from lastbit_results.schema import Verdict

VERSION = 1

_FAILURES = {
    "worse": "is less accurate",
    "narrowed": "promises less",
    "slower": "is slower",
    "errored": "could not be timed",
}
_ORDER = (*_FAILURES, "inconclusive", "faster", "better", "added", "removed")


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
    return formatting.duration(statistics.median(samples_ns))


def _effect(verdict: str) -> Verdict | None:
    if verdict in ("added", "removed"):
        return None
    if verdict in _FAILURES:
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


def _accuracy_row(found: accuracy.Comparison, in_ulps: bool, in_noise: bool) -> Row:
    shown = [(formatting.ulps, each) for each in (found.base_ulps, found.head_ulps) if in_ulps]
    noise = (found.base_over_noise, found.head_over_noise)
    shown += [(formatting.ratio, each) for each in noise if in_noise]
    figures = tuple(formatting.MISSING if each is None else text(each) for text, each in shown)
    more = [f"and {len(found.reasons) - 3} more"] if len(found.reasons) > 3 else []
    remark = "; ".join(found.reasons[:3] + more)
    # What is new was graded by itself, and would be worse if it had failed.
    effect = "passed" if found.verdict == "added" else _effect(found.verdict)
    return Row(found.name, found.verdict, effect, figures, remark)


def _accuracy_table(found: list[accuracy.Comparison]) -> Table:
    in_noise = any(
        each.base_over_noise is not None or each.head_over_noise is not None for each in found
    )
    in_ulps = any(each.head_ulps is not None and each.head_over_noise is None for each in found)
    units = ["ULP"] * in_ulps + ["\N{MULTIPLICATION SIGN} noise"] * in_noise
    headers = [f"{side}, {unit}" for unit in units for side in ("BASE", "HEAD")]
    rows = [_accuracy_row(each, in_ulps, in_noise) for each in found]
    if len({row.name for row in rows}) < len(rows):
        rows = [
            row._replace(name=f"{each.subject} {row.name}")
            for each, row in zip(found, rows, strict=True)
        ]
    name = "op and dtype" if in_ulps and not in_noise else "kernel and dtype"
    return Table("Accuracy", (name, *headers), _gravest_first(rows))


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
    notes: list[str] = field(default_factory=list)
    """Sentences on what was not compared."""

    @property
    def tables(self) -> list[Table]:
        speed = ("benchmark", "BASE", "HEAD", "change", "interval", "rounds")
        both = (
            _accuracy_table(self.accuracy),
            Table("Speed", speed, _gravest_first(list(map(_speed_row, self.benchmarks)))),
        )
        return [table for table in both if table.rows]

    @property
    def has_no_pair(self) -> bool:
        """Whether there are benchmarks, and yet none could be compared."""
        return {"added", "removed"} >= {each.verdict for each in self.benchmarks} > set()

    @property
    def verdict(self) -> Verdict:
        effects = [row.effect for table in self.tables for row in table.rows if row.effect]
        is_empty = self.has_no_pair or not effects
        return verdicts.gravest([*effects, "undecided"] if is_empty else effects)

    @property
    def sentence(self) -> str:
        """What decided the verdict."""
        rows = [row for table in self.tables for row in table.rows]
        if self.verdict == "passed":
            words = {"Accuracy": "less accurate", "Speed": "slower"}
            return f"nothing in HEAD is {' or '.join(words[each.title] for each in self.tables)}"
        if not (causes := [row for row in rows if row.effect == self.verdict]):
            return "nothing is in both BASE and HEAD"
        first, more = causes[0], f" (and {len(causes) - 1} more)" * (len(causes) > 1)
        is_compared = first.figures and formatting.MISSING not in first.figures
        if first.verdict == "worse" and not is_compared:
            return f"{first.name}: {first.remark}{more}"
        return f"{first.name} {_FAILURES.get(first.verdict, 'is inconclusive')}{more}"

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
        if not self.benchmarks:
            return f"The seed is {self.seed}."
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
