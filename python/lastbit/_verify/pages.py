"""What the report's page of one verification shows."""

import math

import numpy as np

from lastbit._graph import NOISE_LIMIT
from lastbit._verify.explaining import Facts
from lastbit._verify.judging import Judged
from lastbit._verify.tally import BINS, Tally
from lastbit_reports.verification import HeatMap, InputRow, Page

_MOST_CELLS = 256
"""Along each side of the heat map."""


def _heat_map(output: Judged, words: str) -> HeatMap:
    """Leading dims become rows. A cell takes its largest ratio, so no fault is averaged away."""
    shape = tuple(output.got.shape)
    cells = output.ratios.reshape(math.prod(shape[:-1]), -1)
    rows, columns = cells.shape
    for axis, size in enumerate(cells.shape):
        cells = np.fmax.reduceat(cells, np.arange(0, size, -(-size // _MOST_CELLS)), axis)
    return HeatMap(output.name, words, shape, (rows, columns), cells)


def page_of(verdict: str, sentence: str, facts: Facts, tally: Tally) -> Page:
    rows = [
        InputRow(
            r.words,
            r.state,
            r.figures.worst,
            r.figures.rms,
            r.figures.bias,
            r.judged,
            r.outputs,
            r.cause,
        )
        for r in tally.rows
    ]
    shown = tally.shown
    maps = (
        [_heat_map(y, shown.given.words) for y in shown.outputs if y.got.numel()] if shown else []
    )
    return Page(verdict, sentence, facts, NOISE_LIMIT, BINS, tally.histogram, maps, rows)
