"""A gate's outcome as Markdown for a pull request, and as JUnit XML."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from lastbit._gate.outcome import Outcome, Row, Table
from lastbit_results import files
from lastbit_results.formatting import printable

_TITLES = {"passed": "✓ passed", "failed": "✗ failed", "undecided": "? could not decide"}
# A JUnit reader counts a skip as harmless, so what is undecided is an error.
_ELEMENTS = {"failed": "failure", "undecided": "error", None: "skipped"}
_NAME = "lastbit gate"
_OPENINGS = (f"## {_NAME}:".encode(), f'<testsuites name="{_NAME}"'.encode())


def _is_replaceable(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, holds nothing that could be lost."""
    if not path.is_file():
        return True
    with path.open("rb") as file:
        start = file.read(max(map(len, _OPENINGS)))
    return not start or start.startswith(_OPENINGS)


def clear(path: Path, option: str) -> None:
    """Empties an earlier summary, so that a gate which ends early leaves no verdict behind."""
    with files.writing_to(path, option):
        if not _is_replaceable(path):
            raise ValueError(
                f"{path} exists and is not a gate's summary; remove it, or name another file with "
                f"{option}"
            )
        path.write_bytes(b"")


def _code(text: str) -> str:
    """A code span is the one place where Markdown makes no link, mention or markup of text."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {printable(text)} {fence}" if text else ""


def _line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _table(table: Table, rows: Sequence[Row]) -> Iterator[str]:
    name, *figures = table.headers
    notes = ["note"] if any(row.remark for row in rows) else []
    yield _line([name, "verdict", *figures, *notes])
    yield _line(["---", "---", *["--:"] * len(figures), *["---"] * len(notes)])
    for row in rows:
        verdict = f"**{row.verdict}**" if row.effect in ("failed", "undecided") else row.verdict
        yield _line([_code(row.name), verdict, *row.figures, *[_code(row.remark)] * len(notes)])
    yield ""


def markdown(outcome: Outcome) -> str:
    lines = [f"## {_NAME}: {_TITLES[outcome.verdict]}", ""]
    lines += [f"BASE is {_code(outcome.base)}, and HEAD is {_code(outcome.head)}.", ""]
    lines += [outcome.tally, ""]
    lines += [line for note in outcome.notes for line in (_code(note), "")]
    for table in outcome.tables:
        same = [row for row in table.rows if row.verdict == "same"]
        lines += [f"### {table.title}", ""]
        if len(same) < len(table.rows):
            lines += _table(table, table.rows[: len(table.rows) - len(same)])
        if same:
            lines += [f"<details><summary>{len(same)} the same</summary>", ""]
            lines += [*_table(table, same), "</details>", ""]
    return "\n".join([*lines, outcome.method, ""])


def _add_suite(root: ElementTree.Element, table: Table) -> None:
    name = f"lastbit.gate.{table.title.lower()}"
    suite = ElementTree.SubElement(root, "testsuite", name=name)
    for row in table.rows:
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=printable(row.name))
        figures = (f"{a} {b}" for a, b in zip(table.headers[1:], row.figures, strict=True))
        message = printable(f"{row.verdict}: {row.remark or ', '.join(figures)}")
        if row.effect == "passed":
            ElementTree.SubElement(case, "system-out").text = message
        else:
            element = "error" if row.verdict == "errored" else _ELEMENTS[row.effect]
            ElementTree.SubElement(case, element, message=message)


def junit(outcome: Outcome) -> str:
    root = ElementTree.Element("testsuites", name=_NAME)
    for table in outcome.tables:
        _add_suite(root, table)
    if outcome.has_no_pair or not any(row.effect for each in outcome.tables for row in each.rows):
        row = Row("any benchmark in both", "inconclusive", "undecided", (), "there is none")
        _add_suite(root, Table("Coverage", ("check",), [row]))
    if outcome.notes:
        rows = [Row(note, "not compared", None, (), note) for note in outcome.notes]
        _add_suite(root, Table("Notes", ("note",), rows))
    counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, *root):
        for attribute, tag in counted.items():
            element.set(attribute, str(len(list(element.iter(tag)))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"
