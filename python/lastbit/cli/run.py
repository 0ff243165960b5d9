"""The subcommands about lastbit's own kernels: run, bench and report."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from lastbit._subjects.names import LIBRARIES, is_own
from lastbit._suite import Profile, benchmarks, environment, survey, workers
from lastbit.cli import findings, outputs, tables
from lastbit.cli.options import AllByDefault, Jobs, Json, ProfileOption, Seed
from lastbit.cli.terminal import print_json, progress_bar
from lastbit_reports import results, store


def _time(chosen: list[benchmarks.Benchmark], profile: Profile) -> list[results.Timing]:
    with progress_bar("Timing") as progress:
        return benchmarks.measure(chosen, profile, progress)


def run(
    profile: ProfileOption = Profile.QUICK,
    out: Annotated[
        Path | None, typer.Option(help="A new or empty folder. [default: lastbit-runs/<time>]")
    ] = None,
    subject: Annotated[
        list[str] | None,
        typer.Option(
            help="To grade beside lastbit. May be repeated. [default: installed libraries]"
        ),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    json: Json = False,
) -> None:
    """Grade and time every kernel, and write a report.

    Naive variants and other libraries are graded too, but do not affect the exit status.
    """
    started = datetime.now(UTC)
    folder = out or Path("lastbit-runs", f"{started:%Y-%m-%d-%H%M%S}")
    store.prepare(folder)
    others = [name for name in subject or LIBRARIES if not is_own(name)]
    with workers.local(jobs, progress_bar) as pool:
        graded, saved = survey.run(others, not subject, profile, seed, pool)
    case_folder = outputs.save_cases(saved, folder / "cases")
    timings = _time(benchmarks.plan(profile), profile)
    found, page = outputs.save_run(folder, started, profile, seed, graded, timings)

    status, outcome = outputs.outcome(found.held)
    if json:
        paths = {"run": str(folder.resolve()), "report": str(page)}
        print_json({**outcome, "cuda": found.info["cuda"], **paths})
    else:
        tables.print_run(found)
        findings.print_findings(found.held, case_folder)
        print(f"\nReport: {page}")
    raise typer.Exit(status)


def bench(
    ops: Annotated[list[str] | None, typer.Argument(metavar="[OP...]")] = None,
    subject: AllByDefault = None,
    dtype: AllByDefault = None,
    profile: ProfileOption = Profile.QUICK,
    json: Json = False,
) -> None:
    """Time kernels beside their naive variants and a plain copy."""
    timings = _time(benchmarks.plan(profile, ops or (), dtype or (), subject or ()), profile)
    if json:
        machine = environment.describe()
        print_json({"version": store.VERSION, "environment": machine, "timings": timings})
    else:
        tables.print_timings(timings)


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    out: Annotated[Path | None, typer.Option(help="[default: DIR/report]")] = None,
    json: Json = False,
) -> None:
    """Write the HTML report of a run, or of the latest in a folder of runs."""
    source = store.latest(folder)
    page = outputs.write_report(store.load(source), out or folder / "report")
    if json:
        print_json({"run": str(source.resolve()), "report": str(page)})
    else:
        print(f"Run: {source.resolve()}\nReport: {page}")
