"""The options that several subcommands take."""

import math
from pathlib import Path
from typing import Annotated

import typer

from lastbit._grading import budgets
from lastbit._names import Profile


def positive(seconds: float | None) -> float | None:
    if seconds is not None and not (math.isfinite(seconds) and 0 < seconds <= 1e6):
        raise typer.BadParameter(f"{seconds} is not a number of seconds above 0 and up to 1e6")
    return seconds


Ops = Annotated[list[str], typer.Argument(metavar="OP...")]
AnyOps = Annotated[list[str] | None, typer.Argument(metavar="[OP...]")]
Op = Annotated[str, typer.Argument(metavar="OP")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Print every finding, with its snippet.")]
ProfileOption = Annotated[Profile, typer.Option(help="How much to do.")]
Seed = Annotated[int, typer.Option(min=0, max=2**64 - 1, help="Selects the random inputs.")]
FreshSeed = Annotated[
    int | None, typer.Option(min=0, max=2**64 - 1, help="Selects what is random. [default: fresh]")
]
Jobs = Annotated[
    int | None,
    typer.Option(
        min=1, max=1024, envvar="LASTBIT_JOBS", help="Processes that grade. [default: one per core]"
    ),
]
AllByDefault = Annotated[list[str] | None, typer.Option(help="May be repeated. [default: all]")]
Subject = Annotated[str, typer.Option(help="`lastbit list` shows the kinds.")]
Ulps = Annotated[
    float | None,
    typer.Option(
        help="The budget in ULP. [default: the contract for lastbit's kernels, else by noise]"
    ),
]
Budget = Annotated[Path | None, typer.Option(metavar="FILE", help="A budget file.")]
Timeout = Annotated[
    float,
    typer.Option(
        callback=positive, help="Seconds for one call, or for each 100,000 of its elements."
    ),
]
CaseFolder = Annotated[
    Path | None,
    typer.Option("--cases", metavar="DIR", help="Where to save cases. [default: lastbit-cases]"),
]


RunFolder = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="Save a run and its report in a new folder."),
]


def policy(ulps: float | None, file: Path | None, inputs: str | None = None) -> budgets.Policy:
    return budgets.Policy(ulps, budgets.read(file) if file else None, inputs)
