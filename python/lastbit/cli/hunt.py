"""The subcommands that look for a worst input: sweep and search."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from lastbit import _core
from lastbit._names import SIGNATURES, choose, dtypes_of
from lastbit._subjects.client import DEFAULT_TIMEOUT
from lastbit._subjects.names import only_one
from lastbit._suite import findings, hunts, offers, workers
from lastbit.cli import options, outputs, tables
from lastbit.cli.findings import print_findings
from lastbit.cli.terminal import out, outcome_of, print_json, progress_bar
from lastbit_reports import formatting, store
from lastbit_reports.results import AccuracyResult


def _quarry(
    op: str, dtype: str, subject: str, timeout: float, pool: workers.Workers
) -> hunts.Quarry:
    offered = offers.find([op], [dtype], [subject], timeout, pool)
    offered.require_some()
    return hunts.Quarry(op, dtype, only_one(subject, offered.subjects[op, dtype]), timeout)


def _finish(
    result: AccuracyResult,
    folder: Path | None,
    extra: Mapping[str, object],
    remark: str,
    json: bool,
) -> NoReturn:
    status, outcome = outcome_of([result])
    total = result["total"]
    worst = total["witnesses"].get("worst")
    worst_input = worst["inputs"]["input"][0] if worst and worst["row_length"] == 1 else None
    if json:
        paths = {"cases": folder and str(folder.resolve())}
        print_json(
            {
                "version": store.VERSION,
                **outcome,
                **extra,
                "worst_input": worst_input,
                "results": [result],
                **paths,
            }
        )
        raise typer.Exit(status)
    print_findings([result], folder)
    at = f" at {worst_input}" if worst_input else ""
    out.print(f"\n{remark}", soft_wrap=True)
    if worst:
        out.print(
            f"Largest error: {total['max_ulp']:.7g} ULP{at}, as graded by MPFR.", soft_wrap=True
        )
    if total["budget"]:
        out.print(f"Most of the budget used: {formatting.budget_share(total['max_budget_share'])}.")
    out.print("Verdict:", tables.verdict(total["verdict"]))
    raise typer.Exit(status)


def sweep(
    op: options.Op,
    subject: options.Subject = "lastbit",
    dtype: Annotated[str, typer.Option(help="float16, bfloat16 or float32.")] = "float32",
    ulps: options.Ulps = None,
    budget: options.Budget = None,
    case_folder: options.CaseFolder = None,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Grade a pointwise op on every input of a 16- or 32-bit format."""
    (dtype,) = dtypes_of(choose("op", op, SIGNATURES), [dtype])
    inputs = _core.sweep_blocks(op, dtype) * _core.SWEEP_BLOCK
    policy = options.policy(ulps, budget)
    with workers.local(jobs, progress_bar) as pool:
        quarry = _quarry(op, dtype, subject, timeout, pool)
        folder = outputs.case_folder(case_folder)
        graded = hunts.sweep(quarry, policy, pool)
        saved = findings.attach([graded], policy, 0, timeout, pool, {quarry.subject})

    total = graded.result["total"]
    points, screened = total["outputs"], total["screened"]
    remark = (
        f"Graded {points:,} of {inputs:,} inputs: {screened:,} by the float64 screen, which MPFR "
        f"audited, and {points - screened:,} by MPFR.\n"
        f"Correctly rounded: {formatting.correctly_rounded(total)}, all but "
        f"{total['measured'] - total['correctly_rounded']:,}. "
        f"Mean error: {total['mean_ulp']:.4g} ULP."
    )
    extra = {"points": points, "screened": screened}
    _finish(graded.result, outputs.save_cases(saved, folder), extra, remark, json)


def search(
    op: options.Op,
    subject: options.Subject = "lastbit",
    dtype: Annotated[str, typer.Option(help="Any one dtype.")] = "float64",
    seconds: Annotated[
        float, typer.Option(callback=options.positive, help="How long to search.")
    ] = 60,
    points: Annotated[
        int | None,
        typer.Option(min=1, max=2**62, help="Stop each job after this many outputs, repeatably."),
    ] = None,
    random: Annotated[bool, typer.Option("--random", help="Only sample, as a baseline.")] = False,
    ulps: options.Ulps = None,
    budget: options.Budget = None,
    case_folder: options.CaseFolder = None,
    seed: options.Seed = 0,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Hunt for the worst input of any op, within a time limit."""
    (dtype,) = dtypes_of(choose("op", op, SIGNATURES), [dtype])
    policy = options.policy(ulps, budget)
    effort = (
        hunts.Effort.of_points(points, not random)
        if points
        else hunts.Effort(seconds, is_guided=not random)
    )
    with workers.local(jobs, progress_bar) as pool:
        quarry = _quarry(op, dtype, subject, timeout, pool)
        folder = outputs.case_folder(case_folder)
        graded, tried = hunts.search(quarry, effort, seed, policy, pool)
        saved = findings.attach([graded], policy, seed, timeout, pool, {quarry.subject})

    remark = f"Tried {tried:,} outputs. A search gives only a lower bound."
    extra = {"points": tried, "seed": str(seed)}
    _finish(graded.result, outputs.save_cases(saved, folder), extra, remark, json)
