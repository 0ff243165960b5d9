"""The subcommand `check`."""

import sys
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from lastbit._checks import findings, recording, results, scheduler
from lastbit._checks.shards import checks_of
from lastbit._names import Profile, op_names
from lastbit._subjects import offers
from lastbit._subjects.client import DEFAULT_TIMEOUT
from lastbit._system import workers
from lastbit.cli import dtypes, limit_flags, options, outputs, tables
from lastbit.cli.findings import print_findings
from lastbit.cli.outcome import SCREEN, print_outcome
from lastbit.cli.terminal import Status, outcome_of, print_json, progress_bar
from lastbit_results import formats, store
from lastbit_results.schema import Accuracy


def _print(
    found: Accuracy, cases: Path | None, budgets: Path | None, page: Path | None, is_verbose: bool
) -> None:
    checks = found["results"]
    last = [f"{label}: {path}" for label, path in (("Budgets", budgets), ("Report", page)) if path]
    if not (page or is_verbose) and any(result["findings"] for result in checks):
        last.append("--verbose shows a case of each remark and difference.")
    room = SCREEN - print_outcome(checks, cases) - len(last)
    room -= len({each["subject"] for each in found["not_offered"]})
    if is_verbose:
        print_findings(checks, cases)
    # Rows are left out only if a report has them.
    tables.print_accuracy(checks, room if page and not is_verbose else None)
    tables.print_not_offered(found["not_offered"])
    for line in last:
        print(line)


def check(
    ops: options.Ops,
    subject: Annotated[
        list[str] | None, typer.Option(help="May be repeated. [default: lastbit]")
    ] = None,
    dtype: options.AllByDefault = None,
    out_dtype: dtypes.OutDtype = None,
    family: options.AllByDefault = None,
    ulps: options.Ulps = None,
    budget: options.Budget = None,
    record_budget: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a budget file, measured on several seeds."),
    ] = None,
    out: options.RunFolder = None,
    case_folder: options.CaseFolder = None,
    profile: options.ProfileOption = Profile.QUICK,
    seed: options.Seed = 0,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    jobs: options.Jobs = None,
    verbose: options.Verbose = False,
    json: options.Json = False,
    dim: limit_flags.Dim = None,
    ranks: limit_flags.Ranks = None,
    sizes: limit_flags.Sizes = None,
    multiples: limit_flags.Multiples = None,
    layouts: limit_flags.Layouts = None,
    devices: limit_flags.Devices = None,
    values: limit_flags.Values = None,
) -> None:
    """Grade kernels against the exact results, and shrink what fails."""
    started = datetime.now(UTC)
    wanted = dtypes.paired(dtype or (), out_dtype)
    given = limit_flags.parse(dim, ranks, sizes, multiples, layouts, devices, values)
    policy = options.policy(ulps, budget, f"--profile {profile} --seed {seed}")
    if record_budget:
        recording.require_new(record_budget, ulps is not None or budget is not None)
    with workers.local(jobs, progress_bar) as pool:
        names = subject or ["lastbit"]
        offered = offers.find(op_names(ops), wanted, names, timeout, pool, given=given)
        offered.require_some()
        plan = partial(
            checks_of, offered.subjects, family or (), profile, timeout=timeout, given=given
        )
        shards = plan(seed=seed, policy=policy)
        if out:
            store.prepare(out)
        folder = outputs.case_folder(case_folder or (out and out / "cases"))
        if record_budget:
            graded, policy = recording.record(plan, seed, policy, record_budget, pool)
        else:
            graded = results.collect(shards, scheduler.run(shards, policy, pool), policy)
        graded += map(results.refused, offered.unmet)
        saved = findings.attach(graded, policy, seed, timeout, pool)
        saved_in = outputs.save_cases(saved, folder)
        found = results.document(graded, offered)
        status, outcome = outcome_of(found["results"])

        def report(run: Path) -> Path:
            """Its commands name the cases in the run's own folder."""
            if named := [*saved, *findings.cases_of_witnesses(graded, policy)]:
                outputs.save_cases(named, run / "cases")
            outputs.save_check(run, started, profile, seed, found)
            return outputs.write_report(run, run / "report", pool)[1]

        page = out and report(out)
        if status == Status.FAILED and not (out or json or verbose):
            try:
                page = report(outputs.new_run_folder(started))
            except (OSError, ValueError) as error:
                print(f"lastbit: the report was not written: {error}", file=sys.stderr)
                verbose = True

    if json:
        paths = {"cases": saved_in and str(saved_in.resolve()), "report": page and str(page)}
        lists = {"results": found["results"], "not_offered": found["not_offered"]}
        print_json({"version": formats.RUN.version, **outcome, "seed": str(seed), **lists, **paths})
    else:
        _print(found, saved_in, record_budget, page, verbose)
    raise typer.Exit(status)
