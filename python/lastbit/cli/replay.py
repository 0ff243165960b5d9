"""The subcommand `replay`."""

import re
import shlex
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from lastbit import _core
from lastbit._checks import cases, findings, limited, results, scheduler
from lastbit._checks.shards import Planner
from lastbit._declared import verifying
from lastbit._declared.client import LOADING_SECONDS
from lastbit._declared.interface import Verification, verification_of
from lastbit._grading import budgets
from lastbit._names import SIGNATURES, Profile, choose, dtypes_of
from lastbit._subjects.client import DEFAULT_TIMEOUT, host_of
from lastbit._subjects.names import (
    NO_SUCH_OP,
    is_built_in,
    is_own,
    only_one,
    own_subjects,
    subjects_of,
)
from lastbit._subjects.offers import Offers
from lastbit._system import workers
from lastbit.cli import options, outputs
from lastbit.cli.findings import finish_with_summary
from lastbit.cli.terminal import STATUS, print_json
from lastbit_results import store
from lastbit_results.formats import RUN, Document
from lastbit_results.formatting import printable


def _load(source: Path) -> cases.SavedCase | Document:
    """A file, or OP/DTYPE/FAMILY/SEED/INDEX for a case that a family generates.

    One that `verify` saved stays a document, since only PyTorch can load it.
    """
    found = re.fullmatch(r"(\w+)/([\w.]+)/([\w.]+)/(\d{1,20})/(\d{1,9})", str(source))
    if source.exists() or not found:
        document = cases.read(source)
        return document if "formulas" in document else cases.load(source, document)
    op, seed = choose("op", found[1], SIGNATURES), int(found[4])
    if seed >= 2**64:
        raise ValueError(f"the seed {seed} does not fit 64 bits")
    try:
        call = _core.make_test_case(op, dtypes_of(op, [found[2]])[0], found[3], seed, int(found[5]))
    except IndexError as error:
        raise ValueError(str(error)) from None
    return cases.SavedCase("lastbit", None, "worst", call)


def _require_offer(subject: str, call: _core.TestCase, timeout: float) -> dict[str, str]:
    """Returns the subject's description, by its name. Raises Unavailable."""
    host = host_of(subject)
    loaded = host.load(subject, timeout)
    is_whole = loaded["takes_programs"] and call.name not in SIGNATURES
    dtypes = {place["name"]: place["dtype"] for place in call.placements()}
    for node in () if is_whole else call.program["nodes"]:
        op, dtype = node["op"], call.dtype if call.name in SIGNATURES else dtypes[node["output"]]
        if reason := host.refusal(subject, op, dtype, timeout):
            raise _core.Unavailable(f"{subject} does not offer {op} in {dtype}, since {reason}")
    return {subject: loaded["description"]}


def _untrusted(file: Path, subject: object) -> ValueError:
    return ValueError(
        f"{file} names code to run, and a case may come from anyone. If you trust that code, "
        f"add --subject {shlex.quote(printable(str(subject)))}"
    )


def _finish(found: Verification, out: Path | None, as_json: bool) -> NoReturn:
    if out:
        print(f"Report: {found.write_report(out)}", file=sys.stderr)
    if as_json:
        outcome = {"passed": found.passed, "verdict": found.verdict}
        print_json({"version": RUN.version, **outcome, "explanation": found.explanation})
    else:
        print(found.explanation)
    raise typer.Exit(STATUS[found.verdict])


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    subject: Annotated[
        str | None, typer.Option(help="[default: the one in the file, if it is built in]")
    ] = None,
    ulps: Annotated[float | None, typer.Option(help="[default: the budget in the file]")] = None,
    out: options.RunFolder = None,
    timeout: Annotated[
        float | None,
        typer.Option(
            callback=options.positive,
            help="Seconds for the call. [default: 10, or 120 for a case from verify]",
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Run one saved case again. Your own code runs only if --subject names it.

    FILE may also be OP/DTYPE/FAMILY/SEED/INDEX, as a report gives it. With --out, what fails is
    shrunk.
    """
    started, case = datetime.now(UTC), _load(file)
    if not isinstance(case, cases.SavedCase):
        if ulps is not None:
            raise ValueError(f"{file} is from verify, which judges by noise; leave out --ulps")
        if not subject:
            raise _untrusted(file, case.get("subject"))
        # The first call may compile, or be interpreted.
        result = verifying.replay(file, case, subject, timeout or LOADING_SECONDS)
        _finish(verification_of([result]), out, json)
    timeout = timeout or DEFAULT_TIMEOUT
    op, dtype, named = case.call.name, case.call.dtype, subject or case.subject
    if not subject and not is_built_in(named):
        raise _untrusted(file, named)
    name = only_one(named, subjects_of(op, [named]))
    if is_own(name) and op in SIGNATURES and not own_subjects(op):
        raise _core.Unavailable(f"{name} does not offer {op} in {dtype}, since {NO_SUCH_OP}")
    given = limited.limits_saved_in(file, name)
    host_of(name).narrow(name, given)
    offered = Offers(descriptions=_require_offer(name, case.call, timeout))
    policy = budgets.Policy(case.allowance if ulps is None else ulps)
    shards = list(Planner(op, dtype, policy, 0, timeout, given).replays([name], [case.call]))
    if out:
        store.prepare(out)
    with workers.local(1) as pool:
        graded = results.collect(shards, scheduler.run(shards, policy, pool), policy)
        if out:
            shrunk = findings.attach(graded, policy, 0, timeout, pool)
            outputs.save_cases(
                [*shrunk, *findings.cases_of_witnesses(graded, policy)], out / "cases"
            )
            found = results.document(graded, offered, [case.call])
            outputs.save_check(out, started, Profile.QUICK, 0, found)
            print(f"Report: {outputs.write_report(out, out / 'report', pool)[1]}", file=sys.stderr)
    finish_with_summary(op, dtype, graded[0].total, json, name)
