"""Finds where a series of positive figures moved to another level and stayed there."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

_SHORTEST_LEVEL = 2
# Twice the Bayesian information criterion's, since one night's noise is not free of the last's.
_PENALTY = 4
# Four in five differences of two normal draws are within this many standard deviations.
_FOUR_FIFTHS = 1.81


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
    # Only here, since it takes a second to load.
    import ruptures

    spread = float(np.quantile(np.abs(np.diff(logs)), 0.8, method="lower")) / _FOUR_FIFTHS
    penalty = _PENALTY * max(spread, least_step / 4) ** 2 * math.log(len(logs))
    search = ruptures.KernelCPD("linear", min_size=_SHORTEST_LEVEL)
    edges = [0, *search.fit_predict(smooth - smooth.mean(), pen=penalty)]
    levels = [(start, float(np.median(values[start:end]))) for start, end in pairwise(edges)]
    return [
        (int(start), before, after)
        for (_, before), (start, after) in pairwise(levels)
        if abs(math.log(after / before)) >= least_step
    ]
