"""Figures as text, alike in the terminal and the report."""

import math

from lastbit_reports.results import Figures, Summary, Witness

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


def ulps(value: float) -> str:
    """Rounded up below 10, so that an error never reads as within a budget that it exceeds."""
    if value >= _SATURATED:
        return "\N{GREATER-THAN OR EQUAL TO}1e290"
    return f"{math.ceil(round(value * 1000, 9)) / 1000:.3f}" if value < 10 else number(value)


def percent(share: float | None) -> str:
    return MISSING if share is None else f"{share:.0%}"


def times(ratio: float | None) -> str:
    return MISSING if ratio is None else f"{number(ratio, 2)}\N{MULTIPLICATION SIGN}"


def budget_share(share: float) -> str:
    return f"{math.ceil(share * 1000) / 10:.1f}%" if share < 10 else times(share)


def budget_used(summary: Summary) -> str:
    return budget_share(summary["max_budget_share"]) if summary["budget"] else MISSING


def correctly_rounded(figures: Figures) -> str:
    """Rounded down, so that 100% means every one."""
    if figures["measured"] == 0:
        return MISSING
    return f"{figures['correctly_rounded'] * 10_000 // figures['measured'] / 100:.2f}%"


def words(name: str) -> str:
    return name.replace("_", " ")


def faults(figures: Figures) -> str:
    return ", ".join(f"{count:,} {words(fault)}" for fault, count in figures["faults"].items())


def row(witness: Witness, name: str) -> str:
    """The listed values of one input, and which part of their row they are."""
    values = witness["inputs"][name]
    start, length = witness["row_start"], witness["row_length"]
    listed = f"[{', '.join(values)}]"
    if len(values) == length:
        return listed
    return f"{listed} (elements {start:,} to {start + len(values) - 1:,} of {length:,})"


def place(witness: Witness) -> str:
    index = f"output{witness['index']}" if witness["index"] else "output"
    return f"{index}, {witness['part']}" if witness["part"] else index
