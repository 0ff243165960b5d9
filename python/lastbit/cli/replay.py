"""The subcommand `replay`."""

import json as json_module
import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from lastbit import _core
from lastbit._names import SIGNATURES, choose, dtypes_of
from lastbit._subjects.client import DEFAULT_TIMEOUT, host_of
from lastbit._subjects.names import (
    NO_SUCH_OP,
    is_built_in,
    is_own,
    only_one,
    own_subjects,
    subjects_of,
)
from lastbit._suite import budgets, cases
from lastbit.cli import options
from lastbit.cli.findings import finish_with_summary
from lastbit_reports.formatting import printable


def _load(source: Path) -> cases.SavedCase:
    """A file, or OP/DTYPE/FAMILY/SEED/INDEX for a case that a family generates."""
    found = re.fullmatch(r"(\w+)/([\w.]+)/([\w.]+)/(\d{1,20})/(\d{1,9})", str(source))
    if source.exists() or not found:
        return cases.load(source)
    op, seed = choose("op", found[1], SIGNATURES), int(found[4])
    if seed >= 2**64:
        raise ValueError(f"the seed {seed} does not fit 64 bits")
    try:
        call = _core.scenario(op, dtypes_of(op, [found[2]])[0], found[3], seed, int(found[5]))
    except IndexError as error:
        raise ValueError(str(error)) from None
    return cases.of("lastbit", None, "worst", json_module.loads(call))


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    subject: Annotated[
        str | None, typer.Option(help="[default: the one in the file, if it is built in]")
    ] = None,
    ulps: Annotated[float | None, typer.Option(help="[default: the budget in the file]")] = None,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    json: options.Json = False,
) -> None:
    """Run one saved case again. Your own code runs only if --subject names it.

    FILE may also be OP/DTYPE/FAMILY/SEED/INDEX, as a report gives it.
    """
    case = _load(file)
    op, dtype = case["call"]["op"], case["call"]["dtype"]
    named = subject or case["subject"]
    if not subject and not is_built_in(named):
        raise ValueError(
            f"{file} names code to run, and a case may come from anyone. If you trust that code, "
            f"add --subject {shlex.quote(printable(named))}"
        )
    name = only_one(named, subjects_of(op, [named]))
    host = host_of(name)
    lacks_op = is_own(name) and not own_subjects(op)
    if reason := NO_SUCH_OP if lacks_op else host.refusal(name, op, dtype, timeout):
        raise _core.Unavailable(f"{name} does not offer {op} in {dtype}, since {reason}")

    policy = budgets.Policy(case["ulps"] if ulps is None else ulps)
    budget = budgets.to_core(policy.allowance(budgets.Where(op, dtype, name)), dtype)
    summary = _core.replay(json_module.dumps(case["call"]), host.entrant(name, budget, timeout))
    finish_with_summary(op, dtype, json_module.loads(summary), json, name)
