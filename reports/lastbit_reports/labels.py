"""Finds room for a label beside each marker of a plot. Lengths are in typographic points."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Place = tuple[float, float]

MARKER_RADIUS = 8
FONT_SIZE = 9
_LINE_HEIGHT = 12
_ROUNDS = 2
_LEADER_COST = 4
_CROSSING_COST = 100
_OVERLAP_COST = 1000


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.bottom < other.top and other.bottom < self.top

    def nearest(self, place: Place) -> Place:
        x, y = place
        return min(max(x, self.left), self.right), min(max(y, self.bottom), self.top)

    def distance(self, place: Place) -> float:
        return math.dist(place, self.nearest(place))


def _width(text: str) -> float:
    """An estimate, since the reader's browser chooses the font."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return 0.57 * FONT_SIZE * (len(text) + wide) + 3


def _square(place: Place, radius: float) -> Box:
    x, y = place
    return Box(x - radius, y - radius, x + radius, y + radius)


def _candidates(marker: Place, width: float, frame: Box) -> Iterator[Box]:
    """Centred, to the right and to the left, on each line of the frame."""
    (x, y), gap = marker, MARKER_RADIUS
    lines = math.ceil((frame.top - frame.bottom) / _LINE_HEIGHT)
    rises = [side * (gap + _LINE_HEIGHT * (i + 0.5)) for i in range(lines) for side in (1, -1)]
    lefts = [x - width / 2]
    for shift in (gap, 3 * gap, 6 * gap):
        lefts += [x + shift, x - shift - width]
    for rise in (0, *rises):
        bottom = y + rise - _LINE_HEIGHT / 2
        if rise == 0 or frame.bottom <= bottom <= frame.top - _LINE_HEIGHT:
            for wanted in lefts:
                left = max(min(wanted, frame.right - width), frame.left)
                yield Box(left, bottom, left + width, bottom + _LINE_HEIGHT)


def needs_leader(box: Box, marker: Place, markers: Sequence[Place]) -> bool:
    """Whether a reader could not tell, without a line, which marker the label belongs to."""
    others = [other for other in markers if other != marker]
    is_ambiguous = any(box.distance(other) < 2 * MARKER_RADIUS for other in others)
    return is_ambiguous or box.distance(marker) > 1.5 * MARKER_RADIUS


def _leader(box: Box, marker: Place) -> list[Box]:
    """The line from the marker to its label, as a row of dots."""
    (x, y), (to_x, to_y) = marker, box.nearest(marker)
    length = box.distance(marker)
    shares = (along / length for along in range(MARKER_RADIUS, int(length), 5))
    return [_square((x + (to_x - x) * share, y + (to_y - y) * share), 1) for share in shares]


def _best(
    marker: Place,
    text: str,
    frame: Box,
    markers: Sequence[Place],
    taken: Sequence[Box],
    placed: Sequence[tuple[Box, Place]],
) -> Box:
    """The nearest room that is free, and that a line can reach without crossing anything."""
    boxes = [box for box, _ in placed]
    leaders = [dot for pair in placed for dot in _leader(*pair)]
    in_the_way = boxes + [_square(other, MARKER_RADIUS / 2) for other in markers]
    least, best = math.inf, frame
    for box in _candidates(marker, _width(text), frame):
        if (cost := round(box.distance(marker))) >= least:
            continue
        cost += _LEADER_COST * needs_leader(box, marker, markers)
        cost += _OVERLAP_COST * sum(map(box.overlaps, [*taken, *boxes]))
        if cost >= least:
            continue
        dots = _leader(box, marker)
        crossings = sum(any(map(other.overlaps, dots)) for other in in_the_way)
        if (cost := cost + _CROSSING_COST * (crossings + any(map(box.overlaps, leaders)))) < least:
            least, best = cost, box
    return best


def place(
    markers: Sequence[Place], texts: Sequence[str], frame: Box, obstacles: Sequence[Box] = ()
) -> list[Box]:
    """The labels choose in turn, and then again, so that an early one makes way for a late one."""
    taken = [*obstacles, *(_square(marker, MARKER_RADIUS - 0.5) for marker in markers)]
    boxes: dict[int, Box] = {}
    for _ in range(_ROUNDS):
        for index, (marker, text) in enumerate(zip(markers, texts, strict=True)):
            placed = [(box, markers[other]) for other, box in boxes.items() if other != index]
            boxes[index] = _best(marker, text, frame, markers, taken, placed)
    return list(boxes.values())
