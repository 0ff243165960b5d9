"""What is different in a run from those before it."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple, get_args

from lastbit_results import faults, formatting, verdicts
from lastbit_results.history import Check, Counts, Key, Night
from lastbit_results.schema import Verdict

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

# By how much the largest error may grow from the last decided run before that is a new failure.
_GROWTH_OVER_BUDGET = 2
_GROWTH_OTHERWISE = 10
# These families seek out faults, so their counts say nothing about how common those are.
_CHOSEN_TO_FAIL = ("replay", "search")
_LONG_CALL = 5000


class Change(NamedTuple):
    kind: Kind
    key: Key
    detail: str


def _faults(check: Check, kinds: Sequence[str]) -> str:
    return ", ".join(f"{check.faults[kind]:,} {formatting.words(kind)}" for kind in kinds)


def _new_kinds(now: Check, before: Check | None) -> list[str]:
    old = before.faults if before else {}
    return [kind for kind in now.faults if kind not in old and kind != "undecided"]


def _is_chance(counts: Counts, family: str, now: Check, before: Check) -> bool:
    """Whether the family has so few and such long rows that its count swings with the seed."""
    is_long = counts["outputs"] > _LONG_CALL * counts["calls"]
    return is_long and family != "sweep" and now.inputs != before.inputs


def _is_far_commoner(kind: str, counts: Counts, earlier: Counts) -> bool:
    unit: Literal["calls", "outputs"] = "calls" if kind in faults.OF_CALLS else "outputs"
    old = earlier["faults"].get(kind, 0)
    return faults.is_far_commoner(counts["faults"][kind], counts[unit], old, earlier[unit])


def _worse_families(now: Check, recent: Sequence[Check]) -> Iterator[str]:
    """On fresh seeds a rare fault comes and goes, so it is held against each recent failing run."""
    before = recent[-1]
    streak = list(takewhile(lambda each: each.verdict == "failed", reversed(recent)))
    for family, counts in now.failed_families.items():
        if family in _CHOSEN_TO_FAIL:
            continue
        earlier = [
            each.failed_families[family]
            for each in ([before] if now.inputs == before.inputs else streak)
            if family in each.failed_families
        ]
        for kind, count in counts["faults"].items():
            if kind == "undecided" or (kind in faults.LESSER and not now.has_budget):
                continue
            found = f"{count:,} {formatting.words(kind)} in {family}"
            if not earlier:
                yield f"{found}, which did not fail"
            elif not _is_chance(counts, family, now, before) and all(
                _is_far_commoner(kind, counts, each) for each in earlier
            ):
                yield f"{found}, from {earlier[0]['faults'].get(kind, 0):,}"


def _kernel_regressions(now: Check, recent: Sequence[Check]) -> Iterator[str]:
    """Inaccuracy is one sort of fault, since chance decides which of its kinds an input shows."""

    def sorts(check: Check) -> set[tuple[str, str]]:
        families = check.failed_families.items()
        pairs = [(family, kind) for family, counts in families for kind in counts["faults"]]
        pairs = pairs or [("example", kind) for kind in check.faults]
        return {(f, "over_noise" if kind in faults.OF_ACCURACY else kind) for f, kind in pairs}

    if now.verdict != "failed":
        return
    streak = list(takewhile(lambda each: each.verdict == "failed", reversed(recent)))
    old = {sort for each in streak for sort in sorts(each)}
    if not streak:
        counts = now.faults.items()
        yield ", ".join(f"{formatting.words(k)} on {n:,} input{'s' * (n > 1)}" for k, n in counts)
    for family, kind in sorted(sorts(now) - old) if streak else ():
        if family not in _CHOSEN_TO_FAIL:
            yield f"{formatting.words(kind)} in {formatting.words(family)}, which did not have it"
    earlier = [each.over_noise for each in streak]
    if _beyond(now.over_noise, earlier[::-1], _GROWTH_OTHERWISE) > 0:
        after, before = (formatting.ratio(x or 0) for x in (now.over_noise, earlier[0]))
        yield f"{after} times the noise, from {before}"


def _regressions(now: Check, recent: Sequence[Check]) -> Iterator[str]:
    """Each way in which a check that counts has got worse, the plainest first."""
    before = recent[-1] if recent else None
    if now.verdict == "failed":
        had_failed = before and before.verdict == "failed" and not before.is_baseline
        if new := _new_kinds(now, before if had_failed else None):
            yield _faults(now, new)
        elif had_failed:
            yield from _worse_families(now, recent)
    if before and before.ulps and now.ulps:
        growth = _GROWTH_OVER_BUDGET if "over_budget" in now.faults else _GROWTH_OTHERWISE
        if now.ulps > before.ulps * growth:
            yield f"{formatting.ulps(now.ulps)} ULP, from {formatting.ulps(before.ulps)}"


def _verdict_changes(key: Key, now: Check, recent: Sequence[Check]) -> Iterator[Change]:
    before = recent[-1] if recent else None
    if now.is_baseline:
        if before and (new := _new_kinds(now, before)):
            yield Change("new fault", key, _faults(now, new))
    elif found := list((_kernel_regressions if now.is_declared else _regressions)(now, recent)):
        more = [f"and {len(found) - 3} more"] if len(found) > 3 else []
        yield Change("new failure", key, "; ".join(found[:3] + more))
    elif (
        before and not before.is_baseline and (before.verdict, now.verdict) == ("failed", "passed")
    ):
        yield Change("fixed", key, f"it had {_faults(before, list(before.faults))}")


def _beyond(value: float | None, earlier: Sequence[float | None], factor: float) -> int:
    """1 if far above all of them, -1 if far below, and otherwise 0."""
    known = [each for each in earlier if each is not None]
    if value is None or not known or earlier[-1] is None:
        return 0
    return (value > factor * max(known)) - (value * factor < min(known))


def _speed(check: Check) -> tuple[float | None, str]:
    if check.is_declared:
        return check.over_reference, "its reference's speed"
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
    errors = [each.over_noise and max(each.over_noise, 1) for each in (*recent, now)]
    direction = _beyond(errors[-1], errors[:-1], _BASELINE_ERROR_FACTOR)
    if direction > 0 or (direction < 0 and now.verdict != "undecided"):
        after, before = (formatting.ratio(each.over_noise or 0) for each in (now, recent[-1]))
        kind = "less accurate" if direction > 0 else "more accurate"
        yield Change(kind, key, f"{after} times the noise, from {before}")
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
            elsewhere = [self._anywhere[key]] if key in self._anywhere else []
            found = list(_verdict_changes(key, check, recent or elsewhere))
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


def new_failures(found: Sequence[Change]) -> list[Change]:
    return [change for change in found if change.kind == "new failure"]


def verdict(night: Night, found: Sequence[Change]) -> Verdict:
    held = (check.verdict for check in night.checks.values() if not check.is_baseline)
    return verdicts.of_run(held, night.info, bool(new_failures(found)))
