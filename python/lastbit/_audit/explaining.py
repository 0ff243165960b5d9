"""The text of an audit's verdict, which fits one screen however many calls there are."""

import math
from collections import defaultdict
from collections.abc import Sequence

from lastbit._audit import auditor
from lastbit._audit.tally import Tally, severity
from lastbit._verify import diagnosis
from lastbit._verify.explaining import counted, element
from lastbit_results.audits import AuditedCall, innermost
from lastbit_results.formatting import number, printable, ratio
from lastbit_results.schema import Verdict

Facts = list[tuple[str, str]]

_MOST_GROUPS = 3
_GIVE_A_REFERENCE = "to judge a kernel of your own, declare it or name it in references="
_HINTS = {
    auditor.UNSEEN: _GIVE_A_REFERENCE,
    auditor.NO_REFERENCE: _GIVE_A_REFERENCE,
    auditor.RANDOM: "if that is dropout, call eval() on the model",
    auditor.RAN_EAGERLY: "audit the model without torch.compile, and give compiled parts to verify",
}


def _title(module: str) -> str:
    return f"module {module}" if module.isdigit() else printable(module) or "the model"


def _place(call: AuditedCall) -> str:
    return f"{call.op} in {_title(call.module)}"


def _labelled(label: str, lines: Sequence[str]) -> Facts:
    return [("" if at else label, line) for at, line in enumerate(lines)]


def _grouped(calls: Sequence[AuditedCall]) -> list[str]:
    """A line for each op, which names the first of its calls."""
    groups: dict[tuple[str, str], list[AuditedCall]] = defaultdict(list)
    for call in calls:
        groups[call.op, call.reason if call.verdict == "undecided" else ""].append(call)
    lines = [
        f"{_place(first)} {first.reason}" + (f" (and {len(rest):,} more like it)" if rest else "")
        for first, *rest in list(groups.values())[:_MOST_GROUPS]
    ]
    left = sum(map(len, list(groups.values())[_MOST_GROUPS:]))
    return lines + [f"and {counted(left, 'other call')}"] * (left > 0)


def _of_worst(tally: Tally) -> Facts:
    if not (call := tally.worst):
        return []
    where = f"call {call.index}" + f", at {call.line}" * bool(call.line)
    facts = [("worst call", f"{_place(call)} {call.reason}")]
    facts.append(("", f"{where}: {call.inputs}" if call.inputs else where))
    if output := tally.worst_output:
        facts.append(("", element(output)))
        if call.verdict == "failed":
            facts.append(("", diagnosis.location(output)))
    return facts


def _share(drift: float) -> str:
    return "an infinity or a NaN" if math.isinf(drift) else f"{number(drift, 2)} of its norm"


def _of_drift(tally: Tally) -> Facts:
    root, lines = tally.modules[""], []
    if root.drift is not None:
        lines.append(f"the output differs from a float64 run by {_share(root.drift)}")
        lines[0] += ", without the calls that have no float64 form" * root.is_partial
    if leaves := [each for each in innermost(tally.modules) if each.name and each.own_ulps]:
        most = max(leaves, key=lambda each: each.own_ulps or 0)
        lines.append(
            f"of the innermost modules, {_title(most.name)} ({printable(most.kind)}) adds most: "
            f"1% of its outputs are {ratio(most.own_ulps or 0)} ULP or more off"
        )
    return _labelled("drift", lines)


def _remarks(calls: Sequence[AuditedCall]) -> Facts:
    lines = []
    if first := next((call for call in calls if call.overflowed), None):
        lines.append(
            f"{_place(first)} is the first to overflow, in {counted(first.overflowed, 'output')}"
        )
    if left := sum(call.outputs - call.judged for call in calls if call.verdict == "passed"):
        outputs = counted(sum(call.outputs for call in calls if call.verdict == "passed"), "output")
        lines.append(f"of the passed calls' {outputs}, {left:,} could not be judged")
    return _labelled("remark", lines)


def conclude(tally: Tally) -> tuple[Verdict, str, Facts]:
    """The verdict, its sentence, and the facts below it."""
    calls, model = tally.calls, printable(tally.modules[""].kind)
    if not calls:
        return "undecided", f"{model} made no floating call", []
    failed = sorted((x for x in calls if x.verdict == "failed"), key=severity, reverse=True)
    undecided = [call for call in calls if call.verdict == "undecided"]
    hints = (_HINTS.get(call.op) or _HINTS.get(call.reason) for call in undecided)
    facts = [
        *_of_worst(tally),
        *_labelled("also failed", _grouped(failed[1:])),
        *_labelled("undecided", _grouped(undecided)),
        *_labelled("hint", list(dict.fromkeys(filter(None, hints)))),
        *_of_drift(tally),
        *_remarks(calls),
    ]
    passed = len(calls) - len(failed) - len(undecided)
    whole = f"{counted(len(calls), 'call')} in {model}"
    if failed:
        others = f"{passed:,} passed" + f", and {len(undecided):,} undecided" * bool(undecided)
        return "failed", f"{len(failed):,} of {whole} failed, with {others}", facts
    if undecided:
        return (
            "undecided",
            f"{len(undecided):,} of {whole} could not be judged; {passed:,} passed",
            facts,
        )
    return "passed", f"{passed:,} of {whole} passed", facts
