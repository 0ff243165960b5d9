"""The subcommand `gate`."""

import math
import secrets
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lastbit._gate import (
    accuracy,
    calibration,
    comparing,
    load,
    outcome,
    python_calibration,
    revisions,
    rounds,
    sides,
    subjects,
    summaries,
)
from lastbit._grading.budgets import Policy
from lastbit._names import dtype_name, op_names
from lastbit._system import environment
from lastbit._timing.programs import Program
from lastbit.cli import options, tables
from lastbit.cli.terminal import STATUS, out, print_json, progress_bar
from lastbit_results.formatting import printable

_MOST_ROWS = 8
"""A longer table leaves out the rows that are the same."""


def _percent(value: float | None) -> float | None:
    if value is not None and not (math.isfinite(value) and 0 < value <= 1e6):
        raise typer.BadParameter(f"{value} is not a percentage above 0 and up to 1e6")
    return value


def _calibrate(
    is_python: bool,
    trials: int,
    slowdown: float,
    with_load: bool,
    settings: rounds.Settings,
    json: bool,
) -> None:
    with (
        python_calibration.benchmarks()
        if is_python
        else nullcontext(calibration.Compiled()) as benchmarks,
        load.bursty() if with_load else nullcontext(),
        progress_bar("Calibrating") as progress,
    ):
        paired, sequential = calibration.measure(benchmarks, trials, slowdown, settings, progress)
    if json:
        setting = {"trials": trials, "threshold": settings.threshold, "slowdown": slowdown}
        rates = {"gate": asdict(paired), "mann_whitney": asdict(sequential)}
        machine = {"python": is_python, "load": with_load, "environment": environment.describe()}
        print_json({"version": outcome.VERSION, **setting, **rates, **machine})
        return
    labels = {
        "false_alarms": "no change: false alarm",
        "inconclusive_unchanged": "no change: inconclusive",
        "caught": f"one benchmark {slowdown:g}% slower: caught",
        "inconclusive_planted": f"one benchmark {slowdown:g}% slower: inconclusive",
        "missed": f"one benchmark {slowdown:g}% slower: passed",
    }
    rows = [
        [label, *(str(getattr(rates, key)) for rates in (paired, sequential))]
        for key, label in labels.items()
    ]
    rows.append(["seconds for each", *(f"{r.mean_seconds:.1f}" for r in (paired, sequential))])
    methods = ("the gate", "in turn, with Mann-Whitney")
    tables.print_listing(f"of {trials} comparisons", rows, *methods, numeric=methods)


def _clear_summaries(markdown: Path | None, junit: Path | None) -> None:
    for path, option in ((markdown, "--markdown"), (junit, "--junit")):
        if path:
            summaries.clear(path, option)
    if markdown and junit and markdown.is_file() and markdown.samefile(junit):
        raise ValueError(f"--markdown and --junit are both {junit}; give each a file of its own")


def _print(found: outcome.Outcome) -> None:
    verdict = tables.verdict(found.verdict)
    verdict.plain = verdict.plain.upper()
    out.print(verdict, printable(f": {found.sentence}."), sep="", soft_wrap=True)
    for line in (f"BASE is {found.base}, and HEAD is {found.head}. {found.tally}", *found.notes):
        out.print(printable(line), soft_wrap=True)
    for table in found.tables:
        name, *figures = table.headers
        notable = [row for row in table.rows if row.verdict != "same" or row.remark]
        shown = table.rows if len(table.rows) <= _MOST_ROWS else notable
        if shown:
            rows = [(printable(row.name), row.verdict, *row.figures) for row in shown]
            tables.print_listing(name, rows, "verdict", *figures, numeric=figures)
        names: dict[str, list[str]] = {}
        for row in (row for row in shown if row.remark):
            names.setdefault(row.remark, []).append(row.name)
        for remark, (first, *others) in names.items():
            more = f" and {len(others)} more" * bool(others)
            out.print(printable(f"{first}{more}: {remark}"), soft_wrap=True)
    out.print(found.method, soft_wrap=True)


def _caveats(commits: Sequence[str], head: str) -> list[str]:
    """On what a reader may take to have been compared."""
    if not commits:
        return []
    found = ["BASE and HEAD have the same files."] * revisions.have_same_files(commits)
    is_checked_out = revisions.commit_of("HEAD") == commits[1]
    if is_checked_out and revisions.has_uncommitted_changes():
        found.append(f"Your uncommitted changes are no part of {head}, and were not tested.")
    return found


def gate(
    base: Annotated[str | None, typer.Argument(metavar="BASE", show_default=False)] = None,
    head: Annotated[str | None, typer.Argument(metavar="HEAD", show_default=False)] = None,
    threshold: Annotated[
        float, typer.Option(metavar="PERCENT", callback=_percent, help="The slowdown that fails.")
    ] = rounds.Settings.threshold,
    pattern: Annotated[
        str | None, typer.Option("--filter", metavar="REGEX", help="As --benchmark_filter.")
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            callback=options.positive, help="For the short rounds. [default: 1.5 a benchmark]"
        ),
    ] = None,
    min_time: Annotated[
        float, typer.Option(callback=options.positive, help="Seconds for one repetition.")
    ] = rounds.Settings.min_time,
    stretch: Annotated[
        float, typer.Option(callback=options.positive, help="Seconds for one long stretch.")
    ] = rounds.Settings.stretch,
    cpu_time: Annotated[
        bool, typer.Option("--cpu-time", help="Compare CPU time, not wall time.")
    ] = False,
    timeout: Annotated[
        float, typer.Option(callback=options.positive, help="Seconds for one run of a program.")
    ] = 120,
    build: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="Builds a revision. [default: any CMakeLists.txt]"),
    ] = None,
    program: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="In a revision. May be repeated. [default: all built]"),
    ] = None,
    subject: Annotated[
        list[str] | None,
        typer.Option(help="A file.py[:function] or library.so:symbol. May be repeated."),
    ] = None,
    op: Annotated[
        list[str] | None,
        typer.Option(help="What it computes. May be repeated. [default: as it is declared]"),
    ] = None,
    dtype: options.AllByDefault = None,
    ulp_tolerance: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT",
            callback=_percent,
            help="How far a named op's errors may grow. [default: 1; for Python alone, by noise]",
        ),
    ] = None,
    accuracy_only: Annotated[
        bool, typer.Option("--accuracy-only", help="Time nothing, as on a noisy runner.")
    ] = False,
    accept_changes: Annotated[
        bool,
        typer.Option("--accept-changes", help="Let HEAD remove kernels and change declarations."),
    ] = False,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a summary.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Measure the gate's own error rates instead.")
    ] = False,
    python: Annotated[
        bool, typer.Option("--python", help="Calibrate on Python kernels, not on C++.")
    ] = False,
    trials: Annotated[int, typer.Option(min=1, help="For --calibrate.")] = 20,
    slowdown: Annotated[
        float, typer.Option(metavar="PERCENT", callback=_percent, help="What --calibrate plants.")
    ] = 5,
    with_load: Annotated[
        bool, typer.Option("--load", help="Calibrate beside a bursty load on every core.")
    ] = False,
    seed: options.FreshSeed = None,
    json: options.Json = False,
) -> None:
    """Fail if HEAD is slower or less accurate than BASE.

    They are two git revisions, or two Google Benchmark programs. Python kernels need no build:
    lastbit gate main HEAD --subject kernels.py
    """
    seed = secrets.randbits(64) if seed is None else seed
    clock = "cpu_time" if cpu_time else "real_time"
    settings = rounds.Settings(threshold, seconds, min_time, clock, seed, stretch)
    names = [name for name in (base, head) if name is not None]
    if len(names) != (0 if calibrate else 2):
        raise ValueError("give either BASE and HEAD, or --calibrate")
    if calibrate:
        return _calibrate(python, trials, slowdown, with_load, settings, json)
    if python:
        raise ValueError("--python is for --calibrate; name Python kernels with --subject")

    commits = sides.commits_of(names) or []
    if not commits and (build or program or subject or op or dtype or accuracy_only):
        raise ValueError(
            "--build, --program, --subject, --op, --dtype and --accuracy-only are for revisions"
        )
    ops = [op_names([each])[0] for each in op or ()]
    request = comparing.Request(
        subjects.parse(subject or (), ops),
        accuracy.Settings(ops, list(map(dtype_name, dtype or ())), Policy(), ulp_tolerance, seed),
        settings,
        timeout,
        accuracy_only,
        accept_changes,
    )
    _clear_summaries(markdown, junit)

    chosen = {"build": build, "programs": program, "pattern": pattern}
    given = {key: value for key, value in chosen.items() if value is not None}
    programs = [sides.Side(name, {"": Program(Path(name))}, pattern or ".") for name in names]
    with (
        sides.built(names, commits, given, request.subjects) if commits else nullcontext(programs)
    ) as pair:
        found = comparing.compare(pair, request, progress_bar)
    found.notes.extend(_caveats(commits, names[1]))

    print_json(found.as_json()) if json else _print(found)
    for file, write in ((markdown, summaries.markdown), (junit, summaries.junit)):
        if file:
            file.write_text(write(found), "utf-8")
    raise typer.Exit(STATUS[found.verdict])
