"""The plots of one run. Each returns an SVG file's contents."""

import bisect
import math
from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import NoNorm
from matplotlib.ticker import NullLocator

from lastbit_reports.canvas import INK, LEAST_ULPS, SERIES, drawing, log_axis, within_axis
from lastbit_results.faults import SIZED
from lastbit_results.schema import AccuracyResult, Chart

_HISTOGRAM_EDGES = (0.25, 0.5, 0.51, 1, 2, 4, 16, 256, 65536, math.inf)
_HISTOGRAM_LABELS = ("≤0.25", "≤0.5", "≤0.51", "≤1", "≤2", "≤4", "≤16", "≤256", "≤2¹⁶", "more")
_MAP_EDGES = (0.51, 1, 4, 256, 65536)
_MAP_LABELS = ("≤0.51", "≤1", "≤4", "≤256", "≤2¹⁶", "more")


def _subjects(results: Sequence[AccuracyResult]) -> list[str]:
    return [result["subject"] for result in results]


def error_against_input(results: Sequence[AccuracyResult], x_label: str) -> bytes:
    with drawing(_subjects(results)) as canvas:
        (axes,) = canvas.panels
        axes.set(xlabel=x_label, ylabel="largest error, ULP")
        highest = 10.0
        for rank, (result, (colour, marker, _)) in enumerate(zip(results, cycle(SERIES))):
            points = result["total"]["by_input"]
            errors = [within_axis(error) for _, error in points]
            highest = max([highest, *errors])
            canvas.handles += axes.plot(
                [x for x, _ in points],
                errors,
                marker,
                markersize=3 if rank == 0 else 4,
                color=colour,
                zorder=10 if rank == 0 else 2 + rank / 10,
            )
        axes.set_xscale("symlog", linthresh=2**-12, linscale=0.8)
        axes.xaxis.set_minor_locator(NullLocator())
        low, high = axes.get_xlim()
        ticks = [s * m for s in (-1, 1) for m in (0.01, 1, 100) if low <= s * m <= high] + [0]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        log_axis(axes, "y", LEAST_ULPS, highest)
    return canvas.svg


def error_histogram(results: Sequence[AccuracyResult]) -> bytes:
    with drawing(_subjects(results)) as canvas:
        (axes,) = canvas.panels
        axes.set(xlabel="error, ULP", ylabel="outputs")
        width = 0.84 / len(results)
        highest = 1000
        for rank, (result, (colour, _, hatch)) in enumerate(zip(results, cycle(SERIES))):
            counts = [0] * len(_HISTOGRAM_EDGES)
            for edge, count in result["total"]["histogram"]:
                counts[bisect.bisect_left(_HISTOGRAM_EDGES, edge)] += count
            highest = max(highest, *counts)
            # One outline with gaps draws several times as fast as ten bars.
            lefts = np.arange(len(counts)) - 0.42 + rank * width
            edges = np.column_stack([lefts, lefts + width]).ravel()
            heights = np.column_stack([counts, np.zeros(len(counts))]).ravel()[:-1]
            bars = axes.stairs(heights, edges, fill=True, facecolor=colour, hatch=hatch)
            bars.set(edgecolor="#ffffff90", linewidth=0)
            canvas.handles.append(bars)
        axes.set_xticks(range(len(_HISTOGRAM_LABELS)), _HISTOGRAM_LABELS)
        log_axis(axes, "y", 1, highest)
    return canvas.svg


def error_map(chart: Chart, conventions: Sequence[str]) -> bytes:
    """Darker is worse, in grey as well as in colour."""
    left, right, bottom, top = chart["extent"]
    shape = (chart["rows"], chart["columns"])
    with drawing([], height=2.2) as canvas:
        (axes,) = canvas.panels
        box = axes.get_position()
        axes.set_position((box.x0, box.y0, 0.72, box.height))
        axes.set(xlabel=chart["x_label"], ylabel=chart["y_label"])
        axes.grid(visible=False)
        image = axes.imshow(
            np.searchsorted(_MAP_EDGES, chart["ulps"]).reshape(shape),
            colormaps["YlGnBu"].resampled(len(_MAP_LABELS)),
            NoNorm(0, len(_MAP_LABELS) - 1),
            origin="lower",
            extent=(left, right, bottom, top),
            aspect="auto",
            interpolation="none",
        )
        for marker, is_convention in (("x", False), (".", True)):
            cells = [
                cell
                for cell, remark in chart["remarks"]
                if remark not in SIZED
                if (remark in conventions) == is_convention
            ]
            rows, columns = np.divmod(np.array(cells), shape[1])
            x = left + (columns + 0.5) * (right - left) / shape[1]
            y = bottom + (rows + 0.5) * (top - bottom) / shape[0]
            axes.plot(x, y, marker, markersize=4, color="#d1453b")
        key = canvas.figure.add_axes((0.855, box.y0, 0.025, box.height))
        bar = canvas.figure.colorbar(image, key)
        bar.set_ticks(range(len(_MAP_LABELS)), labels=_MAP_LABELS)
        key.tick_params(color=INK, length=0)
    return canvas.svg
