"""Shrinks each failure to a small case, and keeps one of each sort."""

import json
import math
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

from lastbit import _core
from lastbit._checks.cases import SavedCase
from lastbit._checks.limited import FittedFamily
from lastbit._checks.results import Graded
from lastbit._checks.shards import intake_of
from lastbit._grading.budgets import Policy, Where
from lastbit._names import INTEGRAL_DTYPES, SIGNATURES
from lastbit._subjects import snippets
from lastbit._subjects.adapter import Recipe
from lastbit._subjects.client import Allowance, host_of
from lastbit._subjects.intake import Intake
from lastbit._subjects.limits import Limits
from lastbit._subjects.names import anchored
from lastbit._system.workers import Workers
from lastbit_results.faults import FATAL, MILDER_THAN_OVER_NOISE, SIZED
from lastbit_results.schema import Finding, Witness

_WORST = "worst"
_SECONDS_TO_SHRINK = 20.0
"""Shrinking may make thousands of calls, too many for a kernel that is interpreted or compiled."""


@dataclass(frozen=True)
class _Failure:
    """One kind of fault in one family, and where its witness came from."""

    where: Where
    kind: str
    count: int
    witness: _core.Witness
    call: _core.TestCase | None
    """None if the family makes it."""
    allowance: Allowance
    seed: int
    timeout: float
    given: Limits


def _key(summary: _core.Summary, kind: str) -> str:
    """An error's best witness is the largest once cancellation is allowed for."""
    is_tightest = kind == _WORST and "tightest" in summary.witnesses
    return "tightest" if is_tightest else summary.key_to_show(kind)


def _explanation(witness: _core.Witness, call: _core.TestCase) -> str:
    """With the inputs printed whole, unless the witness lists every value already."""
    lines, listed = [witness.explain()], witness.record()["inputs"]
    for place in call.placements()[: -len(call.program["nodes"])]:
        name, count = place["name"], math.prod(place["shape"])
        is_in_call = name not in listed and call.name in SIGNATURES
        if count > len(listed.get(name, ())) and not is_in_call:
            lines.append(textwrap.indent(f"all of {name}:\n{call.printed_input(name)}", "  "))
    return "\n".join(lines)


def _generated(where: Where, seed: int, witness: _core.Witness, intake: Intake) -> _core.TestCase:
    op, dtype = where[:2]
    if intake.is_limited:
        return FittedFamily(op, dtype, witness.family, seed, intake).call(witness)
    return _core.make_test_case(op, dtype, witness.family, seed, witness.case_index)


def _intake(task: tuple[str, Limits, float]) -> Intake:
    return intake_of(*task)


def _note_limits(graded: Sequence[Graded], timeout: float, workers: Workers) -> None:
    graded = [each for each in graded if each.shard]
    given = {each.result["subject"]: each.given for each in graded}
    tasks = [(subject, limits, timeout) for subject, limits in given.items()]
    intakes = dict(zip(given, workers.map(_intake, tasks), strict=True))
    for each in graded:
        each.intake = intakes[each.result["subject"]]
        if each.intake.is_limited:
            each.result["limits"] = each.intake.in_words()


def _shrink(failure: _Failure) -> tuple[Finding, SavedCase]:
    kind, witness = failure.kind, failure.witness
    subject, family, index = str(failure.where.subject), witness.family, witness.case_index
    intake = intake_of(subject, failure.given, failure.timeout)
    call = failure.call or _generated(failure.where, failure.seed, witness, intake)
    under_test = partial(host_of(subject).under_test, subject, failure.allowance)

    # A call that hangs costs the whole time limit, and shrinking makes many.
    seconds = failure.timeout / 10 if kind == "time_out" else failure.timeout
    patience = (
        math.inf if intake.parameters is None else max(_SECONDS_TO_SHRINK, 2 * failure.timeout)
    )
    key = "tightest" if kind == _WORST else kind
    small = _core.shrink(call, under_test(seconds, patience=patience), key)
    again = _core.replay(small, under_test(failure.timeout))
    again.attribute_to(family, index)
    if recurs := kind in again.witnesses:
        call, witness = small, again.witnesses[_key(again, kind)]

    case = SavedCase(anchored(subject), failure.allowance, kind, call, failure.given)
    record = witness.record()
    recipe = host_of(subject).recipe(subject, call, failure.timeout)
    inputs = call.placements()[: -len(call.program["nodes"])]
    finding: Finding = {
        "kind": kind,
        "count": failure.count,
        "families": [family],
        "elements": max(math.prod(x["shape"]) for x in inputs if x["dtype"] not in INTEGRAL_DTYPES),
        "recurs": recurs,
        "witness": cast(Witness, record),
        "explanation": _explanation(witness, call),
        "case": case.file_name,
        "snippet": "",
    }
    if recipe:
        finding["snippet"] = snippets.write(
            call, Recipe(**recipe), finding["witness"], case.file_name
        )
    return finding, case


def _class_of(number: str) -> str:
    return number if number in ("nan", "inf", "-inf") else "finite"


def sort_of(finding: Finding) -> object:
    """What shrunk cases have in common if they are likely to have one cause."""
    witness = finding["witness"]
    if finding["kind"] in _core.conventions():
        return finding["kind"]
    elements = {
        (name, *map(_class_of, re.findall(r"[^(), ]+", element)))
        for name, listed in witness["inputs"].items()
        for element in listed
    }
    outcome = re.sub(r"\d+", "", witness["message"]) or tuple(
        map(_class_of, (witness["got"], witness["rounded"]))
    )
    place = witness.get("output"), witness["part"]
    return finding["kind"], place, frozenset(elements), outcome, finding["elements"] > 64


def _kinds(graded: Graded, with_worst: bool) -> Iterator[tuple[str, str, int]]:
    """A family, a kind and a count for each case to shrink."""
    op, dtype, total = graded.result["op"], graded.result["dtype"], graded.total
    # A case of millions of elements hardly shrinks, and is worth its file only if no other has the
    # fault.
    families = _core.families(op, dtype) if op in SIGNATURES else []
    costly = {family.name for family in families if family.is_costly}
    cheap = {f: s for f, s in graded.families.items() if f not in costly}
    seen = {fault for summary in cheap.values() for fault in summary.faults}
    for family, summary in graded.families.items():
        for fault, count in summary.faults.items():
            is_outshone = fault in MILDER_THAN_OVER_NOISE and "over_noise" in summary.faults
            if fault in ("undecided", *FATAL) or is_outshone:
                continue
            if family in cheap or fault not in seen:
                yield family, fault, count
    # What is replayed is saved already, and must not hide the worst of the new inputs.
    fresh = {f: s for f, s in cheap.items() if with_worst and f != "replay"}
    if fresh := {f: s for f, s in fresh.items() if "tightest" in s.witnesses}:
        family = max(fresh, key=lambda f: (fresh[f].max_budget_share, fresh[f].ulps_needed))
        if not fresh[family].faults.keys() & set(SIZED):
            yield family, _WORST, 1
    # These are dear to shrink or all alike, so only the shortest of each kind is.
    for kind, count in (total.faults | total.conventions).items():
        if kind in (*FATAL, *total.conventions):
            found = {f: s.witnesses.get(kind) for f, s in graded.families.items()}
            lengths = {family: each.row_length for family, each in found.items() if each}
            yield min(lengths, key=lengths.__getitem__), kind, count


def _distinct(found: Sequence[tuple[Finding, SavedCase]]) -> list[tuple[Finding, SavedCase]]:
    groups: dict[object, list[tuple[Finding, SavedCase]]] = {}
    for pair in found:
        groups.setdefault(sort_of(pair[0]), []).append(pair)
    kept = []
    for group in groups.values():
        finding, case = min(group, key=lambda p: (p[0]["elements"], len(json.dumps(p[1].content))))
        finding["count"] = sum(each["count"] for each, _ in group)
        finding["families"] = [family for each, _ in group for family in each["families"]]
        kept.append((finding, case))
    return kept


def attach(
    graded: Sequence[Graded],
    policy: Policy,
    seed: int,
    timeout: float,
    workers: Workers,
    worst_of: Collection[str] = (),
) -> list[SavedCase]:
    """Fills in each result's findings, and returns the cases that they name.

    The subjects in `worst_of` get their worst case too, even if it is no fault.
    """
    _note_limits(graded, timeout, workers)
    owners, failures = [], []
    for index, each in enumerate(graded):
        op, dtype, subject = each.result["op"], each.result["dtype"], each.result["subject"]
        for family, kind, count in _kinds(each, subject in worst_of):
            where, key = Where(op, dtype, subject, family), _key(each.families[family], kind)
            source = each.families[family].witnesses[key], each.calls.get(family, {}).get(key)
            owners.append(index)
            allowance = policy.allowance(where)
            failures.append(
                _Failure(where, kind, count, *source, allowance, seed, timeout, each.given)
            )

    shrunk = workers.map(_shrink, failures, "Shrinking")
    saved = []
    for index, each in enumerate(graded):
        own = _distinct(
            [pair for owner, pair in zip(owners, shrunk, strict=True) if owner == index]
        )
        each.result["findings"] = [finding for finding, _ in own]
        saved += [case for _, case in own]
    return saved


def cases_of_witnesses(graded: Sequence[Graded], policy: Policy) -> Iterator[SavedCase]:
    """Gives a file to each witness that has no other way to be replayed.

    Those of a subject with limits have none, once its findings are attached.
    """
    for each in graded:
        result = each.result
        for key, witness in result["total"]["witnesses"].items():
            where = Where(result["op"], result["dtype"], result["subject"], witness["family"])
            if witness["family"] in each.calls:
                call = each.calls[witness["family"]][key]
            elif each.shard and each.intake.is_limited:
                call = _generated(where, each.shard.seed, each.total.witnesses[key], each.intake)
            else:
                continue
            allowance = policy.allowance(where)
            case = SavedCase(anchored(result["subject"]), allowance, key, call, each.given)
            witness["case"] = case.file_name
            yield case
