"""Declared kernels in the terminal."""

from collections import Counter
from collections.abc import Sequence

from lastbit.cli import tables
from lastbit.cli.terminal import out
from lastbit_results import figures, formatting, verdicts
from lastbit_results.schema import KernelResult, Timing

_MOST_ROWS = 12


def _remark(result: KernelResult) -> str:
    if result["verdict"] == "failed":
        families = dict.fromkeys(r["family"] for r in result["inputs"] if r["state"] == "failed")
        where = f" in {formatting.words(', '.join(families))}" if 0 < len(families) < 4 else ""
        return formatting.words(result["fault"] or "") + where
    return result["sentence"][:70] if result["verdict"] == "undecided" else ""


def _print_table(results: Sequence[KernelResult], timings: Sequence[Timing]) -> None:
    numeric = ("inputs", "over noise", *["speed-up"] * bool(timings))
    rows = [
        (
            formatting.printable(each["subject"]),
            each["dtype"],
            each["verdict"],
            f"{len(each['inputs']):,}",
            formatting.MISSING if each["worst"] is None else formatting.ratio(each["worst"]),
            *[formatting.times(figures.kernel_speedup(each, timings))] * bool(timings),
            _remark(each),
        )
        for each in results[:_MOST_ROWS]
    ]
    tables.print_listing("kernel", rows, "dtype", "verdict", *numeric, "", numeric=numeric)
    if rest := Counter(each["verdict"] for each in results[_MOST_ROWS:]):
        out.print(f"And {', '.join(f'{count} {word}' for word, count in rest.items())}.")


def print_kernels(results: Sequence[KernelResult], timings: Sequence[Timing] = ()) -> None:
    """The gravest in full, and then a line for each."""
    ordered = verdicts.gravest_first(results)
    first = ordered[0]
    is_brief = len(ordered) > 1 and first["verdict"] == "passed"
    if is_brief:
        headline = f"PASSED: all {len(ordered)} checks are within their expected noise."
        facts = "".join(
            f"\n  {label}: {fact}" for label, fact in first["facts"] if label == "ran in"
        )
    else:
        headline, line_break, facts = formatting.explanation(first).partition("\n")
        facts = line_break + facts
    out.print(headline, style=tables.STYLES[first["verdict"]], soft_wrap=True, end="")
    out.print(facts, soft_wrap=True)
    if len(ordered) > 1 or timings:
        _print_table(ordered, timings)
