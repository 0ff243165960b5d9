"""The subcommands and their arguments."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from lastbit import __version__, _core
from lastbit._names import SIGNATURES, dtypes_of, lacking_subjects
from lastbit._suite import Profile, accuracy, benchmarks, cuda_status, environment
from lastbit.cli import tables
from lastbit.cli.terminal import Status, print_json, progress_bar
from lastbit_reports import figures, results, store

app = typer.Typer(
    help="Grades tensor kernels against MPFR in ULP, times them, and writes HTML reports.",
    epilog="Exit status: 0 passed, 1 failed, 2 bad usage or input, 3 could not decide.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
ProfileOption = Annotated[Profile, typer.Option(help="How much to do.")]
Seed = Annotated[int, typer.Option(min=0, max=2**64 - 1, help="Selects the random inputs.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, max=1024, help="Processes that grade. [default: one per core]")
]
Dtypes = Annotated[list[str] | None, typer.Option(help="May be repeated. [default: all]")]

_STATUS = {"passed": Status.PASSED, "failed": Status.FAILED, "undecided": Status.UNDECIDED}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"lastbit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Takes the options that come before a subcommand."""


def _check(request: accuracy.Request, jobs: int | None) -> results.Accuracy:
    shards = accuracy.plan(request)
    with progress_bar("Grading") as progress:
        return accuracy.check(shards, jobs or _core.get_num_threads(), progress)


def _time(chosen: list[benchmarks.Benchmark], profile: Profile) -> list[results.Timing]:
    with progress_bar("Timing") as progress:
        return benchmarks.measure(chosen, profile, progress)


def _report(run: results.Run, folder: Path) -> Path:
    # Only here, since matplotlib takes a second to load.
    from lastbit_reports import site

    with progress_bar("Reporting") as progress:
        return site.build(run, folder, progress).resolve()


def _outcome(found: list[results.AccuracyResult]) -> tuple[Status, dict[str, object]]:
    verdict = figures.overall(found)
    max_ulp = max(result["total"]["max_ulp"] for result in found)
    return _STATUS[verdict], {"passed": verdict == "passed", "verdict": verdict, "max_ulp": max_ulp}


@app.command()
def run(
    profile: ProfileOption = Profile.QUICK,
    out: Annotated[
        Path | None, typer.Option(help="A new or empty folder. [default: lastbit-runs/<time>]")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    json: Json = False,
) -> None:
    """Grade and time every kernel, and write a report.

    The naive variants are expected to fail, and do not affect the exit status.
    """
    started = datetime.now(UTC)
    folder = out or Path("lastbit-runs", f"{started:%Y-%m-%d-%H%M%S}")
    store.prepare(folder)
    graded = _check(accuracy.Request(profile=profile, seed=seed), jobs)
    found = results.Run(
        info={
            "profile": profile.value,
            "seed": str(seed),
            "started": started.isoformat(timespec="seconds"),
            "environment": environment.describe(),
            "cuda": cuda_status.describe(graded["results"], started.date()),
        },
        accuracy=graded,
        timings=_time(benchmarks.plan(profile), profile),
    )
    store.save(found, folder)
    page = _report(found, folder / "report")

    status, outcome = _outcome(found.held)
    if json:
        paths = {"run": str(folder.resolve()), "report": str(page)}
        print_json({**outcome, "cuda": found.info["cuda"], **paths})
    else:
        tables.print_run(found)
        tables.print_faults(found.held)
        print(f"\nReport: {page}")
    raise typer.Exit(status)


@app.command("list")
def list_names(json: Json = False) -> None:
    """Show the ops, dtypes, subjects and input families."""
    ops = {op: accuracy.describe(op) for op in SIGNATURES}
    arguments = {op: [*each.inputs, *each.options] for op, each in SIGNATURES.items()}
    lacking = lacking_subjects()
    if json:
        listed = {
            op: {**ops[op], "arguments": arguments[op], "dtypes": dtypes_of(op)} for op in ops
        }
        return print_json({"ops": listed, "dtypes": _core.dtypes(), "unavailable": lacking})

    rows = [(f"{op}({', '.join(arguments[op])})", ", ".join(dtypes_of(op))) for op in ops]
    tables.print_listing("op", rows, "dtypes")
    for title, key in (("subject", "subjects"), ("family", "families")):
        users: dict[tuple[str, str], list[str]] = {}
        for op, info in ops.items():
            for entry in (info["subjects"] if key == "subjects" else info["families"]).items():
                users.setdefault(entry, []).append(op)
        entries = [
            (*entry, "all" if len(its_ops) == len(ops) else ", ".join(its_ops))
            for entry, its_ops in sorted(users.items())
        ]
        tables.print_listing(title, entries, "what it is", "ops")
    if lacking:
        tables.print_listing("subject that cannot run here", list(lacking.items()), "why")
    return None


@app.command()
def check(
    ops: Annotated[list[str], typer.Argument(metavar="OP...")],
    subject: Annotated[
        list[str] | None, typer.Option(help="May be repeated. [default: lastbit]")
    ] = None,
    dtype: Dtypes = None,
    family: Annotated[
        list[str] | None, typer.Option(help="May be repeated. [default: all]")
    ] = None,
    ulps: Annotated[
        float | None, typer.Option(help="The budget in ULP. [default: the contract]")
    ] = None,
    profile: ProfileOption = Profile.QUICK,
    seed: Seed = 0,
    jobs: Jobs = None,
    json: Json = False,
) -> None:
    """Grade kernels against the exact results."""
    subjects = subject or ["lastbit"]
    request = accuracy.Request(ops, dtype or (), subjects, family or (), profile, seed, ulps)
    found = _check(request, jobs)["results"]
    status, outcome = _outcome(found)
    if json:
        print_json({"version": store.VERSION, **outcome, "seed": str(seed), "results": found})
    else:
        tables.print_faults(found)
        tables.print_accuracy(found)
    raise typer.Exit(status)


@app.command()
def bench(
    ops: Annotated[list[str] | None, typer.Argument(metavar="[OP...]")] = None,
    subject: Annotated[
        list[str] | None, typer.Option(help="May be repeated. [default: all]")
    ] = None,
    dtype: Dtypes = None,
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


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    out: Annotated[Path | None, typer.Option(help="[default: DIR/report]")] = None,
    json: Json = False,
) -> None:
    """Write the HTML report of a run, or of the latest in a folder of runs."""
    source = store.latest(folder)
    page = _report(store.load(source), out or folder / "report")
    if json:
        print_json({"run": str(source.resolve()), "report": str(page)})
    else:
        print(f"Run: {source.resolve()}\nReport: {page}")
