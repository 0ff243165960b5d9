"""What a failure's pattern says of its cause: where the bad outputs lie, and what precision fits."""

import numpy as np

from lastbit._graph import NOISE_LIMIT, OutOfTime
from lastbit._verify import precision, trials
from lastbit._verify.campaign import Campaign
from lastbit._verify.judging import Judged
from lastbit._verify.tracing import TooLarge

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
_LEAST_RMS = 0.02
"""Below this a precision only hides the error, since its own roundings would be larger."""
_CHANCE = 1e-3


def narrower_precision(campaign: Campaign, failure: trials.Trial) -> str | None:
    if failure.fault or not (worst := failure.worst) or failure.kind == "bias":
        return None
    expect = campaign.reference.trace(failure.given)
    got = [each.got for each in failure.outputs]
    for words, named in _NARROWER:
        try:
            expected = expect(precision.parse(named))
            trial = trials.judge(failure.given, expected, got, campaign.end, 0)
        except (OutOfTime, TooLarge):
            return None
        again = next(each for each in trial.outputs if each.name == worst.name)
        is_judged = again.rejects_zeros and not np.isnan(again.ratios[worst.worst_index])
        if not trial.kind and is_judged and again.figures.rms >= _LEAST_RMS:
            return f"this is what {words} would give; if that is meant, pass precision={named!r}"
    return None


def _units(ndim: int, dim: int) -> str:
    names = {1: "elements"} if ndim == 1 else {1: "columns", 2: "rows"}
    return names.get(ndim - dim, f"indices of dim {dim}")


def _part(hit: np.ndarray, size: int, units: str) -> tuple[str, float]:
    """Some indices in words, and the share of the dim that those words cover."""
    first, last, unit = int(hit[0]), int(hit[-1]), units.replace("indices", "index").removesuffix("s")
    length, step = last - first + 1, int(np.gcd.reduce(np.diff(hit))) if len(hit) > 2 else 1
    if step > 1 and length + step > size - step:
        return f"one {unit} in {step}, from {first}", 1 / step
    if first == 0 or last == size - 1:
        end = "first" if first == 0 else "last"
        return f"the {end} {unit}" if length == 1 else f"the {end} {length} {units}", length / size
    return f"{unit} {first}" if length == 1 else f"{units} {first} to {last}", length / size


def location(output: Judged) -> str:
    """Where the bad outputs lie. A pattern is named only if chance would hardly give it."""
    figures, shape = output.figures, tuple(output.got.shape)
    if figures.fault == "bias":
        return "everywhere"
    limit = NOISE_LIMIT if figures.fault == "worst" else figures.rms_limit
    is_bad = (output.ratios > limit).reshape(shape)
    bad, judged = int(is_bad.sum()), int(np.count_nonzero(~np.isnan(output.ratios)))
    count = f"{bad:,} of {judged:,} judged outputs are over {limit:.3g} times their noise off"
    parts = []
    for dim, size in enumerate(shape if bad else ()):
        hit = np.flatnonzero(is_bad.any(tuple(d for d in range(len(shape)) if d != dim)))
        words, share = _part(hit, size, _units(len(shape), dim))
        if share ** (bad - (bad > 1)) < _CHANCE or (share < 1 and bad == judged * share):
            parts.append(words)
    if parts:
        return f"only in {' of '.join(reversed(parts))}: {count}"
    return f"{'everywhere' if 3 * bad > judged else 'scattered' if bad > 1 else 'at one place'}: {count}"
