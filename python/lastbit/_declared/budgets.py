"""Budget files for declared kernels. docs/budgets.md gives the rules."""

from collections.abc import Iterator, Sequence

from lastbit._checks.recording import LEAST_NOISE, with_headroom
from lastbit._grading.budgets import BudgetEntry, BudgetFile, KnownFailure, Where, closest
from lastbit._verify.budget import Budget
from lastbit_results.faults import KERNEL_FAMILIES, OF_ACCURACY, OF_KERNELS
from lastbit_results.schema import KernelResult


def budget_of(file: BudgetFile | None, subject: str, name: str, dtype: str) -> Budget:
    """Only an entry that names the kernel applies to it."""
    limits, known = {}, []
    for family in KERNEL_FAMILIES if file else ():
        assert file
        where = Where("", dtype, subject, family, name)
        if (entry := closest([e for e in file.budget if e.kernel], where)) and entry.noise:
            limits[family] = entry.noise
        for fault in OF_KERNELS:
            if closest([e for e in file.known_failure if e.kernel and e.fault == fault], where):
                known.append((family, fault))
    # A failure that was saved before it became known is replayed under another family.
    known += [("replay", fault) for _, fault in known]
    return Budget(limits, known)


def _entries(seeds: Sequence[KernelResult], is_alone: bool) -> Iterator[BudgetEntry | KnownFailure]:
    first = seeds[0]
    keys = {"kernel": first["name"], "dtype": first["dtype"]}
    keys |= {} if is_alone else {"subject": first["subject"]}
    failed = {
        (row["family"], row["fault"])
        for result in seeds
        for row in result["inputs"]
        if row["state"] == "failed"
    }
    # An inaccurate family shows as one or another of these, by chance.
    failed |= {(f, each) for f, fault in failed if fault in OF_ACCURACY for each in OF_ACCURACY}
    maxima = [
        max(passed)
        for result in seeds
        if (passed := [row["worst"] for row in result["inputs"] if row["state"] == "passed"])
    ]
    if maxima:
        limit = min(with_headroom(maxima, LEAST_NOISE), Budget().limit(""))
        yield BudgetEntry.model_validate({**keys, "noise": limit})
    for family, fault in sorted(failed):
        yield KnownFailure.model_validate({**keys, "family": family, "fault": fault})


def recorded(results: Sequence[KernelResult]) -> BudgetFile:
    """From each kernel's results on several seeds."""
    groups: dict[tuple[str, str, str], list[KernelResult]] = {}
    for each in results:
        groups.setdefault((each["name"], each["dtype"], each["subject"]), []).append(each)
    entries = [
        entry
        for key, seeds in groups.items()
        for entry in _entries(seeds, sum(other[:2] == key[:2] for other in groups) == 1)
    ]
    return BudgetFile(
        budget=[each for each in entries if isinstance(each, BudgetEntry)],
        known_failure=[each for each in entries if isinstance(each, KnownFailure)],
    )
