"""The subcommand `check`."""

import os
import tempfile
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
from lastbit.cli import options, outputs, tables
from lastbit.cli.findings import print_findings
from lastbit.cli.terminal import outcome_of, print_json, progress_bar
from lastbit_results import files, formats, store


def _require_new(path: Path, has_budget: bool) -> None:
    if has_budget:
        raise ValueError("--record-budget measures the budgets, so it takes no --ulps or --budget")
    if os.path.lexists(path):
        raise ValueError(f"{path} exists; remove it, or record to a new file and compare the two")
    with files.writing_to(path, "--record-budget"):
        tempfile.TemporaryFile(dir=path.parent).close()


def check(
    ops: options.Ops,
    subject: Annotated[
        list[str] | None, typer.Option(help="May be repeated. [default: lastbit]")
    ] = None,
    dtype: options.AllByDefault = None,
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
    json: options.Json = False,
) -> None:
    """Grade kernels against the exact results, and shrink what fails."""
    started = datetime.now(UTC)
    policy = options.policy(ulps, budget, f"--profile {profile} --seed {seed}")
    if record_budget:
        _require_new(record_budget, ulps is not None or budget is not None)
    with workers.local(jobs, progress_bar) as pool:
        offered = offers.find(op_names(ops), dtype or (), subject or ["lastbit"], timeout, pool)
        offered.require_some()
        plan = partial(checks_of, offered.subjects, family or (), profile, timeout=timeout)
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
        if out:
            outputs.save_check(out, started, profile, seed, found)
        page = out and outputs.write_report(out, out / "report", pool)[1]

    status, outcome = outcome_of(found["results"])
    if json:
        paths = {"cases": saved_in and str(saved_in.resolve()), "report": page and str(page)}
        lists = {"results": found["results"], "not_offered": found["not_offered"]}
        print_json({"version": formats.RUN.version, **outcome, "seed": str(seed), **lists, **paths})
    else:
        print_findings(found["results"], saved_in)
        tables.print_accuracy(found["results"])
        tables.print_not_offered(found["not_offered"])
        for label, path in (("Budgets", record_budget), ("Report", page)):
            print(f"{label}: {path}\n" if path else "", end="")
    raise typer.Exit(status)
