"""Compares two subjects output by output."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NotRequired

from typing_extensions import TypedDict

from lastbit import _core
from lastbit._checks import scheduler
from lastbit._checks.shards import Shard
from lastbit._grading.budgets import Policy
from lastbit._names import unique
from lastbit._system.workers import Workers
from lastbit_results.schema import Witness


class Counts(TypedDict):
    farther: list[int]
    """The outputs at which each subject is the farther from the exact result."""
    level: int
    not_compared: int


class Gap(TypedDict):
    size: float
    witnesses: list[Witness]


class Comparison(TypedDict):
    op: str
    dtype: str
    total: Counts
    families: dict[str, Counts]
    by_input: list[tuple[float, Counts]]
    widest: list[Gap | None]
    first_failure: list[Gap | None]
    limits: NotRequired[str]


def _compare_shard(shard: Shard) -> list[dict[str, Any]]:
    """Under limits, only on the cases that both subjects take as they are."""
    families = [shard.fitted_to(intake) for intake in shard.intakes() if intake.is_limited]
    if not families:
        return [shard.cases.compare(*shard.subjects())]
    limits = {"limits": "; and ".join(unique(each.intake.in_words() for each in families))}
    return [
        replace(shard, indices=range(index, index + 1)).cases.compare(*shard.subjects()) | limits
        for index in shard.indices
        if all(family.is_taken(family.original(index)) for family in families)
    ]


def _sum(counts: Iterable[Counts]) -> Counts:
    listed = list(counts)
    return {
        "farther": [sum(each["farther"][side] for each in listed) for side in (0, 1)],
        "level": sum(each["level"] for each in listed),
        "not_compared": sum(each["not_compared"] for each in listed),
    }


def _largest(pairs: Sequence[Sequence[Gap]]) -> list[Gap | None]:
    gaps = (max((pair[side] for pair in pairs), key=lambda gap: gap["size"]) for side in (0, 1))
    return [gap if gap["size"] > 0 else None for gap in gaps]


def compare(shards: Sequence[Shard], workers: Workers) -> list[Comparison]:
    """Each shard has the same two subjects."""
    parts: dict[tuple[str, str], list[tuple[str, Any]]] = defaultdict(list)
    done = dict(
        scheduler.each(_compare_shard, dict(enumerate(shards)), Policy(), workers, "Comparing")
    )
    for index, shard in enumerate(shards):
        parts[shard.op, shard.dtype].extend((shard.family, part) for part in done[index])
    comparisons: list[Comparison] = []
    for (op, dtype), found in parts.items():
        if not found:
            raise _core.Unavailable(f"no case of {op} in {dtype} is within both subjects' limits")
        families, ranges = defaultdict(list), defaultdict(list)
        for family, part in found:
            families[family].append(part["total"])
            for start, each in part["by_input"]:
                ranges[start].append(each)
        comparisons.append(
            {
                "op": op,
                "dtype": dtype,
                "total": _sum(part["total"] for _, part in found),
                "families": {family: _sum(some) for family, some in families.items()},
                "by_input": [(start, _sum(ranges[start])) for start in sorted(ranges)],
                "widest": _largest([part["widest"] for _, part in found]),
                "first_failure": _largest([part["first_failure"] for _, part in found]),
            }
        )
        if limits := found[0][1].get("limits"):
            comparisons[-1]["limits"] = limits
    return comparisons
