"""When an error has grown by more than another honest way to write a kernel would explain.

Errors are in units of the expected noise, which allows for any usual order of summation.
"""

from collections.abc import Iterator

from lastbit_results import faults, formatting
from lastbit_results.schema import Figures

FACTOR = 2
# Honest kernels differ by far more than that factor below these.
_LEAST_WORST = 6
_LEAST_RMS = 2.5
_SIZED = ("over_noise", "rms_over_noise")
_COUNT_FACTOR = 1.25


def of_errors(before: tuple[float, float], after: tuple[float, float]) -> Iterator[str]:
    """Each pair is the largest error and the root mean square."""
    labels = ("", "a root mean square of ")
    for label, old, new, least in zip(
        labels, before, after, (_LEAST_WORST, _LEAST_RMS), strict=True
    ):
        if new > max(FACTOR * old, least):
            yield f"{label}{formatting.ratio(new)} times the noise, from {formatting.ratio(old)}"
            return


def is_over_noise(figures: Figures) -> bool:
    return any(fault in figures["faults"] for fault in _SIZED)


def of_family(before: Figures, after: Figures, was_over_noise: bool) -> Iterator[str]:
    """`was_over_noise` is of all BASE's families, since chance decides which cross a limit."""
    sizes = [(each["max_over_noise"], each["rms_over_noise"]) for each in (before, after)]
    # Where BASE gave no number, it had no error to compare with.
    if after["measured"] <= before["measured"] * _COUNT_FACTOR or is_over_noise(after):
        yield from of_errors(*sizes)
    for fault, count in after["faults"].items():
        if fault in (*faults.LESSER, "undecided"):
            continue
        earlier = before["faults"].get(fault, 0)
        allowed = earlier * _COUNT_FACTOR
        if fault == "rms_over_noise" and "over_noise" in before["faults"]:
            continue
        if fault in _SIZED and was_over_noise:
            chances = after["calls" if fault in faults.OF_CALLS else "outputs"]
            allowed = FACTOR * earlier + max(chances / 100, 3)
        if count > allowed:
            yield f"{count:,} {formatting.words(fault)}, from {earlier:,}"
