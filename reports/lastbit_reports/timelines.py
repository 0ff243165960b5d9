"""A history turned on its side: each figure over time, and its steps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lastbit_reports import steps
from lastbit_results.history import Night


class Figure(NamedTuple):
    title: str
    least_step: float
    more_is_better: bool


FIGURES = {
    "ulps": Figure("worst ULP", 0.01, False),
    "speedup": Figure("speed ÷ naive", 0.05, True),
    "share_of_copy": Figure("bandwidth ÷ copy", 0.05, True),
    "over_noise": Figure("error ÷ noise", 0.5, False),
    "over_reference": Figure("speed ÷ reference", 0.05, True),
}


@dataclass
class Line:
    figure: str
    label: str
    subject: str
    nights: list[int] = field(default_factory=list)
    """Indices into the history."""
    times: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)


class Step(NamedTuple):
    time: float
    figure: str
    label: str
    subject: str
    before: float
    after: float
    last_old_night: int
    first_new_night: int

    @property
    def is_better(self) -> bool:
        return (self.after > self.before) == FIGURES[self.figure].more_is_better


class Place(NamedTuple):
    op: str
    dtype: str
    machine: str


def _without_repeats(lines: Sequence[Line]) -> list[Line]:
    """Forced targets have the very errors of the default one."""
    return [
        line
        for index, line in enumerate(lines)
        if not any((line.figure, line.values) == (e.figure, e.values) for e in lines[:index])
    ]


def lines(nights: Sequence[Night]) -> dict[Place, list[Line]]:
    found: dict[Place, dict[tuple[str, str], Line]] = defaultdict(dict)
    for index, night in enumerate(nights):
        machine, time = night.info["machine"], night.started.timestamp()
        for (op, dtype, subject), check in night.checks.items():
            if check.is_naive:
                continue
            own = found[Place(op, dtype, machine)]
            points = [("ulps", subject, check.ulps)]
            # Below this a kernel is exact, which a logarithmic axis cannot show.
            noise = None if check.over_noise is None else max(check.over_noise, 0.01)
            points += [("over_noise", subject, noise)]
            points += [("over_reference", subject, check.over_reference)]
            for size, speed in check.speeds.items():
                label = subject if size == "cache" else f"{subject}, {size}"
                points += [("speedup", label, speed.speedup)]
                points += [("share_of_copy", label, speed.share_of_copy)]
            for figure, label, value in points:
                if value is not None:
                    line = own.get((figure, label)) or Line(figure, label, subject)
                    own[figure, label] = line
                    line.nights.append(index)
                    line.times.append(time)
                    line.values.append(value)
    return {place: _without_repeats(list(own.values())) for place, own in found.items() if own}


def _steps(line: Line) -> Iterator[Step]:
    for at, before, after in steps.find(line.values, FIGURES[line.figure].least_step):
        old, new = line.nights[at - 1 : at + 1]
        yield Step(line.times[at], line.figure, line.label, line.subject, before, after, old, new)


def steps_of(own: Sequence[Line]) -> list[Step]:
    return sorted(step for line in own for step in _steps(line))
