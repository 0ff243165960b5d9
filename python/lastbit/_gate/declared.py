"""Compares two revisions of declared kernels.

HEAD's kernel is held to BASE's declaration, so that it cannot pass by changing its own reference.
"""

import shlex
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import Pipe
from pathlib import Path

from lastbit._core import Unavailable
from lastbit._declared import finding, verifying
from lastbit._declared.client import LOADING_SECONDS, Lost, Process
from lastbit._gate import accuracy, calls, growth, terms
from lastbit._gate.findings import Findings, Loaded
from lastbit._gate.subjects import Subject
from lastbit._names import unique
from lastbit._system.workers import Workers
from lastbit._timing import forks
from lastbit_results.faults import FATAL, OF_ACCURACY
from lastbit_results.schema import KernelInput, KernelResult

_Decision = tuple[accuracy.Verdict, list[str]]


@dataclass(frozen=True)
class _Task:
    """One kernel in one dtype. A side that lacks it has None."""

    subject: Subject
    dtype: str
    seed: int
    base: str | None
    head: str | None
    is_redeclared: bool
    accepts_changes: bool


def _losses(before: KernelResult, after: KernelResult) -> Iterator[str]:
    """On the inputs that both were given, which their time limits may make different ones."""
    earlier = {row["words"]: row for row in before["inputs"]}
    pairs = [(earlier[row["words"]], row) for row in after["inputs"] if row["words"] in earlier]
    was_inaccurate = any(row["fault"] in OF_ACCURACY for row in before["inputs"])

    def is_new(old: KernelInput, new: KernelInput) -> bool:
        if new["fault"] in OF_ACCURACY and was_inaccurate:
            # Chance decides which inputs cross a limit, so only their growth tells.
            return old["state"] != "failed" and new["rms"] > growth.FACTOR * old["rms"]
        return old["state"] != "failed" or (
            new["fault"] not in OF_ACCURACY and old["fault"] in OF_ACCURACY
        )

    judged = [
        (old, new)
        for old, new in pairs
        if old["judged"] and new["judged"] and new["state"] in ("passed", "failed")
    ]
    for old, new in pairs:
        if new["state"] == "failed" and is_new(old, new):
            yield f"{new['words']}: it {new['cause'] or 'is too far off'}"
    for old, new in sorted(judged, key=lambda pair: -pair[1]["worst"]):
        for loss in growth.of_errors((old["worst"], 0), (new["worst"], 0)):
            yield f"{new['words']}: {loss}"
    if judged:
        # Some inputs have few outputs, or equal ones, whose root mean square is as rough as one.
        typical = [
            statistics.median(row["rms"] for row in side) for side in zip(*judged, strict=True)
        ]
        yield from growth.of_errors((0, typical[0]), (0, typical[1]))


def _failure(result: KernelResult) -> str:
    place = dict(result["facts"]).get("input", "").partition("\n")[0]
    sentence = result["sentence"].replace(f"{result['name']} in {result['dtype']}", "it", 1)
    return sentence + f" (input: {place})" * bool(place)


def judge(base: KernelResult | None, head: KernelResult, is_shared: bool = False) -> _Decision:
    """`is_shared` says that BASE fails on HEAD's failure too, which its own run never reached."""
    has_failed = head["verdict"] == "failed"
    if has_failed and base is None:
        return "worse", [f"it is new, and fails: {_failure(head)}"]
    if has_failed and base and base["verdict"] != "failed" and not is_shared:
        return "worse", [_failure(head)]
    if base and (losses := unique(_losses(base, head))):
        return "worse", losses
    if head["verdict"] == "undecided":
        return "inconclusive", [_failure(head)]
    if base is None:
        return "added", []
    if not has_failed:
        is_better = base["verdict"] == "failed" or any(_losses(head, base))
        return "better" if is_better else "same", []
    # A crash ends a verification, so one that both have would hide all that comes after it.
    is_checked = head["judged"] and all(row["fault"] not in FATAL for row in head["inputs"])
    verdict: accuracy.Verdict = "same" if is_checked else "inconclusive"
    return verdict, [f"{accuracy.FAILS_IN_BOTH}: {_failure(head)}"]


def _shares_failure(base: KernelResult, head: verifying.Outcome) -> bool:
    tried = {row["words"] for row in base["inputs"]}
    failed = {row["words"] for row in head.result["inputs"] if row["state"] == "failed"}
    if not head.evidence or base["verdict"] == "failed" or failed & tried:
        return False
    with (
        tempfile.TemporaryDirectory(prefix="lastbit-") as folder,
        suppress(ValueError, Unavailable),
    ):
        case = head.evidence.write(Path(folder), "TMPDIR")
        again = verifying.replay(case, head.evidence.case, base["subject"], LOADING_SECONDS)
        return again["verdict"] == "failed"
    return False


def _attempt(task: _Task, subject: str, declared_by: str | None = None) -> verifying.Outcome:
    """A declaration that is wrong for this dtype is that side's failure, not an error of usage."""
    try:
        return verifying.attempt(
            verifying.Job(subject, task.dtype, task.seed, declared_by=declared_by)
        )
    except ValueError as error:
        result = verifying.without_inputs(subject, "", task.dtype, "failed", str(error))
        return verifying.Outcome(result)


def _verify(task: _Task) -> tuple[accuracy.Comparison, bool]:
    """With whether Triton's interpreter ran it."""
    if task.head is None:
        return accuracy.Comparison("", task.dtype, "removed", None, None, []), False
    base = _attempt(task, task.base).result if task.base else None
    held = _attempt(task, task.head, None if task.accepts_changes else task.base)
    head = held.result
    verdict, reasons = judge(base, head, bool(base and _shares_failure(base, held)))
    if task.is_redeclared and verdict == "worse" and not task.accepts_changes:
        reasons = [f"by BASE's declaration, {reasons[0]}", *reasons[1:]]
    elif task.is_redeclared and not task.accepts_changes:
        own = _attempt(task, task.head).result
        if own["verdict"] != "passed" and (found := judge(base, own))[0] in (
            "worse",
            "inconclusive",
        ):
            head, verdict, reasons = own, found[0], [f"by its new declaration, {found[1][0]}"]
    row = accuracy.Comparison(
        "",
        task.dtype,
        verdict,
        None,
        None,
        reasons,
        base_over_noise=base["worst"] if base else None,
        head_over_noise=head["worst"],
        fails_in_base=bool(base and base["verdict"] == "failed"),
    )
    return row, head["is_interpreted"]


def _sampler(subject: str, example: bytes) -> forks.Sampler:
    # It loads PyTorch, which only the timing process needs.
    from lastbit._declared.tasks import Tasks

    tasks = Tasks(Pipe()[0])
    if tasks.prepare(subject, example)["is_interpreted"]:
        raise forks.NotTimedError(calls.INTERPRETED)
    return partial(tasks.sample, which="kernel")


def _find(subject: str | None) -> tuple[Loaded, dict[str, finding.Declared]]:
    try:
        found = finding.find(subject) if subject else []
    except ValueError as error:
        return Loaded.failure(error, subject or ""), {}
    return Loaded(not found), {each.subject.rpartition(":")[2]: each for each in found}


def _tasks(
    subject: Subject,
    sides: Sequence[finding.Declared | None],
    is_redeclared: bool,
    settings: accuracy.Settings,
    accepts_changes: bool,
) -> Iterator[_Task]:
    """Of one kernel."""
    for dtype in unique(dtype for each in sides if each for dtype in each.dtypes):
        if dtype in settings.dtypes or not settings.dtypes:
            base, head = (each.subject if each and dtype in each.dtypes else None for each in sides)
            is_changed = is_redeclared and bool(base and head)
            yield _Task(
                subject, dtype, settings.seed % 2**63, base, head, is_changed, accepts_changes
            )


def _follow_up(
    task: _Task, row: accuracy.Comparison, is_interpreted: bool, found: Findings
) -> None:
    if row.verdict in ("worse", "inconclusive") and task.is_redeclared:
        found.wants_accepting |= not task.accepts_changes
    elif row.verdict == "worse" and task.head:
        options = ["--dtype", task.dtype, "--seed", str(task.seed)]
        found.commands.append(shlex.join(["lastbit", "verify", str(task.subject), *options]))
    if not (task.base and task.head and found.wants_times):
        return
    if is_interpreted:
        found.not_timed[row.name] = calls.INTERPRETED
        return
    try:
        with closing(Process()) as process:
            example = process.ask(LOADING_SECONDS, "example", task.base, task.dtype, task.seed)
    except (Lost, ValueError, Unavailable) as error:
        found.not_timed[row.name] = f"BASE's example cannot be made: {error}"
        return
    before, after = (partial(_sampler, each, example) for each in (task.base, task.head))
    may_refuse = task.accepts_changes and task.is_redeclared
    found.to_time.append(calls.Pair(row.name, before, after, row.fails_in_base, may_refuse))


def compare(
    subject: Subject,
    trees: Sequence[Path],
    settings: accuracy.Settings,
    workers: Workers,
    found: Findings,
) -> None:
    (base_loaded, base), (head_loaded, head) = (_find(subject.within(tree)) for tree in trees)
    if not found.admit(subject, base_loaded, head_loaded):
        return

    tasks: list[_Task] = []
    for name in unique([*head, *base]):
        old, new = base.get(name), head.get(name)
        is_redeclared = bool(
            old and new and (old.terms, old.description) != (new.terms, new.description)
        )
        kernel = replace(subject, name=name)
        tasks += _tasks(kernel, (old, new), is_redeclared, settings, found.accepts_changes)
    if not tasks:
        raise ValueError(f"{subject} declares no kernel in {' or '.join(settings.dtypes)}")

    verified = workers.map(_verify, tasks, "Verifying")
    for task, (row, is_interpreted) in zip(tasks, verified, strict=True):
        name, narrowings = task.subject.name, []
        if task.is_redeclared:
            narrowings = terms.narrowings(base[name].terms, head[name].terms)
            if base[name].description.get("formula") != head[name].description.get("formula"):
                row = replace(row, reasons=[*row.reasons, "its reference has changed"])
        _follow_up(task, found.add(task.subject, row, narrowings), is_interpreted, found)
