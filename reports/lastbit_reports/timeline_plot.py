"""The plot of an op's history on one machine."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import cycle

import numpy as np
from matplotlib.lines import Line2D

from lastbit_reports.canvas import INK, SERIES, drawing, log_axis, within_axis
from lastbit_reports.timelines import FIGURES, Line, Step

_MARKERS_IN_A_LINE = 12
_SECONDS_IN_A_WEEK = 7 * 86400


def draw(lines: Sequence[Line], steps: Sequence[Step]) -> bytes:
    """A panel for each figure. Steps are numbered from 1, as in the table beside it."""
    labels = list(dict.fromkeys(line.label for line in lines))
    styles = dict(zip(labels, cycle(SERIES)))
    figures = [figure for figure in FIGURES if any(line.figure == figure for line in lines)]
    first, last = min(line.times[0] for line in lines), max(line.times[-1] for line in lines)
    margin = max(last - first, 60) * 0.03
    ticks = np.unique(np.linspace(first, last, 5)[1:-1] if last - first > 600 else [first])
    pattern = "%Y-%m-%d" if last - first > _SECONDS_IN_A_WEEK else "%Y-%m-%d %H:%M"

    with drawing(labels, len(figures), 1.45) as canvas:
        canvas.handles += [
            Line2D([], [], color=colour, marker=marker, markersize=4, linewidth=1)
            for colour, marker, _ in styles.values()
        ]
        for axes, figure in zip(canvas.panels, figures, strict=True):
            own = [line for line in lines if line.figure == figure]
            values = [
                each.values
                if FIGURES[figure].more_is_better
                else list(map(within_axis, each.values))
                for each in own
            ]
            for rank, (line, heights) in enumerate(zip(own, values, strict=True)):
                colour, marker, _ = styles[line.label]
                spacing = max(len(heights) // _MARKERS_IN_A_LINE, 1)
                axes.plot(
                    line.times,
                    heights,
                    color=colour,
                    marker=marker,
                    markersize=4,
                    markevery=(rank * spacing // len(own), spacing),
                    linewidth=1,
                )
            numbers: dict[float, list[str]] = {}
            for number, step in enumerate(steps, 1):
                if step.figure == figure:
                    numbers.setdefault(step.time, []).append(str(number))
            for time, listed in numbers.items():
                axes.axvline(time, color=INK, linestyle="--", linewidth=0.8)
                text = (
                    ", ".join(listed) if len(listed) < 3 else f"{listed[0]}\N{EN DASH}{listed[-1]}"
                )
                place = axes.get_xaxis_transform()
                axes.text(
                    time, 1.01, text, transform=place, ha="center", va="bottom", weight="bold"
                )
            axes.set(ylabel=FIGURES[figure].title, xlim=(first - margin, last + margin), xticks=[])
            log_axis(axes, "y", min(map(min, values)), max(map(max, values)))
        dates = [datetime.fromtimestamp(tick, UTC).strftime(pattern) for tick in ticks]
        canvas.panels[-1].set_xticks(ticks, dates)
    return canvas.svg
