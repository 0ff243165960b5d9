"""The subcommand `audit`."""

import dataclasses
import math
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from lastbit._audit import interface
from lastbit._names import choose
from lastbit._verify.needs import require_torch
from lastbit.cli import options
from lastbit.cli.terminal import STATUS, print_json
from lastbit_reports import folder
from lastbit_results.formats import RUN
from lastbit_results.formatting import printable
from lastbit_results.schema import INFINITE

_DTYPES = ("float16", "bfloat16", "float32", "float64")
_PACKAGE = f"{Path(interface.__file__).parents[1]}/"


@contextmanager
def _users_code(target: str) -> Iterator[None]:
    """What it prints goes to stderr. What it raises is bad input, and no verdict."""
    sys.stdout.flush()
    stdout = os.dup(1)
    try:
        os.dup2(2, 1)
        with redirect_stdout(sys.stderr):
            yield
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        if isinstance(error, ValueError | TypeError) and frames[-1].filename.startswith(_PACKAGE):
            raise ValueError(str(error)) from None
        own = [
            x for x in frames if target.startswith(x.filename) or Path(x.filename).name in target
        ]
        place = f", at {Path(own[-1].filename).name}:{own[-1].lineno}" if own else ""
        message = str(error).strip().partition("\n")[0]
        raise ValueError(
            printable(f"{target} raises {type(error).__name__}{place}: {message}")
        ) from None
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def _as_json(record: Any) -> dict[str, Any]:
    return {
        key: INFINITE if value == math.inf else value
        for key, value in dataclasses.asdict(record).items()
    }


def _document(report: interface.Audit, page: Path | None) -> dict[str, object]:
    return {
        "version": RUN.version,
        "passed": report.passed,
        "verdict": report.verdict,
        "explanation": report.explanation,
        "report": page and str(page),
        "worst": report.worst and report.worst.index,
        "calls": list(map(_as_json, report.calls)),
        "modules": list(map(_as_json, report.modules.values())),
    }


def audit(
    target: Annotated[str, typer.Argument(metavar="FILE[:NAME]")],
    dtype: Annotated[
        str | None, typer.Option(help="Cast the model and its floating inputs first.")
    ] = None,
    precision: Annotated[
        str | None, typer.Option(help="Narrower arithmetic that every call may use, such as tf32.")
    ] = None,
    seconds: Annotated[
        float, typer.Option(callback=options.positive, help="The limit for judging one call.")
    ] = 60,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the report.")] = Path(
        "lastbit-audit"
    ),
    json: options.Json = False,
) -> None:
    """Run a PyTorch model once, and judge each of its calls.

    FILE defines `model` and `inputs`, or NAME is a function in it that returns both.
    """
    if dtype:
        choose("dtype", dtype, _DTYPES)
    folder.require_claimable(out)
    out = out.absolute()
    require_torch()
    from lastbit._audit import files

    with _users_code(target):
        given = files.load(target)
        given = given.in_dtype(dtype) if dtype else given
        report = interface.audit(
            given.model,
            given.inputs,
            references=given.references,
            precision=precision,
            seconds=seconds,
        )
    try:
        page = report.write_report(out)
    except (OSError, ValueError) as error:
        # The verdict matters more than a failure to draw it.
        page = None
        print(f"lastbit: the report was not written: {error}", file=sys.stderr)
    if json:
        print_json(_document(report, page))
    else:
        print(report, *([f"Report: {page}"] if page else []), sep="\n")
    raise typer.Exit(STATUS[report.verdict])
