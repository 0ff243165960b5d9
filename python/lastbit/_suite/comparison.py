"""Compares two subjects output by output."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from typing_extensions import TypedDict

from lastbit import _core
from lastbit._suite import accuracy
from lastbit._suite.workers import Workers
from lastbit_reports.results import Witness


class Standing(TypedDict):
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
    total: Standing
    families: dict[str, Standing]
    by_input: list[tuple[float, Standing]]
    widest: list[Gap | None]
    first_failure: list[Gap | None]


def _compare_shard(shard: accuracy.Shard) -> str:
    return _core.Shard(*shard.cases).compare(*accuracy.entrants(shard))


def _sum(standings: Iterable[Standing]) -> Standing:
    listed = list(standings)
    return {
        "farther": [sum(each["farther"][side] for each in listed) for side in (0, 1)],
        "level": sum(each["level"] for each in listed),
        "not_compared": sum(each["not_compared"] for each in listed),
    }


def _largest(pairs: Sequence[Sequence[Gap]]) -> list[Gap | None]:
    gaps = (max((pair[side] for pair in pairs), key=lambda gap: gap["size"]) for side in (0, 1))
    return [gap if gap["size"] > 0 else None for gap in gaps]


def compare(shards: Sequence[accuracy.Shard], workers: Workers) -> list[Comparison]:
    """Each shard has the same two subjects."""
    parts = defaultdict(list)
    for shard, text in zip(shards, workers.map(_compare_shard, shards, "Comparing"), strict=True):
        parts[shard.cases.op, shard.cases.dtype].append((shard.cases.family, json.loads(text)))
    comparisons: list[Comparison] = []
    for (op, dtype), found in parts.items():
        families, ranges = defaultdict(list), defaultdict(list)
        for family, part in found:
            families[family].append(part["total"])
            for start, standing in part["by_input"]:
                ranges[start].append(standing)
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
    return comparisons
