"""The screen that `run` and `merge` end with."""

from collections.abc import Sequence
from pathlib import Path

from lastbit._verify import saving
from lastbit.cli import findings, tables
from lastbit.cli.kernels import print_kernels
from lastbit.cli.outcome import SCREEN, print_outcome
from lastbit.cli.terminal import out
from lastbit_results import formatting, verdicts
from lastbit_results.changes import Change
from lastbit_results.schema import Run, Verdict

_MOST_NEW = 4


def _reason(run: Run, verdict: Verdict, new: Sequence[Change]) -> str:
    """Why the run's verdict is not that of its named ops."""
    if run.held and verdicts.overall(run.held) == verdict:
        return ""
    if any(each["verdict"] == verdict != "passed" for each in run.kernels):
        return "see the declared kernels below"
    return "accuracy has fallen" if new else "time ran out"


def print_run(
    run: Run, cases: Path, verdict: Verdict, new: Sequence[Change], is_old_failure: bool
) -> None:
    not_done = verdicts.work_not_done(run.info)
    if run.held:
        lines = print_outcome(run.held, cases, verdict, _reason(run, verdict, new))
        tables.print_run(run, SCREEN - lines - min(len(new), _MOST_NEW + 1) - 3)
    elif not_done:
        line = f"{verdict.upper()}: time ran out before {not_done}."
        out.print(line, style=tables.STYLES[verdict], soft_wrap=True)
    if run.kernels:
        print_kernels([saving.located(each, cases) for each in run.kernels], run.timings)
    for change in new[:_MOST_NEW]:
        line = f"New failure: {' '.join(change.key)}: {change.detail}."
        out.print(formatting.printable(line), style="bold red", soft_wrap=True)
    if rest := new[_MOST_NEW:]:
        out.print(f"The report has {len(rest)} more.")
    if is_old_failure:
        out.print("Every failure was in an earlier run too, so none is new.")
        for result in run.held:
            if result["total"]["verdict"] == "failed":
                findings.print_unchecked(result)
