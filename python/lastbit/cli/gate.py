"""The subcommand `gate`."""

import math
import secrets
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lastbit._gate import accuracy, calibration, load, outcome, rounds, sides, stretches, summaries
from lastbit._grading.budgets import Policy
from lastbit._names import KERNELS, dtype_name, op_names
from lastbit._system import environment, workers
from lastbit._timing.programs import Program
from lastbit.cli import options, tables
from lastbit.cli.terminal import STATUS, out, print_json, progress_bar
from lastbit_results.formatting import printable


def _percent(value: float) -> float:
    if not (math.isfinite(value) and 0 < value <= 1e6):
        raise typer.BadParameter(f"{value} is not a percentage above 0 and up to 1e6")
    return value


def _calibrate(
    trials: int, slowdown: float, with_load: bool, settings: rounds.Settings, json: bool
) -> None:
    with load.bursty() if with_load else nullcontext(), progress_bar("Calibrating") as progress:
        paired, sequential = calibration.measure(trials, slowdown, settings, progress)
    if json:
        setting = {"trials": trials, "threshold": settings.threshold, "slowdown": slowdown}
        rates = {"gate": asdict(paired), "mann_whitney": asdict(sequential)}
        machine = {"load": with_load, "environment": environment.describe()}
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


def _compare(
    pair: Sequence[sides.Side],
    settings: rounds.Settings,
    timeout: float,
    grading: accuracy.Settings,
) -> outcome.Outcome:
    base, head = pair
    short, long = zip(*(side.timers(settings, timeout) for side in pair), strict=True)
    if not any(short):
        raise ValueError(f"no benchmark of either side matches {head.pattern!r}")
    graded = []
    if head.subject:
        if head.is_lastbit:
            ops = grading.ops or KERNELS
            grading = accuracy.Settings(
                ops, grading.dtypes, Policy("contract"), grading.tolerance, grading.seed
            )
        with workers.local(None, progress_bar) as pool:
            graded = accuracy.compare(base.subject, head.subject, grading, pool)
    with progress_bar("Timing") as progress:
        timed = rounds.compare(short[0], short[1], settings, progress)
    with progress_bar("Stretches") as progress:
        stretches.compare(timed, long[0], long[1], settings, progress)
    return outcome.Outcome(base.title, head.title, settings.threshold, grading.seed, timed, graded)


def _clear_summaries(markdown: Path | None, junit: Path | None) -> None:
    for path, option in ((markdown, "--markdown"), (junit, "--junit")):
        if path:
            summaries.clear(path, option)
    if markdown and junit and markdown.is_file() and markdown.samefile(junit):
        raise ValueError(f"--markdown and --junit are both {junit}; give each a file of its own")


def _print(found: outcome.Outcome) -> None:
    for table in found.tables:
        name, *figures = table.headers
        rows = [(printable(row.name), row.verdict, *row.figures) for row in table.rows]
        tables.print_listing(name, rows, "verdict", *figures, numeric=figures)
        for row in (row for row in table.rows if row.remark):
            out.print(printable(f"{row.name}: {row.remark}"), soft_wrap=True)
    out.print(f"\n{found.method}\n{found.tally}", soft_wrap=True)
    out.print("Verdict:", tables.verdict(found.verdict))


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
        typer.Option(metavar="COMMAND", help="Builds a revision. [default: CMake, in build/]"),
    ] = None,
    program: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="In a revision. May be repeated. [default: all built]"),
    ] = None,
    subject: Annotated[
        str | None,
        typer.Option(help="A file.py:function or library.so:symbol in a revision, to grade."),
    ] = None,
    op: Annotated[list[str] | None, typer.Option(help="To grade. May be repeated.")] = None,
    dtype: options.AllByDefault = None,
    ulp_tolerance: Annotated[
        float, typer.Option(metavar="PERCENT", callback=_percent, help="How far errors may grow.")
    ] = 1,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a summary.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Measure the gate's own error rates instead.")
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

    They are two git revisions, or two Google Benchmark programs.
    """
    seed = secrets.randbits(64) if seed is None else seed
    clock = "cpu_time" if cpu_time else "real_time"
    settings = rounds.Settings(threshold, seconds, min_time, clock, seed, stretch)
    names = [name for name in (base, head) if name is not None]
    if len(names) != (0 if calibrate else 2):
        raise ValueError("give either BASE and HEAD, or --calibrate")
    if calibrate:
        return _calibrate(trials, slowdown, with_load, settings, json)

    commits = sides.commits_of(names)
    if not commits and (build or program or subject or op or dtype):
        raise ValueError("--build, --program, --subject, --op and --dtype are for revisions")
    if subject and not op:
        raise ValueError("--subject needs --op, to say what it computes")
    ops, dtypes = op_names(op) if op else [], list(map(dtype_name, dtype or ()))
    _clear_summaries(markdown, junit)

    chosen = {"build": build, "programs": program, "pattern": pattern, "subject": subject}
    given = {key: value for key, value in chosen.items() if value is not None}
    programs = [sides.Side(name, {"": Program(Path(name))}, pattern or ".") for name in names]
    with sides.built(names, commits, given) if commits else nullcontext(programs) as pair:
        if (op or dtype) and not pair[1].subject:
            raise ValueError("--op and --dtype need a --subject to grade")
        grading = accuracy.Settings(ops, dtypes, Policy(), ulp_tolerance, seed)
        found = _compare(pair, settings, timeout, grading)

    print_json(found.as_json()) if json else _print(found)
    for file, write in ((markdown, summaries.markdown), (junit, summaries.junit)):
        if file:
            file.write_text(write(found), "utf-8")
    raise typer.Exit(STATUS[found.verdict])
