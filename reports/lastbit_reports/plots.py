"""The report's plots, as SVG files that suit a light or a dark page."""

import bisect
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from lastbit_reports.results import AccuracyResult

_INK = "#7a8494"
# Colours that stay apart for colour-blind readers, each with a shape of its own as well.
_SERIES = (
    ("#1f7fd1", "o", ""),
    ("#e07b00", "^", "////"),
    ("#b8559c", "x", "...."),
    ("#1a9e77", "s", "xx"),
    ("#d1453b", "+", "\\\\\\\\"),
    ("#8c6d31", "v", "---"),
    ("#56b4e9", "d", "||||"),
    ("#7a8494", "*", "++"),
)
_HIGHEST_ULPS = 1e20
_HISTOGRAM_EDGES = (0.25, 0.5, 0.51, 1, 2, 4, 16, 256, 65536, math.inf)
_HISTOGRAM_LABELS = ("≤0.25", "≤0.5", "≤0.51", "≤1", "≤2", "≤4", "≤16", "≤256", "≤65536", "more")


@contextmanager
def _axes(path: Path, x_label: str, y_label: str) -> Iterator[Axes]:
    with matplotlib.rc_context(
        {
            "svg.fonttype": "none",
            "svg.hashsalt": "lastbit",
            "text.parse_math": False,
            "font.size": 9,
            "text.color": _INK,
            "axes.edgecolor": _INK,
            "axes.labelcolor": _INK,
            "xtick.color": _INK,
            "ytick.color": _INK,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.axisbelow": True,
        }
    ):
        figure = Figure(figsize=(6, 3.4))
        axes = figure.add_axes((0.105, 0.14, 0.88, 0.73))
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.grid(axis="y", color=_INK, alpha=0.2)
        yield axes
        axes.xaxis.set_minor_locator(NullLocator())
        if axes.get_legend_handles_labels()[0]:
            axes.legend(
                loc="lower left", bbox_to_anchor=(-0.01, 1), ncols=4, frameon=False, borderpad=0
            )
        figure.savefig(path, transparent=True, metadata={"Date": None, "Creator": None})


def _log_y(axes: Axes, lowest: float, highest: float) -> None:
    top = max(math.ceil(math.log10(highest)), 1)
    exponents = range(0, top + 1, math.ceil(top / 6))
    axes.set_yscale("log")
    axes.yaxis.set_minor_locator(NullLocator())
    labels = [f"{10**e:,}" if e < 4 else f"1e{e}" for e in exponents]
    axes.set_yticks([10.0**e for e in exponents], labels)
    axes.set_ylim(lowest, 10 ** (top * 1.04))


def error_against_input(path: Path, results: Sequence[AccuracyResult], x_label: str) -> None:
    least = 0.1
    with _axes(path, x_label, "largest error, ULP") as axes:
        highest = 1.0
        for rank, (result, (colour, marker, _)) in enumerate(zip(results, cycle(_SERIES))):
            points = result["total"]["by_input"]
            errors = [min(max(error, least), _HIGHEST_ULPS) for _, error in points]
            highest = max([highest, *errors])
            axes.plot(
                [x for x, _ in points],
                errors,
                marker,
                markersize=3 if rank == 0 else 4,
                color=colour,
                label=result["subject"],
                zorder=10 - rank if rank == 0 else 2 + rank / 10,
            )
        axes.set_xscale("symlog", linthresh=2**-12, linscale=0.8)
        low, high = axes.get_xlim()
        ticks = [s * m for s in (-1, 1) for m in (0.01, 1, 100) if low <= s * m <= high] + [0]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        _log_y(axes, least / 2, highest)


def error_histogram(path: Path, results: Sequence[AccuracyResult]) -> None:
    with _axes(path, "error, ULP", "outputs") as axes:
        width = 0.84 / len(results)
        highest = 1
        for rank, (result, (colour, _, hatch)) in enumerate(zip(results, cycle(_SERIES))):
            counts = [0] * len(_HISTOGRAM_EDGES)
            for edge, count in result["total"]["histogram"]:
                counts[bisect.bisect_left(_HISTOGRAM_EDGES, edge)] += count
            highest = max(highest, *counts)
            axes.bar(
                [index - 0.42 + (rank + 0.5) * width for index in range(len(counts))],
                counts,
                width,
                color=colour,
                hatch=hatch,
                edgecolor="#ffffff90",
                linewidth=0,
                label=result["subject"],
            )
        axes.set_xticks(range(len(_HISTOGRAM_LABELS)), _HISTOGRAM_LABELS)
        _log_y(axes, 0.5, highest)
