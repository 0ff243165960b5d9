"""The page of one verification: error over noise as a histogram, as heat maps and by input."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, LogNorm

from lastbit_reports import folder
from lastbit_reports.canvas import INK, SERIES, drawing, log_axis
from lastbit_reports.site import make_templates

_WITHIN, _BEYOND = SERIES[0][0], SERIES[4][0]
_MOST_MAPS = 12
_REACH = 256
"""The colours and the bars run from the limit over this to the limit times this."""


@dataclass(frozen=True)
class HeatMap:
    output: str
    input: str
    shape: tuple[int, ...]
    extent: tuple[int, int]
    """The rows and columns that the cells cover."""
    cells: np.ndarray
    """NaN where nothing was judged."""


@dataclass(frozen=True)
class InputRow:
    words: str
    state: str
    worst: float
    rms: float
    bias: float
    judged: int
    outputs: int
    cause: str


@dataclass(frozen=True)
class Page:
    verdict: str
    sentence: str
    facts: Sequence[tuple[str, str]]
    limit: float
    edges: np.ndarray
    counts: np.ndarray
    maps: Sequence[HeatMap]
    inputs: Sequence[InputRow]


def _histogram(page: Page) -> bytes:
    with drawing([]) as canvas:
        (axes,) = canvas.panels
        colours = [_BEYOND if edge >= page.limit else _WITHIN for edge in page.edges[:-1]]
        axes.bar(
            page.edges[:-1], page.counts, np.diff(page.edges) * 0.9, align="edge", color=colours
        )
        log_axis(axes, "x", page.edges[0], page.edges[-1])
        log_axis(axes, "y", 1, max(page.counts.max(), 10))
        axes.axvline(page.limit, color=INK, linestyle="--", linewidth=1)
        axes.text(page.limit * 1.1, 0.95, "limit", transform=axes.get_xaxis_transform())
        axes.set(xlabel="error over noise", ylabel="outputs")
    return canvas.svg


def _heat_map(shown: HeatMap, limit: float) -> bytes:
    """The colour jumps from blue to orange at the limit."""
    stops = [(0, "#eaf2fb"), (0.5, _WITHIN), (0.5, "#ffb347"), (1, "#8f1407")]
    colours = LinearSegmentedColormap.from_list("noise", stops).with_extremes(bad="#8888")
    low, high = limit / _REACH, limit * _REACH
    rows, columns = shown.extent
    with drawing([]) as canvas:
        (axes,) = canvas.panels
        image = axes.imshow(
            shown.cells.clip(low, high),
            cmap=colours,
            norm=LogNorm(low, high),
            aspect="auto",
            interpolation="none",
            extent=(-0.5, columns - 0.5, rows - 0.5, -0.5),
        )
        axes.grid(visible=False)
        axes.locator_params(integer=True, min_n_ticks=1)
        axes.set(xlabel="last dim", ylabel="the other dims" if len(shown.shape) > 1 else "")
        ticks = [low, 1, limit, limit**2, high]
        bar = canvas.figure.colorbar(image, ax=axes, ticks=ticks, format="%.2g", pad=0.02)
        bar.set_ticklabels([f"{tick:.1g}" if tick < 1 else f"{tick:,.0f}" for tick in ticks])
        bar.minorticks_off()
    return canvas.svg


def write(page: Page, path: Path) -> Path:
    def place(ratio: float) -> float:
        """Along a bar, in percent."""
        octaves = np.log2(np.clip(ratio / page.limit, 1 / _REACH, _REACH))
        return round(50 + 50 * float(octaves / np.log2(_REACH)), 1)

    maps = page.maps[:_MOST_MAPS]
    html = (
        make_templates(place=place).get_template("verification.html").render(page=page, maps=maps)
    )
    with folder.claim(path) as target:
        target.write(
            "style.css", (resources.files(__package__) / "templates/style.css").read_bytes()
        )
        if page.counts.any():
            target.write("histogram.svg", _histogram(page))
        for at, shown in enumerate(maps):
            target.write(f"map-{at}.svg", _heat_map(shown, page.limit))
        return target.write("index.html", html)
