"""The subcommands that look for a worst input: sweep and search."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from lastbit import _core
from lastbit._checks import findings, results, scheduler
from lastbit._checks.shards import Effort, Planner, Shard
from lastbit._names import SIGNATURES, choose, dtypes_of
from lastbit._subjects import offers
from lastbit._subjects.client import DEFAULT_TIMEOUT
from lastbit._subjects.names import only_one
from lastbit._system import workers
from lastbit.cli import options, outputs
from lastbit.cli.dtypes import OutDtype, paired
from lastbit.cli.findings import print_findings
from lastbit.cli.outcome import print_headline, print_outcome, title_of
from lastbit.cli.terminal import Status, out, outcome_of, print_json, progress_bar
from lastbit_results import formats, formatting
from lastbit_results.schema import AccuracyResult


def _offering(
    op: str, dtype: str, subject: str, timeout: float, pool: workers.Workers
) -> tuple[str, str]:
    """The one subject, and the dtype with any output's that it declares."""
    offered = offers.find([op], [dtype], [subject], timeout, pool)
    offered.require_some()
    dtype = only_one(f"{dtype} for {subject}", [each for _, each in offered.subjects])
    return only_one(subject, offered.subjects[op, dtype]), dtype


def _hunt(
    planner: Planner, shards: Sequence[Shard], label: str, named: Path | None, pool: workers.Workers
) -> tuple[AccuracyResult, Path | None, int]:
    """The result, the folder of its cases, and the outputs that its searches tried."""
    folder, policy = outputs.case_folder(named), planner.policy
    found = scheduler.run(shards, policy, pool, label)
    graded = results.collect(shards, found, policy)
    subjects = shards[0].allowances
    saved = findings.attach(graded, policy, planner.seed, planner.timeout, pool, subjects)
    tried = sum(each.outputs_tried for each in found.values())
    return graded[0].result, outputs.save_cases(saved, folder), tried


def _finish(
    result: AccuracyResult,
    folder: Path | None,
    extra: Mapping[str, object],
    remark: str,
    verbose: bool,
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
                "version": formats.RUN.version,
                **outcome,
                **extra,
                "worst_input": worst_input,
                "results": [result],
                **paths,
            }
        )
        raise typer.Exit(status)
    if status == Status.FAILED and not verbose:
        print_outcome([result], folder)
    else:
        print_headline(total["verdict"], [(title_of(result), total)])
        print_findings([result], folder)
    at = f" at {worst_input}" if worst_input else ""
    out.print(f"\n{remark}", soft_wrap=True)
    if worst:
        out.print(
            f"Largest error: {total['max_ulp']:.7g} ULP{at}, as graded by MPFR.", soft_wrap=True
        )
    if total["budget"]:
        out.print(f"Most of the budget used: {formatting.budget_share(total['max_budget_share'])}.")
    elif worst:
        out.print(f"Largest error over its noise: {formatting.number(total['max_over_noise'])}.")
    raise typer.Exit(status)


def sweep(
    op: options.Op,
    subject: options.Subject = "lastbit",
    dtype: Annotated[str, typer.Option(help="float32, or a narrower one.")] = "float32",
    out_dtype: OutDtype = None,
    ulps: options.Ulps = None,
    budget: options.Budget = None,
    case_folder: options.CaseFolder = None,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    jobs: options.Jobs = None,
    verbose: options.Verbose = False,
    json: options.Json = False,
) -> None:
    """Grade a pointwise op on every input of a format of up to 32 bits."""
    (dtype,) = dtypes_of(choose("op", op, SIGNATURES), paired([dtype], out_dtype))
    inputs = _core.sweep_blocks(op, dtype) * _core.sweep_block_size(dtype)
    policy = options.policy(ulps, budget)
    with workers.local(jobs, progress_bar) as pool:
        name, dtype = _offering(op, dtype, subject, timeout, pool)
        planner = Planner(op, dtype, policy, 0, timeout)
        shards = list(planner.sweeps(name))
        result, folder, _ = _hunt(planner, shards, "Sweeping", case_folder, pool)

    total = result["total"]
    points, screened = total["outputs"], total["screened"]
    by_screen = f"{screened:,} by the float64 screen, which MPFR audited, and " * (screened > 0)
    remark = (
        f"Graded {points:,} of {inputs:,} inputs: {by_screen}{points - screened:,} by MPFR.\n"
        f"Correctly rounded: {formatting.correctly_rounded(total)}, all but "
        f"{total['measured'] - total['correctly_rounded']:,}. "
        f"Mean error: {total['mean_ulp']:.4g} ULP."
    )
    extra = {"points": points, "screened": screened}
    _finish(result, folder, extra, remark, verbose, json)


def search(
    op: options.Op,
    subject: options.Subject = "lastbit",
    dtype: Annotated[str, typer.Option(help="Any one dtype.")] = "float64",
    out_dtype: OutDtype = None,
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
    verbose: options.Verbose = False,
    json: options.Json = False,
) -> None:
    """Hunt for the worst input of any op, within a time limit."""
    (dtype,) = dtypes_of(choose("op", op, SIGNATURES), paired([dtype], out_dtype))
    policy = options.policy(ulps, budget)
    effort = (
        Effort.of_points(points, not random) if points else Effort(seconds, is_guided=not random)
    )
    with workers.local(jobs, progress_bar) as pool:
        name, dtype = _offering(op, dtype, subject, timeout, pool)
        planner = Planner(op, dtype, policy, seed, timeout)
        shards = list(planner.searches(name, pool.count, effort))
        result, folder, tried = _hunt(planner, shards, "Searching", case_folder, pool)

    remark = f"Tried {tried:,} outputs. A search gives only a lower bound."
    extra = {"points": tried, "seed": str(seed)}
    _finish(result, folder, extra, remark, verbose, json)
