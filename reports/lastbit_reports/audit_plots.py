"""Error along the calls of a model, and drift along its modules."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from lastbit_reports.canvas import INK, SERIES, drawing, label, log_axis
from lastbit_results.audits import AuditedCall, AuditedModule

_REACH = 256
"""Error over noise is shown from the limit over this, to the limit times this."""
_MOST_MARKS = 2000
"""More than this many are drawn as pixels, which keeps the file small."""
_HIGHEST = 1e12


def _count_axis(axes: Axes, count: int, words: str) -> None:
    axes.set(xlabel=words, xlim=(-0.5 - count / 50, count - 0.5 + count / 50))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)


def error_by_call(calls: Sequence[AuditedCall], limit: float) -> bytes:
    """An undecided call has no height, and is a line from top to bottom."""
    styles = {"passed": SERIES[0], "failed": SERIES[4], "undecided": SERIES[1]}
    groups = {name: [call for call in calls if call.verdict == name] for name in styles}
    groups = {name: group for name, group in groups.items() if group}
    low, high = limit / _REACH, limit * (_REACH if "failed" in groups else 2)
    with drawing(list(groups)) as canvas:
        (axes,) = canvas.panels
        log_axis(axes, "y", low, high)
        for name, group in groups.items():
            (colour, marker, _), at = styles[name], [call.index for call in group]
            style = {"color": colour, "rasterized": len(group) > _MOST_MARKS}
            if name == "undecided":
                canvas.handles.append(axes.vlines(at, low, high, alpha=0.5, **style))  # type: ignore[arg-type]
                continue
            heights = np.clip([math.inf if x.worst is None else x.worst for x in group], low, high)
            size = 9 if name == "failed" else 3.5
            canvas.handles += axes.plot(at, heights, marker, markersize=size, **style)  # type: ignore[arg-type]
        axes.axhline(limit, color=INK, linestyle="--", linewidth=1)
        axes.text(0.01, limit * 1.15, "limit", transform=axes.get_yaxis_transform())
        _count_axis(axes, len(calls), "call")
        axes.set(ylabel="largest error over noise")
    return canvas.svg


def _by_module(
    modules: Sequence[AuditedModule], series: dict[str, list[float | None]], words: str
) -> bytes | None:
    """Zeros are left out. The highest point is named."""
    heights = [np.array([min(y or math.nan, _HIGHEST) for y in ys]) for ys in series.values()]
    if np.isnan(heights[-1]).all():
        return None
    with drawing(list(series)) as canvas:
        (axes,) = canvas.panels
        log_axis(axes, "y", np.nanmin(heights) / 1.5, np.nanmax(heights) * 2)
        for ys, (colour, marker, _) in zip(heights, SERIES[2 - len(heights) :], strict=False):
            is_many = len(ys) > _MOST_MARKS
            canvas.handles += axes.plot(ys, marker, color=colour, markersize=4, rasterized=is_many)
        highest = np.fmax.reduce(heights)
        top = int(np.nanargmax(highest))
        axes.annotate(
            label(modules[top].name if "." in modules[top].name else modules[top].kind),
            (top, highest[top]),
            (0, 6),
            textcoords="offset points",
            ha=("left", "center", "right")[3 * top // len(modules)],
        )
        _count_axis(axes, len(modules), "innermost module, in the order in which they ran")
        axes.set(ylabel=words)
    return canvas.svg


def drift_by_module(modules: Sequence[AuditedModule]) -> bytes | None:
    series = {
        "drift": [each.drift for each in modules],
        "own drift": [each.own_drift for each in modules],
    }
    return _by_module(modules, series, "share of the norm")


def ulps_by_module(modules: Sequence[AuditedModule]) -> bytes | None:
    series = {"own drift, 99th percentile": [each.own_ulps for each in modules]}
    return _by_module(modules, series, "ULP")
