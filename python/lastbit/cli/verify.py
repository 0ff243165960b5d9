"""The subcommand `verify`."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from lastbit._checks import recording, results
from lastbit._declared import budgets, finding, kernelbench, verifying
from lastbit._declared.client import LOADING_SECONDS
from lastbit._declared.verifying import Job
from lastbit._grading import budgets as budget_files
from lastbit._names import Profile, single_dtype, unique
from lastbit._subjects.names import split
from lastbit._subjects.offers import Offers
from lastbit._system import workers
from lastbit._verify import saving
from lastbit.cli import options, outputs
from lastbit.cli.kernels import print_kernels
from lastbit.cli.terminal import STATUS, print_json, progress_bar
from lastbit_results import formats, formatting, store, verdicts
from lastbit_results.schema import KernelResult

_Named = list[tuple[str, Job]]
"""Each job with its kernel's name."""


def _attempt(job: Job) -> verifying.Outcome:
    try:
        return verifying.attempt(job)
    except ValueError as error:
        if not kernelbench.subject_of(job.subject):
            raise
        return verifying.Outcome(kernelbench.not_loaded(job, error))


def _plan(files: Sequence[str], dtypes: list[str], base: Job) -> tuple[_Named, list[KernelResult]]:
    """With the results of the files that do not load, which among several must not end the rest."""
    jobs: _Named = []
    declared, broken = [], []
    for file in files:
        source = split(file)[0]
        if source.endswith(".py") and not Path(source).is_file():
            raise ValueError(f"there is no file {source}")
        if Path(source).is_dir():
            raise ValueError(f"{source} is a folder; name its files, as in {Path(source, '*.py')}")
        if subject := kernelbench.subject_of(file):
            wanted: Sequence[str | None] = dtypes or [None]
            jobs += [(Path(source).stem, replace(base, subject=subject, dtype=d)) for d in wanted]
            continue
        try:
            found = finding.find(file, base.timeout, wants_terms=False)
        except ValueError as error:
            if len(files) == 1:
                raise
            name = formatting.printable(Path(source).stem)
            broken.append(verifying.without_inputs(file, name, "float32", "undecided", str(error)))
            continue
        declared += found
        jobs += [
            (each.name, replace(base, subject=each.subject, dtype=dtype))
            for each in found
            for dtype in each.dtypes_among(dtypes)
        ]
    finding.require_dtypes(declared, dtypes)
    return jobs, broken


def _record(jobs: _Named, path: Path, pool: workers.Workers) -> budget_files.BudgetFile:
    seeded = [
        replace(job, seed=s % 2**63) for _, job in jobs for s in recording.seeds_from(job.seed)
    ]
    file = budgets.recorded([each.result for each in pool.map(_attempt, seeded, "Measuring")])
    budget_files.write(file, path)
    return file


def _of_files(found: Sequence[KernelResult]) -> list[dict[str, Any]]:
    by_file: dict[str, list[KernelResult]] = {}
    for result in found:
        by_file.setdefault(split(result["subject"])[0], []).append(result)
    return [
        {
            "file": file,
            "verdict": (verdict := verdicts.gravest(each["verdict"] for each in own)),
            "passed": verdict == "passed",
            "kernels": [
                {key: value for key, value in each.items() if key not in ("maps", "histogram")}
                | {"explanation": formatting.explanation(each)}
                for each in own
            ],
        }
        for file, own in by_file.items()
    ]


def verify(
    files: Annotated[list[str], typer.Argument(metavar="FILE[:NAME]...")],
    dtype: Annotated[
        list[str] | None, typer.Option(help="May be repeated. [default: as declared]")
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            callback=options.positive,
            help="For each kernel and dtype. [default: as declared, or 60]",
        ),
    ] = None,
    timeout: Annotated[
        float, typer.Option(callback=options.positive, help="Seconds for loading a file.")
    ] = LOADING_SECONDS,
    budget: options.Budget = None,
    record_budget: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a budget file, measured on several seeds."),
    ] = None,
    out: options.RunFolder = None,
    case_folder: options.CaseFolder = None,
    seed: options.Seed = 0,
    jobs: Annotated[int, typer.Option(min=1, max=1024, help="Kernels at a time.")] = 1,
    json: options.Json = False,
) -> None:
    """Verify the declared kernels of a file, or a file in KernelBench's layout."""
    started, dtypes = datetime.now(UTC), unique(map(single_dtype, dtype or ()))
    file = budget_files.read(budget) if budget else None
    if record_budget:
        recording.require_new(record_budget, bool(budget))
    base = Job("", None, seed % 2**63, seconds, timeout=timeout, is_detailed=bool(out))
    planned, broken = _plan(unique(files), dtypes, base)
    if out:
        store.prepare(out)
    folder = outputs.case_folder(case_folder or (out and out / "cases"))
    with workers.local(jobs, progress_bar) as pool:
        file = _record(planned, record_budget, pool) if record_budget else file
        held = [
            replace(job, budget=budgets.budget_of(file, job.subject, name, job.dtype or "float32"))
            for name, job in planned
        ]
        outcomes = pool.map(_attempt, held, "Verifying" * (len(held) > 1))
        for each in outcomes:
            if each.evidence:
                saving.save(each.result, each.evidence, folder, "--cases")
                if out and case_folder:
                    each.evidence.write(out / "cases", "--out")
        found = [each.result for each in outcomes] + broken
        if out:
            accuracy = results.document([], Offers())
            accuracy["kernels"] = [saving.as_stored(each) for each in found]
            outputs.save_check(out, started, Profile.QUICK, seed, accuracy)
        page = out and outputs.write_report(out, out / "report", pool)[1]

    verdict = verdicts.gravest(each["verdict"] for each in found)
    if json:
        outcome = {"passed": verdict == "passed", "verdict": verdict, "seed": str(seed)}
        listed = {"files": _of_files(found), "report": page and str(page)}
        print_json({"version": formats.RUN.version, **outcome, **listed})
    else:
        print_kernels(found)
        for label, path in (("Budgets", record_budget), ("Report", page)):
            print(f"{label}: {path}\n" if path else "", end="")
    raise typer.Exit(STATUS[verdict])
