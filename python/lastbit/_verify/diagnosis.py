"""Hints at the cause of a failure: where the bad outputs lie, and what precision fits them."""

from contextlib import suppress

import numpy as np
import torch

from lastbit._graph import OutOfTime
from lastbit._verify import precision, trials
from lastbit._verify.calls import tensors_of
from lastbit._verify.campaign import Campaign
from lastbit._verify.judging import Figures, Judged, MpfrTime
from lastbit._verify.kernel import Kernel, matched_parameters
from lastbit._verify.symbols import TooLarge

# From the widest. Each has what the sentence calls it.
_NARROWER: tuple[tuple[str, precision.Named], ...] = (
    ("float32 arithmetic", "float32"),
    ("TF32", "tf32"),
    ("float16 arithmetic", "float16"),
    ("sums in float16", {"sums": "float16"}),
    ("bfloat16 arithmetic", "bfloat16"),
    ("sums in bfloat16", {"sums": "bfloat16"}),
    ("float8 products", {"products": "float8_e4m3fn"}),
)
_LEAST_RMS = 0.01
"""Below this a precision only hides the error, since its own roundings would be larger."""
_CHANCE = 1e-3


def _bad(output: Judged) -> tuple[np.ndarray, float]:
    """With the limit that they exceed."""
    figures = output.figures
    limit = figures.limit if figures.fault == "worst" else figures.rms_limit
    return (output.ratios > limit).reshape(tuple(output.got.shape)), limit


def _is_lopsided(figures: Figures) -> bool:
    """Roundings scatter, unless a narrow accumulator stalls. A wrong constant does not."""
    return abs(figures.bias) > 0.9 * figures.rms


def narrower_precision(campaign: Campaign, failure: trials.Trial) -> str | None:
    """One explains a failure if it covers it, and has errors of that size on most inputs too."""
    if failure.kind not in ("worst", "rms") or not (worst := failure.worst):
        return None
    if _patterns(worst):
        return None
    samples = [(failure.given, [each.got for each in failure.outputs]), *campaign.tally.samples]
    traces = [campaign.reference.trace(given) for given, _ in samples]

    def fits(named: precision.Named) -> bool:
        sizes: list[float] = []
        for (given, got), trace in zip(samples, traces, strict=True):
            trial = trials.judge(
                given, trace(precision.parse(named)), got, campaign.end, MpfrTime()
            )
            again = next(each for each in trial.outputs if each.name == worst.name)
            may_stall = "sums" in str(named) and not given.is_ordinary
            is_rounding = may_stall or not _is_lopsided(again.figures)
            is_covered = again.rejects_zeros and not np.isnan(
                again.ratios[worst.worst_index % len(again.ratios)]
            )
            if trial.kind or not (
                sizes or (is_covered and is_rounding and again.figures.rms >= _LEAST_RMS)
            ):
                return False
            sizes += [again.figures.rms] if again.rejects_zeros else []
        return float(np.median(sizes)) >= _LEAST_RMS

    # float16 would often cover the errors of a kernel in bfloat16, which has no cause to use it.
    dtypes = {x.dtype for x in tensors_of(failure.given.arguments)}
    is_bfloat16 = torch.bfloat16 in dtypes and torch.float16 not in dtypes
    with suppress(OutOfTime, TooLarge):
        for words, named in _NARROWER:
            if not (is_bfloat16 and {"float16", "TF32"} & set(words.split())) and fits(named):
                return (
                    f"this is what {words} would give; if that is meant, pass precision={named!r}"
                )
    return None


def is_shared_by_the_reference(campaign: Campaign, failure: trials.Trial) -> bool:
    """Whether PyTorch's own run of the reference fails too, so that matching it is no proof."""
    function = campaign.reference.function
    if failure.fault or function is campaign.kernel.function:
        return False
    own = Kernel(function, campaign.kernel.names, matched_parameters(function, function))
    with suppress(OutOfTime, TooLarge):
        again = trials.run(own, failure.given, failure.expected, campaign.end, MpfrTime())
        return bool(again.kind) and not again.fault
    return False


def _units(ndim: int, dim: int) -> str:
    names = {1: "elements"} if ndim == 1 else {1: "columns", 2: "rows"}
    return names.get(ndim - dim, f"indices of dim {dim}")


def _part(hit: np.ndarray, size: int, units: str) -> tuple[str, float]:
    """Some indices in words, and the share of the dim that those words cover."""
    first, last, unit = (
        int(hit[0]),
        int(hit[-1]),
        units.replace("indices", "index").removesuffix("s"),
    )
    length, step = last - first + 1, int(np.gcd.reduce(np.diff(hit))) if len(hit) > 2 else 1
    if step > 1 and length + step > size - step:
        return f"one {unit} in {step}, from {first}", 1 / step
    if first == 0 or last == size - 1:
        end = "first" if first == 0 else "last"
        return f"the {end} {unit}" if length == 1 else f"the {end} {length} {units}", length / size
    return f"{unit} {first}" if length == 1 else f"{units} {first} to {last}", length / size


def _patterns(output: Judged) -> list[str]:
    """The parts of each dim that the bad outputs keep to, where chance would hardly do that."""
    is_bad, _ = _bad(output)
    bad, parts = int(is_bad.sum()), []
    for dim, size in enumerate(is_bad.shape if bad else ()):
        hit = np.flatnonzero(is_bad.any(tuple(d for d in range(is_bad.ndim) if d != dim)))
        words, share = _part(hit, size, _units(is_bad.ndim, dim))
        if share ** (bad - (bad > 1)) < _CHANCE or (share < 1 and bad == is_bad.size * share):
            parts.append(words)
    return parts


def location(output: Judged) -> str:
    if output.figures.fault == "bias":
        return "everywhere"
    is_bad, limit = _bad(output)
    bad, judged = int(is_bad.sum()), int(np.count_nonzero(~np.isnan(output.ratios)))
    count = f"{bad:,} of {judged:,} judged outputs are over {limit:.3g} times their noise off"
    if parts := _patterns(output):
        return f"only {' of '.join(reversed(parts))}: {count}"
    spread = "everywhere" if 3 * bad > judged else "scattered" if bad > 1 else "at one place"
    return f"{spread}: {count}"
