"""Grades and times the two sides of a gate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lastbit._gate import accuracy, calls, declared, named_ops, rounds, stretches, subjects
from lastbit._gate.findings import Findings
from lastbit._gate.outcome import Outcome
from lastbit._gate.sides import Side
from lastbit._grading.budgets import Policy
from lastbit._names import KERNELS, unique
from lastbit._subjects.client import close_hosts
from lastbit._system import workers
from lastbit._timing import forks

_ULP_TOLERANCE = 1


@dataclass(frozen=True)
class Request:
    subjects: Sequence[subjects.Subject]
    grading: accuracy.Settings
    timing: rounds.Settings
    timeout: float
    is_accuracy_only: bool
    accepts_changes: bool


def _grade(pair: Sequence[Side], request: Request, bar: workers.ProgressBar) -> Findings:
    chosen, grading = request.subjects, request.grading
    if not chosen and (own := pair[1].own_subject):
        chosen = subjects.parse([own], grading.ops or KERNELS)
        grading = replace(grading, policy=Policy("contract"))
    if not chosen and (grading.ops or grading.dtypes):
        raise ValueError("--op and --dtype need a --subject to grade")
    if not chosen and request.is_accuracy_only:
        raise ValueError("--accuracy-only needs a --subject to grade")

    has_programs = any(side.programs for side in pair)
    # A project's own benchmarks say better than one workload how its named ops should be timed.
    wants_times = not (request.is_accuracy_only or (has_programs and grading.ops))
    found = Findings(request.accepts_changes, wants_times)
    if not chosen:
        return found
    trees = [side.tree for side in pair if side.tree]
    strict = replace(grading, tolerance=grading.tolerance or _ULP_TOLERANCE)
    with workers.local(None, bar) as pool:
        for subject in chosen:
            settings = grading if subject.is_python and not has_programs else strict
            (named_ops if subject.ops else declared).compare(subject, trees, settings, pool, found)
    close_hosts()
    return found


def _programs_timers(
    pair: Sequence[Side], request: Request
) -> list[tuple[dict[str, rounds.Timer], dict[str, stretches.Timer]]]:
    """Of each side. There are none where Python kernels are all that there is to time."""
    if request.is_accuracy_only:
        return []
    if not any(side.programs for side in pair):
        if not (request.subjects and all(each.is_python for each in request.subjects)):
            raise ValueError(
                "the builds made no Google Benchmark program; see --build, --program and "
                "--accuracy-only"
            )
        if pair[1].pattern != ".":
            raise ValueError("--filter is for benchmark programs; choose kernels with --subject")
        return []
    timers = [side.timers(request.timing, request.timeout) for side in pair]
    if not any(short for short, _ in timers):
        raise ValueError(f"no benchmark of either side matches {pair[1].pattern!r}")
    return timers


def _notes(request: Request, found: Findings, has_timed: bool) -> Iterator[str]:
    reasons = unique(found.not_timed.values())
    for reason in reasons:
        names = [name for name, own in found.not_timed.items() if own == reason]
        which = f" for {', '.join(names)}" * (has_timed or len(reasons) > 1)
        yield f"Speed was not compared{which}: {reason}."
    if not (has_timed or reasons):
        why = "--accuracy-only was given" if request.is_accuracy_only else "no kernel runs in both"
        yield f"Speed was not compared: {why}."
    if found.wants_accepting:
        yield "If you meant to remove a kernel or change its declaration, give --accept-changes."
    if found.commands:
        yield f"To see it in a checkout of HEAD: {found.commands[0]}"


def compare(pair: Sequence[Side], request: Request, bar: workers.ProgressBar) -> Outcome:
    settings = request.timing
    timers = _programs_timers(pair, request)
    found = _grade(pair, request, bar)

    timed: list[rounds.Comparison] = []
    if timers:
        short, long = zip(*timers, strict=True)
        with bar("Timing") as progress:
            timed = rounds.compare(short[0], short[1], settings, progress)
        with bar("Stretches") as progress:
            stretches.compare(timed, long[0], long[1], settings, progress)
    if found.wants_times and found.to_time:
        with forks.server() as time_in_turn:
            more, not_timed = calls.compare(
                found.to_time, settings, request.timeout, time_in_turn, bar
            )
        timed += more
        found.not_timed |= not_timed

    def plain(text: str) -> str:
        """Without the worktrees' paths, which are gone when it is read."""
        for side in pair:
            text = text.replace(f"{side.tree}/", "") if side.tree else text
        return text

    return Outcome(
        pair[0].title,
        pair[1].title,
        settings.threshold,
        request.grading.seed,
        [replace(each, message=plain(each.message)) for each in timed],
        [replace(each, reasons=list(map(plain, each.reasons))) for each in found.comparisons],
        list(map(plain, _notes(request, found, bool(timed)))),
    )
