"""The look that all plots share. They are SVG, and suit a light or a dark page."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from lastbit_results import formatting

INK = "#7a8494"
# Colours that stay apart for colour-blind readers, each with a shape of its own as well.
SERIES = (
    ("#1f7fd1", "o", ""),
    ("#e07b00", "^", "////"),
    ("#b8559c", "x", "...."),
    ("#1a9e77", "s", "xx"),
    ("#d1453b", "+", "\\\\\\\\"),
    ("#8c6d31", "v", "---"),
    ("#56b4e9", "d", "||||"),
    ("#7a8494", "*", "++"),
    ("#9a7fe0", "<", "oo"),
    ("#8aa300", ">", "**"),
    ("#e377a2", "p", "OO"),
    ("#17a5b8", "1", "/-"),
)
LEAST_ULPS = 0.1
HIGHEST_ULPS = 1e20

_WIDTH = 6
_LEGEND_ROW = 0.18
_LONGEST_LABEL = 40
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "lastbit",
    "text.parse_math": False,
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": INK,
    "axes.labelcolor": INK,
    "xtick.color": INK,
    "ytick.color": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
}


def label(name: str) -> str:
    """A long name keeps its end, which is where a path differs."""
    text = formatting.printable(name)
    return text if len(text) <= _LONGEST_LABEL else f"…{text[1 - _LONGEST_LABEL :]}"


def within_axis(ulps: float) -> float:
    return min(max(ulps, LEAST_ULPS), HIGHEST_ULPS)


class Canvas:
    """Panels of one height, one above the other, below a legend of the named series."""

    def __init__(self, names: list[str], panels: int, height: float) -> None:
        self._labels = list(map(label, names))
        widest = max(map(len, self._labels), default=0)
        self._columns = max(min(84 // (widest + 6), 4), 1)
        gap, bottom = 0.25, 0.48
        top = 0.12 + _LEGEND_ROW * math.ceil(len(names) / self._columns)
        whole = bottom + panels * (height + gap) - gap + top
        self.figure = Figure(figsize=(_WIDTH, whole))
        self.panels = [
            self.figure.add_axes(
                (0.115, (bottom + i * (height + gap)) / whole, 0.86, height / whole)
            )
            for i in reversed(range(panels))
        ]
        self.handles: list[Artist] = []
        self.svg = b""
        for axes in self.panels:
            axes.grid(axis="y", color=INK, alpha=0.2)
            # With these and the title placed, matplotlib need not measure every tick label twice.
            axes.xaxis.set_label_coords(0.5, -0.29 / height)
            axes.yaxis.set_label_coords(-0.095, 0.5)

    def finish(self) -> None:
        if self.handles:
            legend = self.figure.legend(
                self.handles,
                # A label that starts with an underscore would be dropped, so they are set after.
                ["series"] * len(self.handles),
                loc="upper left",
                bbox_to_anchor=(0.09, 1),
                ncols=self._columns,
                frameon=False,
                borderpad=0,
                labelspacing=0.3,
                columnspacing=1.2,
                handletextpad=0.4,
            )
            for text, name in zip(legend.get_texts(), self._labels, strict=True):
                text.set_text(name)
        file = io.BytesIO()
        metadata = {"Date": None, "Creator": None}
        self.figure.savefig(file, format="svg", transparent=True, metadata=metadata)
        self.svg = file.getvalue()


@contextmanager
def drawing(names: list[str], panels: int = 1, height: float = 2.5) -> Iterator[Canvas]:
    with matplotlib.rc_context(_STYLE):
        canvas = Canvas(names, panels, height)
        yield canvas
        canvas.finish()


def _ticks(low: float, high: float) -> list[float]:
    """Round values between the two, for a logarithmic axis."""
    first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
    if high / low > 300:
        step = math.ceil((last - first) / 6)
        values = [10.0**e for e in range(first, last + 1) if e % step == 0]
    elif high / low > 4:
        values = [m * 10.0**e for e in range(first, last + 1) for m in (1, 2, 5)]
    else:
        unit = 10.0 ** math.floor(math.log10((high - low) / 2))
        unit *= next(m for m in (1, 2, 5, 10) if (high - low) / (m * unit) <= 5)
        values = [n * unit for n in range(math.floor(low / unit), math.ceil(high / unit) + 1)]
    return [value for value in values if low <= value <= high]


def log_axis(axes: Axes, which: str, low: float, high: float) -> None:
    """`which` is "x" or "y". The limits get a margin."""
    margin = max((high / low) ** 0.07, 1.03)
    low, high = low / margin, high * margin
    ticks = _ticks(low, high)
    labels = [f"{t:,.4g}" if 1e-3 <= t < 1e4 else f"1e{math.log10(t):.0f}" for t in ticks]
    if high / low <= 300:
        labels = [f"{tick:.3g}".replace("e+0", "e").replace("e+", "e") for tick in ticks]
    # Limits first, or the scale would be fitted to data that may all be zero.
    axes.set(**{f"{which}lim": (low, high), f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    axis.set_minor_locator(NullLocator())
    axis.set_ticks(ticks, labels)
