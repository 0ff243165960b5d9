"""Compares two revisions of a kernel for named ops."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from lastbit._declared.finding import Terms
from lastbit._gate import accuracy, calls, terms
from lastbit._gate.findings import Findings, Loaded
from lastbit._gate.subjects import Subject
from lastbit._names import dtypes_of
from lastbit._subjects.client import DEFAULT_TIMEOUT, host_of
from lastbit._subjects.intake import Intake
from lastbit._system.workers import Workers


def _load(ops: Sequence[str], subject: str | None) -> Loaded:
    if subject is None:
        return Loaded(is_absent=True)
    try:
        for op in ops:
            host_of(subject).refusal(subject, op, dtypes_of(op)[0], DEFAULT_TIMEOUT)
    except ValueError as error:
        return Loaded.failure(error, subject)
    return Loaded()


def _intake(subject: str) -> Intake:
    return host_of(subject).intake(subject, DEFAULT_TIMEOUT)


def compare(
    subject: Subject,
    trees: Sequence[Path],
    settings: accuracy.Settings,
    workers: Workers,
    found: Findings,
) -> None:
    base, head = (subject.within(tree) for tree in trees)
    if subject.is_python:
        sides = workers.map(partial(_load, subject.ops), [base, head])
        if not found.admit(subject, sides[0], sides[1]):
            return
        base, head = (
            s if side.is_there else None for s, side in zip((base, head), sides, strict=True)
        )
    elif head is None:
        raise ValueError(f"HEAD has no file for {subject}; give it from the repository's root")

    graded = accuracy.compare(base, head, replace(settings, ops=subject.ops), workers)
    if not (base and head and subject.is_python):
        for each in graded:
            found.add(subject, each)
        return
    before, after = workers.map(_intake, [base, head])
    narrowings = terms.narrowings(Terms(before.limits), Terms(after.limits))
    for each in graded:
        row = found.add(subject, each, narrowings)
        if None not in (row.base_ulps, row.head_ulps):
            call = row.op, calls.workload_for(row.op, before), row.dtype
            old, new = (partial(calls.named_op, side, *call) for side in (base, head))
            found.to_time.append(calls.Pair(row.name, old, new, row.fails_in_base))
