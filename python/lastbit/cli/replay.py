"""The subcommand `replay`."""

import json as json_module
from pathlib import Path
from typing import Annotated

import typer

from lastbit import _core
from lastbit._subjects.client import DEFAULT_TIMEOUT, host_of
from lastbit._subjects.names import is_own, own_subjects, subjects_of
from lastbit._suite import budgets, cases
from lastbit.cli import options
from lastbit.cli.findings import finish_with_summary


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    subject: Annotated[str | None, typer.Option(help="[default: the one in the file]")] = None,
    ulps: Annotated[float | None, typer.Option(help="[default: the budget in the file]")] = None,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    json: options.Json = False,
) -> None:
    """Run one saved case again. This runs whatever subject the file names."""
    case = cases.load(file)
    op, dtype = case["call"]["op"], case["call"]["dtype"]
    name, *more = subjects_of(op, [subject or case["subject"]])
    if more:
        raise ValueError(f"{subject} stands for {', '.join([name, *more])}; name one")
    host = host_of(name)
    lacks_op = is_own(name) and not own_subjects(op)
    if reason := "it has no such op" if lacks_op else host.refusal(name, op, dtype, timeout):
        raise _core.Unavailable(f"{name} does not offer {op} in {dtype}, since {reason}")

    policy = budgets.Policy(case["ulps"] if ulps is None else ulps)
    budget = budgets.to_core(policy.allowance(budgets.Where(op, dtype, name)), dtype)
    summary = _core.replay(json_module.dumps(case["call"]), host.entrant(name, budget, timeout))
    finish_with_summary(op, dtype, json_module.loads(summary), json, name)
