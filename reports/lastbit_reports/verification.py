"""The plots of one verification: error over noise as a histogram and as heat maps."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, LogNorm

from lastbit_reports.canvas import INK, SERIES, drawing, log_axis
from lastbit_results.schema import HeatMap, KernelResult

_WITHIN, _BEYOND = SERIES[0][0], SERIES[4][0]
_REACH = 256
"""The colours and the bars run from the limit over this to the limit times this."""


def _histogram(result: KernelResult) -> bytes:
    """Its bins are half an octave wide."""
    limit, (ends, counts) = result["limit"], np.array(result["histogram"]).T
    starts = ends / math.sqrt(2)
    with drawing([]) as canvas:
        (axes,) = canvas.panels
        colours = [_BEYOND if start >= 0.99 * limit else _WITHIN for start in starts]
        axes.bar(starts, counts, (ends - starts) * 0.9, align="edge", color=colours)
        log_axis(axes, "x", starts[0], ends[-1])
        log_axis(axes, "y", 1, max(counts.max(), 10))
        axes.axvline(limit, color=INK, linestyle="--", linewidth=1)
        axes.text(limit * 1.1, 0.95, "limit", transform=axes.get_xaxis_transform())
        axes.set(xlabel="error over noise", ylabel="outputs")
    return canvas.svg


def heat_map(shown: HeatMap, limit: float) -> bytes:
    """The colour jumps from blue to orange at the limit."""
    stops = [(0, "#eaf2fb"), (0.5, _WITHIN), (0.5, "#ffb347"), (1, "#8f1407")]
    colours = LinearSegmentedColormap.from_list("noise", stops).with_extremes(bad="#8888")
    low, high = limit / _REACH, limit * _REACH
    *leading, columns = shown["shape"] or [1]
    rows = math.prod(leading)
    with drawing([]) as canvas:
        (axes,) = canvas.panels
        image = axes.imshow(
            np.array(shown["cells"], float).clip(low, high),
            cmap=colours,
            norm=LogNorm(low, high),
            aspect="auto",
            interpolation="none",
            extent=(-0.5, columns - 0.5, rows - 0.5, -0.5),
        )
        axes.grid(visible=False)
        axes.locator_params(integer=True, min_n_ticks=1)
        axes.set(xlabel="last dim", ylabel="the other dims" if leading else "")
        ticks = [low, 1, limit, limit**2, high]
        bar = canvas.figure.colorbar(image, ax=axes, ticks=ticks, format="%.2g", pad=0.02)
        bar.set_ticklabels([f"{tick:.1g}" if tick < 1 else f"{tick:,.0f}" for tick in ticks])
        bar.minorticks_off()
    return canvas.svg


def plots(result: KernelResult) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """By the names that verification_parts.html asks for."""
    if result["judged"] and result["histogram"]:
        yield "histogram", partial(_histogram, result)
    for at, shown in enumerate(result["maps"]):
        yield f"map-{at}", partial(heat_map, shown, result["limit"])


def gauge(ratio: float, limit: float) -> float:
    """How far along a bar, in percent."""
    octaves = np.log2(np.clip(ratio / limit, 1 / _REACH, _REACH))
    return round(50 + 50 * float(octaves / np.log2(_REACH)), 1)
