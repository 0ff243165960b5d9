"""Finds out which subjects can run here, and what each offers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lastbit import _core
from lastbit._names import KERNELS, SIGNATURES, dtypes_of, split_dtypes, unique
from lastbit._subjects.client import host_of
from lastbit._subjects.limits import Limits
from lastbit._subjects.names import (
    NO_SUCH_DTYPE,
    NO_SUCH_OP,
    is_built_in,
    is_own,
    own_subjects,
    subjects_of,
)
from lastbit._system.workers import Workers
from lastbit_results.schema import NotOffered

# Most kernels called log1p are real, and cannot say so.
_ON_REQUEST = {("log1p", "complex64"), ("log1p", "complex128")}


@dataclass
class Offers:
    subjects: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    """Those that offer each op and dtype."""
    descriptions: dict[str, str] = field(default_factory=dict)
    """Of the subjects that are not lastbit's own."""
    not_offered: list[NotOffered] = field(default_factory=list)
    unmet: list[NotOffered] = field(default_factory=list)
    """The refusals that leave unchecked what the user asked for by name."""

    def add(self, op: str, dtype: str, subject: str, refusal: str | None) -> None:
        if refusal is None:
            self.subjects.setdefault((op, dtype), []).append(subject)
        else:
            self.not_offered.append(
                {"op": op, "dtype": dtype, "subject": subject, "reason": refusal}
            )

    def require_some(self) -> None:
        if not self.subjects and not self.not_offered:
            raise _core.Unavailable("nothing was graded: the subjects have no dtype in common")
        if not self.subjects:
            first = self.not_offered[0]
            hint = "; name another with --subject" if is_own(first["subject"]) else ""
            raise _core.Unavailable(
                f"nothing was graded: {first['subject']} does not offer {first['op']} in "
                f"{first['dtype']}, since {first['reason']}{hint}"
            )


@dataclass(frozen=True)
class _Inquiry:
    subject: str
    pairs: list[tuple[str, str]]
    names_dtypes: bool
    timeout: float
    given: Limits


def _typed_as(inquiry: _Inquiry) -> str:
    """Nothing in a plain function's symbol says whether it takes a float or a double."""
    named = {dtype for _, dtype in inquiry.pairs} if inquiry.names_dtypes else set()
    if {"float32", "float64"} <= named:
        raise ValueError(
            f"{inquiry.subject} is a plain C function, so it has one type; give --dtype float32 "
            "for float f(float), or --dtype float64 for double f(double)"
        )
    return "float64" if "float64" in named else "float32"


def _as_declared(inquiry: _Inquiry, declared: Sequence[str]) -> list[tuple[str, str]]:
    """A declaration adds its dtypes to the usual ones, and may say what the output is in."""
    pairs = []
    for op, dtype in inquiry.pairs:
        from_it = [each for each in declared if split_dtypes(each)[0] == dtype]
        pairs += [(op, each) for each in from_it or [dtype]]
    for op in () if inquiry.names_dtypes else unique(op for op, _ in inquiry.pairs):
        pairs += [(op, each) for each in declared if SIGNATURES[op].accepts(each)]
    return pairs


def _inquire(inquiry: _Inquiry) -> tuple[str, dict[tuple[str, str], str | None]]:
    """The description, and the refusal for each op and dtype."""
    host = host_of(inquiry.subject)
    host.narrow(inquiry.subject, inquiry.given)
    loaded = host.load(inquiry.subject, inquiry.timeout)
    only = _typed_as(inquiry) if loaded["is_untyped"] else None
    return loaded["description"], {
        (op, dtype): f"it is a plain C function, taken to be in {only}"
        if only not in (None, dtype)
        else host.refusal(inquiry.subject, op, dtype, inquiry.timeout)
        for op, dtype in dict.fromkeys(_as_declared(inquiry, loaded["dtypes"]))
    }


def _unmet(offers: Offers, names_ops: bool, names_dtypes: bool) -> list[NotOffered]:
    """Of several built-in subjects, one may lack an op that another has."""
    offered = {(op, subject) for (op, _), some in offers.subjects.items() for subject in some}

    def is_unmet(op: str, subject: str, reason: str) -> bool:
        if names_dtypes and reason != NO_SUCH_OP:
            return True
        if is_built_in(subject):
            return names_ops and all(op != other for other, _ in offered)
        return (op, subject) not in offered

    return [r for r in offers.not_offered if is_unmet(r["op"], r["subject"], r["reason"])]


def find(
    ops: Sequence[str],
    dtypes: Sequence[str],
    subjects: Sequence[str],
    timeout: float,
    workers: Workers,
    *,
    names_ops: bool = True,
    given: Limits | None = None,
) -> Offers:
    """Raises Unavailable for a subject that cannot run here."""
    pairs = [(op, dtype) for op in ops for dtype in dtypes_of(op, dtypes)]
    named = {op: subjects_of(op, subjects) for op in ops}
    others = unique(each for op in ops for each in named[op] if not is_own(each))
    inquiries = [_Inquiry(each, pairs, bool(dtypes), timeout, given or Limits()) for each in others]

    offers = Offers()
    refusals = {}
    for subject, (text, answers) in zip(others, workers.map(_inquire, inquiries), strict=True):
        offers.descriptions[subject], refusals[subject] = text, answers
    declared = [pair for answers in refusals.values() for pair in answers]
    for op, dtype in dict.fromkeys([*pairs, *declared]):
        for subject in named[op]:
            if (op, dtype) not in refusals.get(subject, pairs):
                continue
            if is_own(subject):
                lack = None if dtype in _core.dtypes() else NO_SUCH_DTYPE
                offers.add(op, dtype, subject, lack if op in KERNELS else NO_SUCH_OP)
            elif (op, dtype) in _ON_REQUEST and not dtypes:
                offers.add(op, dtype, subject, "it is graded only if --dtype names it")
            else:
                offers.add(op, dtype, subject, refusals[subject][op, dtype])
    offers.unmet = _unmet(offers, names_ops, bool(dtypes))
    return offers


def describe(offers: Offers, op: str) -> dict[str, str]:
    return {**own_subjects(op), **offers.descriptions}
