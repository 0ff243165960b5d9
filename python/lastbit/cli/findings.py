"""Faults and conventions in the terminal."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn, cast

import typer

from lastbit import _core
from lastbit._checks.findings import sort_of
from lastbit._names import unique
from lastbit.cli import outcome, tables
from lastbit.cli.terminal import STATUS, out, print_json
from lastbit_results import figures, formats, formatting
from lastbit_results.schema import AccuracyResult, Finding, Summary

Group = list[tuple[AccuracyResult, Finding]]
"""One sort of finding of one subject and op, in each dtype that has it."""
_TABLE = 4
"""The lines of a table with one row."""


def _groups(results: Sequence[AccuracyResult]) -> list[Group]:
    groups: dict[object, Group] = {}
    for result in results:
        for finding in result["findings"]:
            key = result["op"], result["subject"], sort_of(finding)
            groups.setdefault(key, []).append((result, finding))
    return list(groups.values())


def _shown(group: Group) -> tuple[AccuracyResult, Finding]:
    return min(
        group, key=lambda pair: (pair[1]["elements"], pair[0]["dtype"] != figures.HEADLINE_DTYPE)
    )


def _print_finding(group: Group, folder: Path | None) -> None:
    result, finding = _shown(group)
    kind = finding["kind"]
    has_budget = result["total"]["budget"] is not None
    fails = kind != "worst" and _core.is_failure(kind, has_budget)
    remark = "" if kind == "worst" else _core.remark_on(kind, has_budget)
    title = "the worst case" if kind == "worst" else formatting.words(kind)
    out.print(
        f"\n{result['op']} {result['dtype']} {result['subject']}: {title}{remark}",
        style="bold red" if fails else "bold",
        soft_wrap=True,
    )
    others = [other["dtype"] for other, _ in group if other is not result]
    lines = [
        finding["explanation"],
        f"  found in    {', '.join(finding['families'])}",
        *([f"  also in     {', '.join(others)}"] if others else []),
        *(
            []
            if finding["recurs"]
            else ["  note        it did not happen again, so it is not shrunk"]
        ),
        *(
            [f"  replay      {outcome.replay_command(folder / finding['case'], result['subject'])}"]
            if folder
            else []
        ),
        *(["", textwrap.indent(finding["snippet"], "    ")] if finding["snippet"] else []),
    ]
    out.print("\n".join(lines), soft_wrap=True)


def _print_convention(group: Group) -> None:
    result, finding = _shown(group)
    dtypes = ", ".join(each["dtype"] for each, _ in group)
    lines = (
        f"\n{result['op']} {result['subject']} ({dtypes}): {formatting.words(finding['kind'])}",
        f"  in lastbit  {_core.conventions()[finding['kind']]}",
        finding["explanation"].replace("\n  exact       ", "\n  lastbit's   "),
    )
    out.print("\n".join(lines), soft_wrap=True)


def print_unchecked(result: AccuracyResult) -> None:
    for reason in result["total"]["unchecked"]:
        line = f"{result['op']} {result['dtype']} {result['subject']} is undecided: {reason}."
        out.print(f"\n{formatting.printable(line)}", style="bold yellow", soft_wrap=True)


def print_findings(
    results: Sequence[AccuracyResult], folder: Path | None, with_worst: bool = True
) -> None:
    """One shrunk case for each sort of fault, then the conventions, then what is undecided."""
    groups = [group for group in _groups(results) if with_worst or group[0][1]["kind"] != "worst"]
    conventions = [group for group in groups if group[0][1]["kind"] in _core.conventions()]
    for group in groups:
        if group not in conventions:
            _print_finding(group, folder)
    if conventions:
        out.print("\nDifferences of convention, which do not fail:", style="bold")
    for group in conventions:
        _print_convention(group)
    for result in results:
        if count := result["total"]["faults"].get("undecided"):
            witness = _core.Witness(dict(result["total"]["witnesses"]["undecided"]))
            title = f"{result['op']} {result['dtype']} {result['subject']}: {count:,} undecided"
            out.print(f"\n{title}\n{witness.explain()}", soft_wrap=True)
        if result["total"]["verdict"] == "undecided":
            print_unchecked(result)
    for line in outcome.limit_lines(results):
        out.print(f"\n{line}", soft_wrap=True)
    known = unique(fault for result in results for fault in result["total"]["known"])
    if known:
        out.print(
            f"\nKnown failures, which the budget file lists: {formatting.words(', '.join(known))}."
        )


def _print_gravest(graded: _core.Summary, summary: Summary, room: int) -> int:
    """Of the faults that do not fit in so many lines, only the titles. Returns the lines left."""
    sections = re.split(r"\n(?=\S)", graded.explain())

    def gravity(section: str) -> tuple[bool, int]:
        faults = (f for f in summary["faults"] if section.startswith(formatting.words(f)))
        return outcome.gravity(next(faults, ""), summary)

    room -= len(sections)
    for rank, section in enumerate(sorted(filter(None, sections), key=gravity, reverse=True)):
        title, *details = section.splitlines()
        if is_shown := rank == 0 or len(details) <= room:
            room -= len(details)
        out.print(
            section if is_shown else re.sub("(, the (worst|first))?:$", "", title), soft_wrap=True
        )
    return room


def finish_with_summary(
    op: str, dtype: str, graded: _core.Summary, as_json: bool, subject: str = "output"
) -> NoReturn:
    """Ends a command that graded one call."""
    summary = cast(Summary, graded.record())
    if as_json:
        facts = {"passed": summary["verdict"] == "passed", "op": op, "dtype": dtype}
        print_json({"version": formats.RUN.version, **facts, **summary})
    else:
        outcome.print_headline(summary["verdict"], [(f"{op} {dtype} {subject}", summary)])
        room = outcome.SCREEN - 1 - len(summary["conventions"])
        room = _print_gravest(graded, summary, room - _TABLE) + _TABLE
        for name, count in summary["conventions"].items():
            ours = _core.conventions()[name]
            out.print(
                f"{count:,} outputs differ by convention: in lastbit, {ours}.", soft_wrap=True
            )
        tables.print_summaries([(op, dtype, subject, summary)], room)
    raise typer.Exit(STATUS[summary["verdict"]])
