"""Figures as text, alike in the terminal and the report."""

import math
import re
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime

from lastbit_results.schema import AccuracyResult, Figures, KernelResult, Summary, Witness

MISSING = "\N{EN DASH}"
_SATURATED = 1e290


def number(value: float | None, digits: int = 3) -> str:
    if value is None:
        return MISSING
    if value == 0:
        return "0"
    if not 1e-3 <= value < 1e6:
        mantissa, exponent = f"{value:.1e}".split("e")
        return f"{mantissa}e{int(exponent)}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(value)), 0)}f}"


def ratio(value: float) -> str:
    """Of error over noise, which may be negative or infinite."""
    if abs(value) >= _SATURATED:
        return "\N{INFINITY}"
    return (
        f"{value:.2f}".replace("-0.00", "0.00")
        if abs(value) < 10
        else "-" * (value < 0) + number(abs(value))
    )


def ulps(value: float) -> str:
    """Rounded up below 10, so that an error never reads as within a budget that it exceeds."""
    if value >= _SATURATED:
        return "\N{GREATER-THAN OR EQUAL TO}1e290"
    return f"{math.ceil(round(value * 1000, 9)) / 1000:.3f}" if value < 10 else number(value)


def percent(share: float | None) -> str:
    return MISSING if share is None else f"{share:.0%}"


def duration(nanoseconds: float) -> str:
    power = min(max(int(math.log10(nanoseconds) // 3), 0), 3)
    return f"{number(nanoseconds / 1000**power)} {('ns', 'us', 'ms', 's')[power]}"


def times(ratio: float | None) -> str:
    return MISSING if ratio is None else f"{number(ratio, 2)}\N{MULTIPLICATION SIGN}"


def budget_share(share: float) -> str:
    return f"{math.ceil(share * 1000) / 10:.1f}%" if share < 10 else times(share)


def budget_used(summary: Summary) -> str:
    """With no budget, the largest error over its noise."""
    if not summary["budget"] and summary["measured"] and "max_over_noise" in summary:
        return f"{times(summary['max_over_noise'])} noise"
    is_used = summary["budget"] and summary["outputs"]
    return budget_share(summary["max_budget_share"]) if is_used else MISSING


def correctly_rounded(figures: Figures) -> str:
    """Rounded down, so that 100% means every one."""
    if figures["measured"] == 0:
        return MISSING
    return f"{figures['correctly_rounded'] * 10_000 // figures['measured'] / 100:.2f}%"


def printable(text: str) -> str:
    """With escapes for line breaks and for what XML or a terminal cannot take."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def with_facts(headline: str, facts: Sequence[tuple[str, str]]) -> str:
    width = max((len(label) for label, _ in facts), default=0) + 1
    return "\n".join(
        [headline, *(f"  {label and label + ':':<{width}} {fact}" for label, fact in facts)]
    )


def explanation(result: KernelResult) -> str:
    return with_facts(f"{result['verdict'].upper()}: {result['sentence']}.", result["facts"])


def words(name: str) -> str:
    return name.replace("_", " ")


def faults(figures: Figures) -> str:
    return ", ".join(f"{count:,} {words(fault)}" for fault, count in figures["faults"].items())


def row(witness: Witness, name: str) -> str:
    """The listed values of one input, and which part of their row they are."""
    values = witness["inputs"][name]
    if "int" in witness.get("dtypes", {}).get(name, ""):
        values = [f"{float.fromhex(value):.0f}" for value in values]
    start, length = witness["row_start"], witness["row_length"]
    listed = f"[{', '.join(values)}]"
    if len(values) >= length:
        return listed
    return f"{listed} (elements {start:,} to {start + len(values) - 1:,} of {length:,})"


def place(witness: Witness) -> str:
    index = f"{witness.get('output') or 'output'}{witness['index'] or ''}"
    return f"{index}, {witness['part']}" if witness["part"] else index


def short(numbers: str) -> str:
    """With each decimal in the text cut to three digits."""
    return re.sub(r"\d+\.\d+(e[-+]\d+)?", lambda found: f"{float(found[0]):.3g}", numbers)


def time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M}"


def commit(name: str) -> str:
    """A whole hash is cut short, and keeps any "-dirty" after it."""
    return re.sub(r"^([0-9a-f]{10})[0-9a-f]{30,}", r"\1", name)


def replay_command(result: AccuracyResult, witness: Witness, seed: str) -> str:
    """By the saved case if there is one, and otherwise by what generates the input."""
    origin = (result["op"], result["dtype"], witness["family"], seed, str(witness["case_index"]))
    source = f"cases/{witness['case']}" if "case" in witness else "/".join(origin)
    budget = result["total"]["budget"]
    # No option gives a budget in noise, but a saved case has its own.
    is_given = budget and budget["allows_conventions"] and not budget.get("noise")
    given = ["--ulps", f"{budget['ulps']:g}"] if budget and is_given else []
    return shlex.join(["lastbit", "replay", source, "--subject", result["subject"], *given])
