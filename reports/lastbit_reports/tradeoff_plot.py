"""The plot of speed against error, in which every point has its own label."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from lastbit_reports import labels
from lastbit_reports.canvas import HIGHEST_ULPS, INK, SERIES, drawing, label, log_axis, within_axis
from lastbit_results.tradeoffs import CORRECTLY_ROUNDED, Point

_FAILED = "#d1453b"
_HEIGHT = 3.0
_HEIGHT_PER_POINT = 0.25
_POINTS_PER_INCH = 72


def _text(point: Point) -> str:
    doubt = " (undecided)" if point.total["verdict"] == "undecided" else ""
    return f"{label(point.subject)}{'*' if point.unsized_faults else ''}{doubt}"


def _error_axis(axes: Axes, errors: Sequence[float]) -> float:
    """Returns the height of the exact results, for which a logarithmic axis has no place."""
    highest = max(2, *map(within_axis, errors))
    step: float = (highest / CORRECTLY_ROUNDED) ** 0.1
    exact = CORRECTLY_ROUNDED / step
    log_axis(axes, "y", exact / step**0.5 if 0 in errors else exact, highest * step)
    ticks = {exact: "exact"} if 0 in errors else {}
    ticks[CORRECTLY_ROUNDED] = "0.5"
    ceiling = highest / step**0.6 if highest == HIGHEST_ULPS else HIGHEST_ULPS
    for tick, text in zip(axes.get_yticks(), axes.get_yticklabels(), strict=True):
        if CORRECTLY_ROUNDED * step**0.6 < tick < ceiling:
            ticks[tick] = text.get_text()
    if highest == HIGHEST_ULPS:
        ticks[highest] = "≥1e20"
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.axhline(CORRECTLY_ROUNDED, color=INK, linewidth=0.7, linestyle=(0, (4, 3)), alpha=0.6)
    return exact


def _annotate(axes: Axes, places: Sequence[labels.Place], texts: Sequence[str]) -> None:
    scale = _POINTS_PER_INCH / axes.figure.dpi
    markers = [(x * scale, y * scale) for x, y in axes.transData.transform(places).tolist()]
    left, bottom, right, top = (edge * scale for edge in axes.bbox.extents)
    # Labels keep clear of the two axes, and may reach into the margins opposite them.
    frame = labels.Box(left + 3, bottom + 1, right + 8, top + 6)
    rule = axes.transData.transform((1, CORRECTLY_ROUNDED))[1] * scale
    boxes = labels.place(markers, texts, frame, [frame._replace(bottom=rule, top=rule)])
    to_data = axes.transData.inverted()

    def in_data(place: labels.Place) -> list[float]:
        return list(to_data.transform((place[0] / scale, place[1] / scale)))

    for marker, text, box in zip(markers, texts, boxes, strict=True):
        # The side next to the marker is fixed, since the text's width is only an estimate.
        sides = {"left": box.left + 1, "right": box.right - 1, "center": (box.left + box.right) / 2}
        side = min(sides, key=lambda name: abs(sides[name] - marker[0]))
        x, y = in_data((sides[side], (box.bottom + box.top) / 2))
        axes.text(x, y, text, ha=side, va="center", fontsize=labels.FONT_SIZE, zorder=5)
        if labels.needs_leader(box, marker, markers):
            line = zip(in_data(marker), in_data(box.nearest(marker)), strict=True)
            axes.plot(*line, color=INK, linewidth=0.6, zorder=1.5, clip_on=False)


def draw(points: Sequence[Point], order: Sequence[str]) -> bytes:
    """Every point must have a place. A subject's rank in `order` chooses its marker."""
    times, errors = zip(*filter(None, (point.place for point in points)), strict=True)
    with drawing([], height=max(_HEIGHT, _HEIGHT_PER_POINT * len(points))) as canvas:
        (axes,) = canvas.panels
        axes.set(xlabel="ns per element", ylabel="largest error, ULP")
        log_axis(axes, "x", min(times) / 1.3, max(times) * 1.3)
        exact = _error_axis(axes, errors)
        heights = [within_axis(ulps) if ulps else exact for ulps in errors]
        places = list(zip(times, heights, strict=True))
        for rank, (point, place) in enumerate(zip(points, places, strict=True)):
            colour, marker, _ = SERIES[order.index(point.subject) % len(SERIES)]
            axes.plot(*place, marker, markersize=7, color=colour, zorder=3 if rank else 4)
            if point.total["verdict"] == "failed":
                axes.plot(*place, "o", markersize=13.5, color=_FAILED, fillstyle="none")
        _annotate(axes, places, list(map(_text, points)))
    return canvas.svg
