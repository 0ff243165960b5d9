"""Finds where a series of positive figures moved to another level and stayed there."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

_SHORTEST_LEVEL = 2
# Twice the Bayesian information criterion's, since one night's noise is not free of the last's.
_PENALTY = 4
# Four in five differences of two normal draws are within this many standard deviations.
_FOUR_FIFTHS = 1.81


def _best_partition(values: NDArray[np.float64], penalty: float) -> list[int]:
    """The edges of the levels with the least squared error, plus the penalty for each level.

    The best partition of each prefix is that of a shorter one and a last level.
    """
    sums, squares = (np.concatenate([[0], np.cumsum(each)]) for each in (values, values**2))
    costs = np.full(len(sums), np.inf)
    costs[0] = 0
    last_start = np.zeros(len(sums), int)
    for end in range(_SHORTEST_LEVEL, len(sums)):
        count = end - _SHORTEST_LEVEL + 1
        lengths = end - np.arange(count)
        errors = squares[end] - squares[:count] - (sums[end] - sums[:count]) ** 2 / lengths
        totals = costs[:count] + errors + penalty
        last_start[end] = totals.argmin()
        costs[end] = totals[last_start[end]]
    edges = [len(values)]
    while edges[0] > 0:
        edges.insert(0, int(last_start[edges[0]]))
    return edges


def find(values: Sequence[float], least: float) -> list[tuple[int, float, float]]:
    """The index of each new level's first value, with the medians before and after.

    A step is by a share of at least `least`. One stray value is none.
    """
    logs, least_step = np.log(values), math.log1p(least)
    if len(logs) < 2 * _SHORTEST_LEVEL:
        return []
    padded = np.pad(logs, 1, "reflect")
    smooth = np.median([padded[:-2], logs, padded[2:]], axis=0)
    if np.ptp(smooth) < least_step:
        return []
    spread = float(np.quantile(np.abs(np.diff(logs)), 0.8, method="lower")) / _FOUR_FIFTHS
    penalty = _PENALTY * max(spread, least_step / 4) ** 2 * math.log(len(logs))
    edges = _best_partition(smooth - smooth.mean(), penalty)
    levels = [(start, float(np.median(values[start:end]))) for start, end in pairwise(edges)]
    return [
        (int(start), before, after)
        for (_, before), (start, after) in pairwise(levels)
        if abs(math.log(after / before)) >= least_step
    ]
