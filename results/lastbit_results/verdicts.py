"""How the verdicts of checks add up to that of a command or a run.

The verdict of one check is settled when it is graded, by accuracy/src/metric/verdict.h, and is
never changed afterwards.
"""

from collections.abc import Iterable

from lastbit_results.schema import AccuracyResult, KernelResult, Run, RunInfo, Verdict

GRAVEST_FIRST: tuple[Verdict, ...] = ("failed", "undecided", "passed")


def gravest(verdicts: Iterable[Verdict]) -> Verdict:
    """Having checked nothing is not a pass."""
    found = set(verdicts)
    if "failed" in found:
        return "failed"
    return "passed" if found == {"passed"} else "undecided"


def gravest_first(results: Iterable[KernelResult]) -> list[KernelResult]:
    return sorted(results, key=lambda each: GRAVEST_FIRST.index(each["verdict"]))


def overall(results: Iterable[AccuracyResult]) -> Verdict:
    return gravest(result["total"]["verdict"] for result in results)


def work_not_done(info: RunInfo) -> str:
    """Empty if the run did all that it planned."""
    return ", ".join(
        f"{planned - done:,} of {planned:,} shards of {stage}"
        for stage, (done, planned) in info["work"].items()
        if done < planned
    )


def of_run(held: Iterable[Verdict], info: RunInfo, has_new_failure: bool = False) -> Verdict:
    """A steep loss of accuracy is a new failure even if every check is within its budget."""
    if has_new_failure:
        return "failed"
    return gravest([*held, "undecided"] if work_not_done(info) else held)


def apart_from_failures(run: Run) -> Verdict:
    """For a run in a history, where failures that are not new do not count."""
    is_incomplete = any(result["total"].get("unchecked") for result in run.held)
    is_incomplete |= not all(result["is_complete"] for result in run.kernels)
    return "undecided" if is_incomplete or work_not_done(run.info) else "passed"
