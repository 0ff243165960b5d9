"""Gathers what the grading of each subject shows, under the rules that all kinds share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from lastbit._gate.accuracy import Comparison
from lastbit._gate.calls import Pair
from lastbit._gate.subjects import Subject

_NOT_THERE = ("unknown function", "with @lastbit.subject(reference=")
"""The error of a file that loads, but lacks the kernel, has one of these."""


@dataclass(frozen=True)
class Loaded:
    """What came of loading a subject in one revision."""

    is_absent: bool = False
    error: str = ""

    @classmethod
    def failure(cls, error: ValueError, subject: str) -> "Loaded":
        reason = str(error).removeprefix(f"cannot load {subject}: ")
        return cls(any(words in reason for words in _NOT_THERE), reason)

    @property
    def is_there(self) -> bool:
        return not (self.is_absent or self.error)

    @property
    def is_broken(self) -> bool:
        return bool(self.error) and not self.is_absent


@dataclass
class Findings:
    accepts_changes: bool
    wants_times: bool
    comparisons: list[Comparison] = field(default_factory=list)
    to_time: list[Pair] = field(default_factory=list)
    not_timed: dict[str, str] = field(default_factory=dict)
    """The reason for each."""
    commands: list[str] = field(default_factory=list)
    """Each shows a failure in full, in a checkout of HEAD."""
    wants_accepting: bool = False
    """Whether something is held against HEAD that its author may well have meant."""

    def _add_whole(self, subject: Subject, row: Comparison) -> None:
        self.comparisons.append(replace(row, subject=str(subject)))

    def admit(self, subject: Subject, base: Loaded, head: Loaded) -> bool:
        """Whether there is anything to grade. Raises ValueError if neither side has the subject."""
        if not (base.is_there or head.is_there):
            why = head.error or base.error or "neither has that file, from the repository's root"
            hint = "; for a named op, give --op" * (_NOT_THERE[1] in why)
            raise ValueError(f"cannot load {subject} in BASE or in HEAD: {why}{hint}")
        if head.is_broken:
            reasons = [f"HEAD cannot load it: {head.error}"]
            self._add_whole(subject, Comparison("", "", "worse", None, None, reasons))
            return False
        if base.is_broken:
            self.wants_accepting |= not self.accepts_changes
            row = Comparison(
                "", "", "inconclusive", None, None, [f"BASE cannot load it: {base.error}"]
            )
            self._add_whole(subject, replace(row, verdict="added") if self.accepts_changes else row)
        return True

    def add(self, subject: Subject, row: Comparison, narrowings: Sequence[str] = ()) -> Comparison:
        """`narrowings` are the ways in which HEAD's declaration promises less."""
        verdict, reasons = row.verdict, row.reasons
        if verdict == "removed" and not self.accepts_changes:
            verdict, reasons, self.wants_accepting = "worse", ["it is no longer offered"], True
        elif narrowings and verdict not in ("added", "removed"):
            reasons = [*narrowings, *reasons]
            self.wants_accepting |= not self.accepts_changes
            verdict = verdict if self.accepts_changes or verdict == "worse" else "narrowed"
        row = replace(row, verdict=verdict, reasons=reasons, subject=str(subject))
        self.comparisons.append(row)
        return row
