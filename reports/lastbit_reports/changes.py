"""What is different in a run from those before it."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from lastbit_reports import formatting
from lastbit_reports.history import Check, Key, Night

Kind = Literal[
    "new failure",
    "no longer checked",
    "new fault",
    "less accurate",
    "slower",
    "fixed",
    "more accurate",
    "faster",
    "newly checked",
]

# Seeds and timings differ every night. A figure has changed once it is this far beyond all of its
# recent values.
_RECENT = 10
_ERROR_FACTOR = 1.1
_BASELINE_ERROR_FACTOR = 2
_SPEED_FACTOR = 1.25


class Change(NamedTuple):
    kind: Kind
    key: Key
    detail: str


def _faults(check: Check, kinds: Sequence[str]) -> str:
    return ", ".join(f"{check.faults[kind]:,} {formatting.words(kind)}" for kind in kinds)


def _verdict_changes(key: Key, now: Check, before: Check | None) -> Iterator[Change]:
    had_failed = bool(before and before.verdict == "failed" and not before.is_baseline)
    old = before.faults if before and (had_failed or now.is_baseline) else {}
    new = [kind for kind in now.faults if kind not in old and kind != "undecided"]
    if now.is_baseline:
        if before and new:
            yield Change("new fault", key, _faults(now, new))
    elif now.verdict == "failed":
        if new:
            yield Change("new failure", key, _faults(now, new))
        elif before and "over_budget" in now.faults and (now.ulps or 0) > 2 * (before.ulps or 0):
            growth = (
                f"{formatting.ulps(now.ulps or 0)} ULP, from {formatting.ulps(before.ulps or 0)}"
            )
            yield Change("new failure", key, growth)
    elif before and had_failed and now.verdict == "passed":
        yield Change("fixed", key, f"it had {_faults(before, list(before.faults))}")


def _beyond(value: float | None, earlier: Sequence[float | None], factor: float) -> int:
    """1 if far above all of them, -1 if far below, and otherwise 0."""
    known = [each for each in earlier if each is not None]
    if value is None or not known or earlier[-1] is None:
        return 0
    return (value > factor * max(known)) - (value * factor < min(known))


def _speed(check: Check) -> tuple[float | None, str]:
    speed = check.speeds.get("cache")
    if speed and speed.speedup:
        return speed.speedup, "the naive variant's speed"
    return speed.share_of_copy if speed else None, "a copy's bandwidth"


def _figure_changes(key: Key, now: Check, recent: Sequence[Check]) -> Iterator[Change]:
    factor = _BASELINE_ERROR_FACTOR if now.is_baseline else _ERROR_FACTOR
    direction = _beyond(now.ulps, [each.ulps for each in recent], factor)
    # A check that was cut short has met fewer inputs, which is no gain in accuracy.
    if direction > 0 or (direction < 0 and now.verdict != "undecided"):
        after, before = (formatting.ulps(each.ulps or 0) for each in (now, recent[-1]))
        kind: Kind = "less accurate" if direction > 0 else "more accurate"
        yield Change(kind, key, f"{after} ULP, from {before}")
    speed, unit = _speed(now)
    speeds = [_speed(each)[0] for each in recent]
    if not now.is_baseline and (direction := _beyond(speed, speeds, _SPEED_FACTOR)):
        detail = f"{formatting.times(speed)} {unit}, from {formatting.times(speeds[-1])}"
        yield Change("faster" if direction > 0 else "slower", key, detail)


class _Memory:
    """The recent decided results of each check, on each machine, and the last one anywhere."""

    def __init__(self) -> None:
        self._recent: dict[tuple[str, Key], deque[Check]] = defaultdict(
            lambda: deque(maxlen=_RECENT)
        )
        self._anywhere: dict[Key, Check] = {}
        self._last: dict[str, Night] = {}

    def changes(self, night: Night) -> Iterator[Change]:
        machine = night.info["machine"]
        last = self._last.get(machine)
        for key, check in night.checks.items():
            if check.is_naive:
                continue
            recent = self._recent[machine, key]
            found = list(
                _verdict_changes(key, check, recent[-1] if recent else self._anywhere.get(key))
            )
            yield from found or _figure_changes(key, check, recent)
            if last and key not in last.checks and not found:
                yield Change("newly checked", key, "")
        for key, check in last.checks.items() if last else ():
            if key not in night.checks and not check.is_naive:
                yield Change("no longer checked", key, f"its last verdict was {check.verdict}")

    def learn(self, night: Night) -> None:
        self._last[night.info["machine"]] = night
        for key, check in night.checks.items():
            if check.verdict != "undecided":
                self._recent[night.info["machine"], key].append(check)
                self._anywhere[key] = check


def of_each(nights: Sequence[Night]) -> dict[str, list[Change]]:
    """By each run's name, the gravest first."""
    memory = _Memory()
    found = {}
    for night in nights:
        found[night.name] = sorted(
            memory.changes(night), key=lambda c: get_args(Kind).index(c.kind)
        )
        memory.learn(night)
    return found
