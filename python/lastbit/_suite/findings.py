"""Shrinks each failure to a small case, and keeps one of each sort."""

import json
import math
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from lastbit import _core
from lastbit._names import SIGNATURES
from lastbit._subjects import snippets
from lastbit._subjects.adapter import Recipe
from lastbit._subjects.client import host_of
from lastbit._subjects.names import anchored
from lastbit._suite import cases
from lastbit._suite.accuracy import Graded
from lastbit._suite.budgets import Allowance, Policy, Where, to_core
from lastbit._suite.workers import Workers
from lastbit_reports.faults import SIZED
from lastbit_reports.results import Finding, Summary, Witness

_FATAL = ("crash", "time_out")
_WORST = "worst"


@dataclass(frozen=True)
class _Lead:
    op: str
    dtype: str
    subject: str
    kind: str
    count: int
    witness: Witness
    seed: int
    scenario: str | None
    allowance: Allowance
    timeout: float


def _key(summary: Summary, kind: str) -> str:
    """An error's best witness is the largest once cancellation is allowed for."""
    has_size = kind in SIZED or (kind == _WORST and "tightest" in summary["witnesses"])
    return "tightest" if has_size else kind


def _explanation(lead: _Lead, witness: Witness, scenario: str) -> str:
    """With the inputs printed whole, unless the witness lists every value already."""
    lines = [_core.explain_witness(json.dumps(witness), lead.dtype)]
    inputs = zip(
        SIGNATURES[lead.op].inputs,
        json.loads(scenario)["inputs"],
        _core.printed_inputs(scenario),
        strict=True,
    )
    for name, array, printed in inputs:
        if len(array["real"]) > len(witness["inputs"].get(name, ())):
            lines.append(textwrap.indent(f"all of {name}:\n{printed}", "  "))
    return "\n".join(lines)


def _follow(lead: _Lead) -> tuple[Finding, cases.SavedCase]:
    host = host_of(lead.subject)
    budget = to_core(lead.allowance, lead.dtype)
    witness = lead.witness
    origin = (witness["family"], lead.seed, witness["case_index"])
    scenario = lead.scenario or _core.scenario(lead.op, lead.dtype, *origin)

    # A call that hangs costs the whole time limit, and shrinking makes many.
    seconds = lead.timeout / 10 if lead.kind == "time_out" else lead.timeout
    key = "tightest" if lead.kind == _WORST else lead.kind
    small = _core.shrink(scenario, host.entrant(lead.subject, budget, seconds), key)
    again: Summary = json.loads(
        _core.replay(small, host.entrant(lead.subject, budget, lead.timeout))
    )
    recurs = lead.kind in again["witnesses"]
    if recurs:
        scenario = small
        witness = again["witnesses"][_key(again, lead.kind)]
        witness["family"], witness["case_index"] = origin[0], origin[2]

    call = json.loads(scenario)
    case = cases.of(anchored(lead.subject), lead.allowance, lead.kind, call)
    name = cases.file_name(case)
    fields = host.recipe(lead.subject, lead.op, lead.dtype, call["options"], lead.timeout)
    finding: Finding = {
        "kind": lead.kind,
        "count": lead.count,
        "families": [witness["family"]],
        "elements": max(math.prod(each["shape"]) for each in call["inputs"]),
        "recurs": recurs,
        "witness": witness,
        "explanation": _explanation(lead, witness, scenario),
        "case": name,
        "snippet": snippets.write(call, Recipe(**fields), witness, name) if fields else "",
    }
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
    return finding["kind"], witness["part"], frozenset(elements), outcome, finding["elements"] > 64


def _kinds(graded: Graded, with_worst: bool) -> Iterator[tuple[str, str, int]]:
    """A family, a kind and a count for each case to shrink."""
    total = graded.result["total"]
    # A case of millions of elements hardly shrinks, and is worth its file only if no other has the
    # fault.
    families = _core.families(graded.result["op"], graded.result["dtype"])
    costly = {family.name for family in families if family.is_costly}
    cheap = {f: s for f, s in graded.summaries.items() if f not in costly}
    seen = {fault for summary in cheap.values() for fault in summary["faults"]}
    for family, summary in graded.summaries.items():
        for fault, count in summary["faults"].items():
            if fault not in ("undecided", *_FATAL) and (family in cheap or fault not in seen):
                yield family, fault, count
    # What is replayed is saved already, and must not hide the worst of the new inputs.
    fresh = {f: s for f, s in cheap.items() if "tightest" in s["witnesses"] and f != "replay"}
    if with_worst and fresh:
        family = max(fresh, key=lambda f: (fresh[f]["max_budget_share"], fresh[f]["ulps_needed"]))
        if not fresh[family]["faults"].keys() & set(SIZED):
            yield family, _WORST, 1
    # These are dear to shrink or all alike, so only the shortest of each kind is.
    for kind, count in {**total["faults"], **total["conventions"]}.items():
        if kind in (*_FATAL, *total["conventions"]):
            witnesses = {
                f: s["witnesses"][kind]
                for f, s in graded.summaries.items()
                if kind in s["witnesses"]
            }
            yield min(witnesses, key=lambda family: witnesses[family]["row_length"]), kind, count


def _distinct(
    found: Sequence[tuple[Finding, cases.SavedCase]],
) -> list[tuple[Finding, cases.SavedCase]]:
    groups: dict[object, list[tuple[Finding, cases.SavedCase]]] = {}
    for pair in found:
        groups.setdefault(sort_of(pair[0]), []).append(pair)
    kept = []
    for group in groups.values():
        finding, case = min(group, key=lambda pair: (pair[0]["elements"], len(json.dumps(pair[1]))))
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
) -> list[cases.SavedCase]:
    """Fills in each result's findings, and returns the cases that they name.

    The subjects in `worst_of` get their worst case too, even if it is no fault.
    """
    owners, leads = [], []
    for index, each in enumerate(graded):
        op, dtype, subject = each.result["op"], each.result["dtype"], each.result["subject"]
        for family, kind, count in _kinds(each, subject in worst_of):
            summary = each.summaries[family]
            key = _key(summary, kind)
            allowance = policy.allowance(Where(op, dtype, subject, family))
            source = (summary["witnesses"][key], seed, each.calls.get(family, {}).get(key))
            owners.append(index)
            leads.append(_Lead(op, dtype, subject, kind, count, *source, allowance, timeout))

    followed = workers.map(_follow, leads, "Shrinking")
    saved = []
    for index, each in enumerate(graded):
        own = _distinct(
            [pair for owner, pair in zip(owners, followed, strict=True) if owner == index]
        )
        each.result["findings"] = [finding for finding, _ in own]
        saved += [case for _, case in own]
    return saved
