"""The accuracy half of `lastbit run`: lastbit's kernels, with the installed libraries."""

from collections.abc import Sequence

from lastbit._names import KERNELS, SIGNATURES, dtypes_of, is_function
from lastbit._subjects.client import DEFAULT_TIMEOUT
from lastbit._subjects.names import is_naive, own_subjects
from lastbit._suite import Profile, accuracy, cases, findings, offers
from lastbit._suite.budgets import Policy
from lastbit._suite.workers import Workers
from lastbit_reports.results import Accuracy

# JAX compiles anew for each of these families' hundreds of shapes.
_NOT_QUICK = ("tails", "strided", "long_rows", "tall_and_wide")


def _plan(libraries: offers.Offers, profile: Profile, seed: int) -> list[accuracy.Shard]:
    """Libraries get the quick profile's cases only, and under that profile not all of them."""
    pairs = [(op, dtype) for op in KERNELS for dtype in dtypes_of(op)]
    pairs += [pair for pair in libraries.subjects if pair not in pairs]
    shards = []
    for each in accuracy.cut(pairs, (), profile, seed):
        subjects = list(own_subjects(each.op))
        if each.first == 0 and (profile == Profile.NIGHTLY or each.family not in _NOT_QUICK):
            subjects += libraries.subjects.get((each.op, each.dtype), [])
        if subjects:
            shards += accuracy.plan(
                [each], {(each.op, each.dtype): subjects}, Policy(), DEFAULT_TIMEOUT
            )
    return shards


def run(
    names: Sequence[str], are_optional: bool, profile: Profile, seed: int, workers: Workers
) -> tuple[Accuracy, list[cases.SavedCase]]:
    """Only lastbit's kernels count towards the verdict."""
    dtypes = ("float32", "complex64") if profile == Profile.QUICK else ()
    others = [op for op in SIGNATURES if op not in KERNELS]
    # A derivative's references are too dear to compute for the libraries alone.
    ops = KERNELS + [op for op in others if profile == Profile.NIGHTLY or is_function(op)]
    libraries = offers.find(ops, dtypes, names, DEFAULT_TIMEOUT, workers, are_optional=are_optional)
    graded = accuracy.check(_plan(libraries, profile, seed), Policy(), workers)
    for each in graded:
        each.result["is_baseline"] = each.result["is_external"] or is_naive(each.result["subject"])
    to_shrink = [each for each in graded if not is_naive(each.result["subject"])]
    saved = findings.attach(to_shrink, Policy(), seed, DEFAULT_TIMEOUT, workers)
    return accuracy.document(graded, libraries), saved
