"""Measures a budget file that holds on other seeds too. docs/budgets.md gives the rule."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, Context
from pathlib import Path
from typing import Any, Protocol

from lastbit._checks import scheduler
from lastbit._checks.results import Graded, collect
from lastbit._checks.shards import Shard
from lastbit._grading import budgets
from lastbit._grading.budgets import BudgetEntry, BudgetFile, KnownFailure, Policy, Where
from lastbit._system.workers import Workers
from lastbit_results import files
from lastbit_results.faults import OF_CALLS
from lastbit_results.schema import Figures

_SEEDS = 5
_MARGIN = 1.25
_SPREADS = 3
# Where an error of more ULP than this is usual, results cancel, and the largest error in ULP is a
# matter of luck in every family.
_MOST_ULPS = 16
# What correct rounding alone can need, in ULP and in noise.
_LEAST_ULPS = 0.5
LEAST_NOISE = 1

_Samples = dict[str, list[Figures]]
"""By family, its figures on each seed."""


class Plan(Protocol):
    def __call__(self, *, seed: int, policy: Policy) -> list[Shard]: ...


def require_new(path: Path, has_budget: bool) -> None:
    if has_budget:
        raise ValueError("--record-budget measures the budgets, so it takes no --ulps or --budget")
    if os.path.lexists(path):
        raise ValueError(f"{path} exists; remove it, or record to a new file and compare the two")
    with files.writing_to(path, "--record-budget"):
        tempfile.TemporaryFile(dir=path.parent).close()


def seeds_from(seed: int) -> list[int]:
    """The others are far from it, so that the seeds which a user tries next are fresh ones."""
    return [(seed + (step << 32)) % 2**64 for step in range(_SEEDS)]


def with_headroom(maxima: Sequence[float], least: float) -> float:
    limit = _MARGIN * max(*maxima, least) + _SPREADS * (max(maxima) - min(maxima))
    return float(Context(3, ROUND_CEILING).create_decimal(limit))


def _checks(runs: Sequence[Sequence[Graded]]) -> Iterator[tuple[dict[str, Any], _Samples]]:
    """For each op, dtype and subject: the keys of its entries, and what was measured."""
    found: dict[tuple[str, str, str], _Samples] = {}
    for result in (each.result for run in runs for each in run):
        samples = found.setdefault((result["op"], result["dtype"], result["subject"]), {})
        for family, figures in result["families"].items():
            samples.setdefault(family, []).append(figures)
    # With one subject its name is left out, so that the file still holds if it moves.
    is_alone = len({each.result["subject"] for each in runs[0]}) == 1
    for (op, dtype, subject), samples in found.items():
        yield {"subject": None if is_alone else subject, "op": op, "dtype": dtype}, samples


def _budgets(keys: dict[str, Any], samples: _Samples) -> Iterator[BudgetEntry]:
    """One for each family, and one for any other: those of later releases, sweeps and searches."""
    unit = "ulps"
    limits = {
        family: with_headroom([each["ulps_needed"] for each in seeds], _LEAST_ULPS)
        for family, seeds in samples.items()
    }
    # A budget in ULP knows nothing of an overflow that the usual formula shares.
    overflows = any("shared_overflow" in each["faults"] for s in samples.values() for each in s)
    if overflows or max(limits.values()) > _MOST_ULPS:
        unit = "noise"
        limits = {
            family: with_headroom([each["max_over_noise"] for each in seeds], LEAST_NOISE)
            for family, seeds in samples.items()
        }
    yield BudgetEntry.model_validate({**keys, unit: max(limits.values())})
    for family, limit in limits.items():
        yield BudgetEntry.model_validate({**keys, "family": family, unit: limit})


def _failures(keys: dict[str, Any], samples: _Samples) -> Iterator[KnownFailure]:
    seen = {fault for seeds in samples.values() for each in seeds for fault in each["faults"]}
    for fault in sorted(seen.intersection(budgets.excusable()) - {"over_budget"}):
        for family, seeds in samples.items():
            if count := max(each["faults"].get(fault, 0) for each in seeds):
                yield KnownFailure(**keys, family=family, fault=fault, count=count)
        # On another seed, any family may happen on an input that has this fault.
        if fault not in OF_CALLS:
            yield KnownFailure(**keys, fault=fault, count=0)


def record(
    plan: Plan, seed: int, policy: Policy, path: Path, pool: Workers
) -> tuple[list[Graded], Policy]:
    """Writes the file, and returns the results of `seed` under it."""

    def graded(shards: list[Shard], under: Policy, label: str) -> list[Graded]:
        return collect(shards, scheduler.run(shards, under, pool, label), under)

    seeds = seeds_from(seed)
    measured = []
    for number, each in enumerate(seeds, 1):
        shards = plan(seed=each, policy=policy)
        shards = [replace(shard, allowances=dict.fromkeys(shard.allowances)) for shard in shards]
        measured.append(graded(shards, policy, f"Measuring seed {number} of {_SEEDS}"))
    met = [entry for check in _checks(measured) for entry in _budgets(*check)]
    policy = replace(policy, file=BudgetFile(budget=met))

    # Whether an output is a fault can depend on the budget, so the faults take a second pass.
    shards = plan(seed=seed, policy=policy)
    found = scheduler.run(shards, policy, pool, "Counting faults")
    counted = [collect(shards, found, policy)]
    for each, run in zip(seeds[1:], measured[1:], strict=True):
        flawed = {
            Where(one.result["op"], one.result["dtype"], family=family)
            for one in run
            for family, summary in one.families.items()
            if summary.faults or summary.conventions
        }
        again = plan(seed=each, policy=policy)
        again = [s for s in again if Where(s.op, s.dtype, family=s.family) in flawed]
        counted.append(graded(again, policy, "Counting faults"))
    failures = [entry for check in _checks(counted) for entry in _failures(*check)]

    file = BudgetFile(recorded_with=policy.inputs, budget=met, known_failure=failures)
    budgets.write(file, path)
    policy = replace(policy, file=file)
    return collect(shards, found, policy), policy
