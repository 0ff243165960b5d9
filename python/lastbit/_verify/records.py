"""A conclusion as plain data, for result files and reports."""

import math
from typing import Any

import numpy as np

from lastbit._graph import NOISE_LIMIT
from lastbit._verify.judging import Judged
from lastbit._verify.tally import BINS, Row
from lastbit._verify.verdicts import Conclusion
from lastbit_results.schema import INFINITE, HeatMap, KernelInput, KernelResult

# Cells along each side of a heat map, and maps. A history keeps one result for every night.
_DETAIL = {True: (256, 12), False: (64, 3)}


def _finite(value: float) -> float:
    return float(f"{np.clip(np.nan_to_num(value, nan=INFINITE), -INFINITE, INFINITE):.7g}")


def heat_map(output: Judged, words: str, side: int) -> HeatMap:
    """Leading dims become rows. A cell takes its largest ratio, so no fault is averaged away."""
    shape = list(output.got.shape)
    cells = output.ratios.reshape(math.prod(shape[:-1]), -1).clip(max=INFINITE)
    for axis, size in enumerate(cells.shape):
        cells = np.fmax.reduceat(cells, np.arange(0, size, -(-size // side)), axis)
    rows = [[None if math.isnan(x) else float(f"{x:.3g}") for x in row] for row in cells.tolist()]
    return {"output": output.name, "input": words, "shape": shape, "cells": rows}


def _input(row: Row) -> KernelInput:
    state: Any = row.state
    return {
        "words": row.words,
        "family": row.family,
        "state": state,
        "fault": row.fault,
        "cause": row.cause,
        "worst": _finite(row.figures.worst),
        "rms": _finite(row.figures.rms),
        "bias": _finite(row.figures.bias),
        "judged": row.judged,
        "outputs": row.outputs,
    }


def record(
    found: Conclusion, name: str, dtype: str, subject: str, *, is_detailed: bool
) -> KernelResult:
    tally, (side, most_maps) = found.tally, _DETAIL[is_detailed]
    shown, counted = tally.shown, [r for r in tally.with_state("passed", "failed") if r.judged]
    maps = []
    if shown:
        outputs = sorted(shown.outputs, key=lambda y: y is not shown.worst)
        drawn = [y for y in outputs if y.got.numel()][:most_maps]
        maps = [heat_map(y, shown.given.words, side) for y in drawn]
    return {
        "name": name,
        "dtype": dtype,
        "subject": subject,
        "verdict": found.verdict,
        "sentence": found.sentence,
        "facts": list(found.facts),
        "fault": shown.fault_name if shown and found.verdict == "failed" else None,
        "is_complete": found.is_complete,
        "is_interpreted": found.is_interpreted,
        "limit": tally.budget.limit(shown.given.family) if shown else NOISE_LIMIT,
        "worst": max((_finite(row.figures.worst) for row in counted), default=None),
        "rms": max((_finite(row.figures.rms) for row in counted), default=None),
        "judged": tally.counts["judged"],
        "inputs": list(map(_input, tally.rows)),
        "histogram": list(zip(map(_finite, BINS[1:]), tally.histogram.tolist(), strict=True)),
        "maps": maps,
        "case": None,
    }
