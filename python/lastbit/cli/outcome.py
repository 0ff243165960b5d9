"""The one screen that a command ends with: its verdict, and its worst case."""

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from lastbit import _core
from lastbit._names import unique
from lastbit._subjects.names import anchored, is_built_in
from lastbit.cli import tables
from lastbit.cli.terminal import out
from lastbit_results import figures, formatting, verdicts
from lastbit_results.schema import AccuracyResult, Finding, Summary, Verdict

SCREEN = 24
"""Lines."""

# Any other fault comes after these.
_GRAVEST_FIRST = (
    "crash",
    "stray_write",
    "changed_input",
    "time_out",
    "changed_mode",
    "unwritten",
    "wrong_class",
    "over_budget",
    "over_noise",
    "exception",
    "wrong_shape",
    "wrong_dtype",
)
_MAY_BE_NO_BUG = {"exception", "wrong_shape", "time_out"}
_MOST_LISTED = 3


def gravity(fault: str, total: Summary) -> tuple[bool, int]:
    """The larger, the graver."""
    rank = _GRAVEST_FIRST.index(fault) if fault in _GRAVEST_FIRST else len(_GRAVEST_FIRST)
    return fails(fault, total), -rank


def fails(fault: str, total: Summary) -> bool:
    return fault in total["faults"] and _core.is_failure(fault, total["budget"] is not None)


def replay_command(case: Path, subject: str) -> str:
    named = [] if is_built_in(subject) else ["--subject", anchored(subject)]
    return shlex.join(["lastbit", "replay", str(case), *named])


def title_of(result: AccuracyResult) -> str:
    return f"{result['op']} {result['dtype']} {result['subject']}"


def _some(names: Iterable[str]) -> str:
    listed = unique(names)
    more = f" and {len(listed) - _MOST_LISTED} more" if len(listed) > _MOST_LISTED + 1 else ""
    return ", ".join(listed[:_MOST_LISTED] if more else listed) + more


def _extent(total: Summary) -> str:
    failing = [fault for fault in total["faults"] if fails(fault, total)]
    failing.sort(key=lambda fault: gravity(fault, total), reverse=True)
    return _some(f"{total['faults'][fault]:,} {formatting.words(fault)}" for fault in failing)


def print_headline(word: Verdict, checks: Sequence[tuple[str, Summary]], reason: str = "") -> None:
    """Each check is a title and its summary. `reason` is for a verdict that they do not explain."""
    counts = Counter(total["verdict"] for _, total in checks)
    outputs = sum(total["outputs"] for _, total in checks)
    calls = sum(total["calls"] for _, total in checks)
    work = f"{outputs:,} output{'s' * (outputs != 1)} of {calls:,} call{'s' * (calls != 1)}"
    if len(checks) == 1:
        ((title, total),) = checks
        faults = f"{_extent(total)}, in " if total["verdict"] == "failed" else ""
        text = f"{title}: {faults}{work}"
    else:
        shares = [f"{counts[v]} {v}" for v in verdicts.GRAVEST_FIRST if counts[v]]
        text = f"of {len(checks)} checks, {', '.join(shares)}; {work}"
    line = formatting.printable(f"{word.upper()}: {f'{reason}; ' if reason else ''}{text}.")
    out.print(line, style=tables.STYLES[word], soft_wrap=True)


def _worst(results: Sequence[AccuracyResult]) -> tuple[AccuracyResult, Finding] | None:
    def order(pair: tuple[AccuracyResult, Finding]) -> tuple[object, ...]:
        result, finding = pair
        size = finding["witness"]["budget_share"] or finding["witness"].get("over_noise", 0)
        is_usual = result["dtype"] == figures.HEADLINE_DTYPE
        grave = gravity(finding["kind"], result["total"])
        return *grave, finding["recurs"], size, is_usual, -finding["elements"]

    pairs = [(r, f) for r in results for f in r["findings"] if fails(f["kind"], r["total"])]
    return max(pairs, key=order, default=None)


def _worst_lines(results: Sequence[AccuracyResult], folder: Path | None) -> list[str]:
    if not (worst := _worst(results)):
        return []
    result, finding = worst
    where = f", of {title_of(result)}" if len(results) > 1 else ""
    # The inputs in hex, and in full, are left to the report.
    explanation = finding["explanation"].partition("\n  all of ")[0]
    lines = [
        f"The worst case{where}: {formatting.words(finding['kind'])}",
        *(line for line in explanation.splitlines() if not line.startswith(" " * 14)),
        f"  found in    {_some(finding['families'])}",
    ]
    if not finding["recurs"]:
        lines.append("  note        it did not happen again, so it is not shrunk")
    if folder:
        lines.append(f"  replay      {replay_command(folder / finding['case'], result['subject'])}")
    is_unlimited = not is_built_in(result["subject"]) and "limits" not in result
    if is_unlimited and finding["kind"] in _MAY_BE_NO_BUG:
        lines.append(
            "  hint        if it is not meant for such inputs, give its limits: see --help"
        )
    return lines


def _undecided_lines(results: Sequence[AccuracyResult]) -> list[str]:
    titles: dict[str, list[str]] = {}
    for result in (each for each in results if each["total"]["verdict"] == "undecided"):
        witness = result["total"]["witnesses"].get("undecided")
        why = [witness["message"]] if witness and witness["message"] else []
        reason = "; ".join([*why, *result["total"]["unchecked"]])
        titles.setdefault(reason, []).append(title_of(result))
    lines = [
        f"{own[0]} is undecided{f', as are {len(own) - 1} more' * (len(own) > 1)}: {reason}."
        for reason, own in titles.items()
    ]
    return lines[:_MOST_LISTED]


def limit_lines(results: Sequence[AccuracyResult]) -> list[str]:
    limited = {result["subject"]: result["limits"] for result in results if "limits" in result}
    return [f"{subject} was given only: {limits}." for subject, limits in limited.items()]


def _notes(results: Sequence[AccuracyResult]) -> list[str]:
    totals, lines = [result["total"] for result in results], limit_lines(results)
    remarks = [
        fault + remark
        for total in totals
        for fault in total["faults"]
        if (remark := _core.remark_on(fault, total["budget"] is not None))
    ]
    for label, names in (
        ("Not failing", remarks),
        ("Differences of convention", [name for total in totals for name in total["conventions"]]),
        ("Known failures, which the budget file lists", [k for t in totals for k in t["known"]]),
    ):
        if names:
            lines.append(f"{label}: {formatting.words(', '.join(unique(names)))}.")
    return lines


def print_outcome(
    results: Sequence[AccuracyResult],
    folder: Path | None,
    word: Verdict | None = None,
    reason: str = "",
) -> int:
    """The verdict, the worst case, and why anything is undecided. Returns the lines printed.

    `folder` has the saved cases. `word` and `reason` are for a verdict that more than these results
    goes into.
    """
    checks = [(title_of(result), result["total"]) for result in results]
    print_headline(word or verdicts.overall(results), checks, reason)
    lines = [*_worst_lines(results, folder), *_undecided_lines(results), *_notes(results)]
    for line in lines:
        out.print(
            line if line.startswith("  replay") else formatting.printable(line), soft_wrap=True
        )
    return 1 + len(lines)
