"""The units of grading work. A check, a sweep, a search and a run are each a list of them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal

from lastbit import _core
from lastbit._checks import limited, limited_search
from lastbit._grading.budgets import Policy, Where
from lastbit._names import SIGNATURES, Profile, case_count, choose, family_names
from lastbit._subjects.client import Allowance, host_of
from lastbit._subjects.intake import Intake
from lastbit._subjects.limits import Limits

Stage = Literal["replays", "checks", "sweeps", "searches"]

BLOCKS_PER_SHARD = 256
_REPLAYS_PER_SHARD = 32
# A family's first shard has its quick cases.
_MOST_FURTHER_SHARDS = 8


@dataclass(frozen=True)
class Effort:
    """That of one search."""

    seconds: float
    most_outputs: int = 2**63 - 1
    is_guided: bool = True

    @classmethod
    def of_points(cls, points: int, is_guided: bool = True) -> "Effort":
        """The search divides whichever limit it is given among its stages, so it gets only one."""
        return cls(1e9, points, is_guided)


@dataclass(frozen=True)
class Shard:
    stage: Stage
    op: str
    dtype: str
    family: str
    seed: int
    indices: range
    """Of replays, a family's cases, a sweep's blocks, or searches."""
    allowances: dict[str, Allowance]
    """By subject."""
    timeout: float
    depth: float
    """How far into its family, sweep or searches it is, from 0 to 1. Replays have -1."""
    calls: Sequence[_core.TestCase] = ()
    effort: Effort = Effort(0)
    given: Limits = field(default_factory=Limits)
    """Limits on every subject's inputs, beside those that it declares."""

    @property
    def cases(self) -> _core.CaseRange:
        start, stop, step = self.indices.start, self.indices.stop, self.indices.step
        return _core.CaseRange(self.op, self.dtype, self.family, self.seed, start, stop, step)

    def intakes(self) -> list[Intake]:
        return [intake_of(name, self.given, self.timeout) for name in self.allowances]

    def subjects(self, in_tiles: bool = False) -> list[_core.SubjectUnderTest]:
        return [
            host_of(name).under_test(
                name, allowance, self.timeout, (name, self.op, self.dtype), in_tiles=in_tiles
            )
            for name, allowance in self.allowances.items()
        ]

    def fitted_to(self, intake: Intake) -> limited.FittedFamily:
        return limited.FittedFamily(self.op, self.dtype, self.family, self.seed, intake)


def intake_of(subject: str, given: Limits, timeout: float) -> Intake:
    """From now on, this process holds the subject to it."""
    host_of(subject).narrow(subject, given)
    return host_of(subject).intake(subject, timeout)


@dataclass
class Found:
    summaries: list[_core.Summary]
    """One for each of the shard's subjects."""
    calls: dict[str, _core.TestCase] = field(default_factory=dict)
    """A search's, by the key of their witness."""
    outputs_tried: int = 0
    """By a search."""


@dataclass(frozen=True)
class Planner:
    """Cuts each stage of one op and dtype into shards."""

    op: str
    dtype: str
    policy: Policy
    seed: int
    timeout: float
    given: Limits = field(default_factory=Limits)

    def shard(
        self,
        stage: Stage,
        family: str,
        indices: range,
        subjects: Sequence[str],
        depth: float,
        **more: Any,
    ) -> Shard:
        pair = self.op, self.dtype
        allowances = {name: self.policy.allowance(Where(*pair, name, family)) for name in subjects}
        more["given"] = self.given
        return Shard(
            stage, *pair, family, self.seed, indices, allowances, self.timeout, depth, **more
        )

    def checks(
        self, subjects: Sequence[str], profile: Profile, families: Sequence[str] = ()
    ) -> Iterator[Shard]:
        """Of the named families, or of all."""
        known = family_names([self.op]) if families else []
        wanted = [choose(f"family for {self.op}:", name, known) for name in families]
        for family in _core.families(self.op, self.dtype):
            if wanted and family.name not in wanted:
                continue
            quick, count = (case_count(self.op, family, each) for each in (Profile.QUICK, profile))
            size = max(quick, math.ceil((count - quick) / _MOST_FURTHER_SHARDS))
            for first, end in pairwise([0, *range(quick, count, size), count]):
                yield self.shard("checks", family.name, range(first, end), subjects, first / count)

    def survey(self, subjects: Sequence[str]) -> Iterator[Shard]:
        """A sample of the quick cases."""
        for family in _core.families(self.op, self.dtype):
            if indices := range(*_core.sample_of(self.op, self.dtype, family, self.seed)):
                yield self.shard("checks", family.name, indices, subjects, 0)

    def replays(self, subjects: Sequence[str], calls: Sequence[_core.TestCase]) -> Iterator[Shard]:
        for first in range(0, len(calls), _REPLAYS_PER_SHARD):
            some = calls[first : first + _REPLAYS_PER_SHARD]
            indices = range(first, first + len(some))
            yield self.shard("replays", "replay", indices, subjects, -1, calls=some)

    def sweeps(self, subject: str) -> Iterator[Shard]:
        """Raises ValueError if the op or the dtype cannot be swept."""
        blocks = range(_core.sweep_blocks(self.op, self.dtype))
        for first in blocks[::BLOCKS_PER_SHARD]:
            some = blocks[first : first + BLOCKS_PER_SHARD]
            yield self.shard("sweeps", "sweep", some, [subject], first / len(blocks))

    def searches(self, subject: str, count: int, effort: Effort) -> Iterator[Shard]:
        for number in range(count):
            indices, depth = range(number, number + 1), (number + 0.1) / count
            yield self.shard("searches", "search", indices, [subject], depth, effort=effort)


def checks_of(
    subjects: Mapping[tuple[str, str], Sequence[str]],
    families: Sequence[str],
    profile: Profile,
    seed: int,
    timeout: float,
    policy: Policy,
    given: Limits | None = None,
) -> list[Shard]:
    """Of each op and dtype, for the subjects that offer it. Raises ValueError if there are none."""
    given = given or Limits()
    shards = [
        shard
        for pair, offering in subjects.items()
        for shard in Planner(*pair, policy, seed, timeout, given).checks(
            offering, profile, families
        )
    ]
    if not shards:
        raise ValueError(f"{', '.join(families)} has no inputs in these dtypes")
    return shards


def _replay(shard: Shard, subject: _core.SubjectUnderTest, intake: Intake) -> _core.Summary:
    """A case may have been saved for another subject, or under wider limits."""
    total, objection = _core.Summary(), ""
    for index, call in zip(shard.indices, shard.calls, strict=True):
        is_limited = intake.is_limited and call.name in SIGNATURES
        if is_limited and (found := limited.objection_to(call, intake)):
            objection = f"{found}, but it takes {intake.limits.in_words()}"
            continue
        summary = _core.replay(call, subject)
        summary.attribute_to(shard.family, index)
        total.merge(summary)
    return limited.outside(objection) if objection and not total.calls else total


def _check(shard: Shard, intakes: Sequence[Intake]) -> list[_core.Summary]:
    """Subjects with no limits share each case's references."""
    subjects = list(zip(shard.subjects(), intakes, strict=True))
    free = [subject for subject, intake in subjects if not intake.is_limited]
    shared = iter(shard.cases.grade(free) if free else ())
    return [
        shard.fitted_to(intake).grade(shard.indices, subject) if intake.is_limited else next(shared)
        for subject, intake in subjects
    ]


def _sweep(shard: Shard, intake: Intake) -> _core.Summary:
    pair, blocks = (shard.op, shard.dtype), shard.indices
    if intake.is_limited:
        subjects = (shard.subjects(in_tiles)[0] for in_tiles in (False, True))
        return shard.fitted_to(intake).sweep(blocks, *subjects)
    return _core.sweep(*pair, blocks.start, blocks.stop, shard.subjects()[0])


def _search(shard: Shard, intake: Intake) -> Found:
    seed, effort = (shard.seed + (shard.indices.start << 48)) % 2**64, shard.effort
    (subject,), limits = shard.subjects(), (effort.seconds, effort.most_outputs, effort.is_guided)
    if intake.is_limited:
        search = limited_search.Search(shard.op, shard.dtype, seed, intake)
        search.run(subject, *limits)
        return Found([search.summary], search.calls, search.summary.outputs)
    summary, calls, tried = _core.search(shard.op, shard.dtype, seed, *limits, subject)
    return Found([summary], calls, tried)


def perform(shard: Shard) -> Found:
    intakes = shard.intakes()
    if shard.stage == "checks":
        return Found(_check(shard, intakes))
    if shard.stage == "replays":
        pairs = zip(shard.subjects(), intakes, strict=True)
        return Found([_replay(shard, subject, intake) for subject, intake in pairs])
    if shard.stage == "sweeps":
        return Found([_sweep(shard, intakes[0])])
    return _search(shard, intakes[0])
