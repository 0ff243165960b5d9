"""The list of subcommands."""

from typing import Annotated

import typer

from lastbit import __version__
from lastbit.cli import (
    audit,
    bench,
    check,
    compare,
    gate,
    grade,
    hunt,
    listing,
    replay,
    report,
    run,
    verify,
)

app = typer.Typer(
    help="Grades tensor kernels against MPFR in ULP, times them, and writes HTML reports.",
    epilog="Exit status: 0 passed, 1 failed, 2 bad usage or input, 3 could not decide.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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


app.command()(verify.verify)
app.command()(audit.audit)
app.command()(run.run)
app.command("list")(listing.list_names)
app.command()(check.check)
app.command()(hunt.sweep)
app.command()(hunt.search)
app.command()(compare.compare)
app.command()(grade.grade)
app.command()(replay.replay)
app.command()(bench.bench)
app.command()(gate.gate)
app.command()(report.report)
app.command()(run.merge)
