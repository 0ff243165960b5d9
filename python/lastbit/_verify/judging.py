"""Judges one output by its exact value and its noise. docs/verify-method.md gives the rules."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lastbit._graph import NOISE_LIMIT, ON_EDGE, OVERFLOWS, rms_limit
from lastbit._verify.exact import Exact, Reals
from lastbit._verify.precision import SINGLE, format_of

Mask = NDArray[np.bool_]

_SAMPLE = 20_000
"""The most outputs that are sorted to count the distinct ones."""
_STANDS_FOR_INFINITY = 1e4
_LEAST_SAMPLE = 32


@dataclass(frozen=True)
class MpfrTime:
    """In seconds, for the outputs that the balls leave open."""

    for_all: float = 0
    for_a_sample: float = 0
    """More, if that gave too few to tell anything."""


@dataclass(frozen=True)
class Figures:
    """Of error over noise."""

    worst: float = 0
    rms: float = 0
    rms_limit: float = math.inf
    bias: float = 0
    """The mean distance from the correctly rounded result, negative if it is toward zero."""
    bias_limit: float = math.inf
    limit: float = NOISE_LIMIT

    @property
    def fault(self) -> str | None:
        if self.worst > self.limit:
            return "worst"
        if self.rms > self.rms_limit:
            return "rms"
        return "bias" if abs(self.bias) > self.bias_limit else None


@dataclass(frozen=True)
class Judged:
    name: str
    got: Tensor
    exact: Reals
    noise: Reals
    ratios: Reals
    """Error over noise, at the least that the radius allows. NaN where nothing was judged."""
    figures: Figures
    counts: Counter[str]
    rejects_zeros: bool
    is_zero: bool
    """Whether zero is the exact result of all that was judged."""

    @property
    def is_telling(self) -> bool:
        """Whether enough of it was judged, and closely enough, for a pass to mean something."""
        judged, counts = self.counts["judged"], self.counts
        is_sampled = counts["open"] == 0 or judged >= _LEAST_SAMPLE / 2
        return self.rejects_zeros and is_sampled and judged + counts["open"] >= counts["edge"]

    @property
    def worst_index(self) -> int:
        return int(np.nan_to_num(self.ratios, nan=-1).argmax())


def _distinct(values: Reals) -> int:
    """Equal outputs have equal errors, so they count as one observation."""
    return len(np.unique(values[:: len(values) // _SAMPLE + 1]))


def _rms(ratios: Reals) -> float:
    return float(np.sqrt(np.mean(np.square(np.minimum(ratios, 1e150)))))


def _widening(limit: float) -> float:
    """A budget above the usual limit raises those of the root mean square and the bias alike."""
    return max(limit / NOISE_LIMIT, 1)


def _exceed(ratios: Reals, limit: float) -> bool:
    return len(ratios) > 0 and (
        ratios.max() > limit or _rms(ratios) > rms_limit(len(ratios)) * _widening(limit)
    )


def _bias(got: Reals, exact: Reals, noise: Reals, dtype: torch.dtype) -> tuple[float, float]:
    """With its limit.

    Honest steps before the last rounding can all lean one way, as through a rounded constant. So
    the limit is tight only where the last rounding is nearly all of the noise.
    """
    rounded = torch.from_numpy(exact).to(dtype).double().numpy()
    bias = float(np.mean(np.sign(exact) * (got - rounded) / noise))
    last = np.square(format_of(dtype).unit * exact / noise) + np.square(
        format_of(dtype).least / noise
    )
    earlier = np.sqrt(np.maximum(1 - last, 0) + np.square(2 * SINGLE.unit * exact / noise))
    return bias, 0.3 + 4 * float(np.mean(earlier)) + 2 / math.sqrt(_distinct(got))


def _figures(
    got: Reals, exact: Reals, noise: Reals, ratios: Reals, dtype: torch.dtype, limit: float
) -> Figures:
    if not len(ratios):
        return Figures()
    worst = float(ratios.max())
    bias, most_bias = _bias(got, exact, noise, dtype) if worst < math.inf else (0, math.inf)
    most_rms, factor = rms_limit(_distinct(exact)), _widening(limit)
    return Figures(worst, _rms(ratios), most_rms * factor, bias, most_bias * factor, limit)


def _judge_integers(name: str, output: Tensor, exact: Exact) -> Judged:
    """One that could go either way is not counted as judged, but must still lie within reach."""
    limits = torch.iinfo(torch.uint8 if output.dtype == torch.bool else output.dtype)
    value, noise = exact.value, np.sqrt(exact.variance)
    fits = (value >= limits.min) & (value <= limits.max) & (exact.flags & OVERFLOWS == 0)
    judged = fits & (noise == 0) & (exact.radius == 0)
    errors = np.abs(output.double().numpy().ravel() - value)
    is_wrong = fits & (errors > exact.radius + NOISE_LIMIT * noise)
    ratios = np.where(is_wrong, math.inf, np.where(judged, 0, math.nan))
    counts = _counted({"judged": judged | is_wrong, "overflow": ~fits, "edge": fits & ~judged})
    figures = Figures(math.inf, math.inf) if is_wrong.any() else Figures()
    is_zero = bool(judged.any() and not value.any())
    return Judged(
        name, output, value, noise, ratios, figures, counts, bool(value[judged].any()), is_zero
    )


def _counted(masks: dict[str, Mask]) -> Counter[str]:
    return Counter({key: int(np.count_nonzero(mask)) for key, mask in masks.items()})


def _certify(exact: Exact, got: Reals, noise: Reals, wanted: Mask, time: MpfrTime) -> None:
    """Sends MPFR what the balls leave open, the worst first, or else a sample to check them."""
    if not len(candidates := np.flatnonzero(wanted)):
        return
    random = np.random.default_rng(len(got))
    rough = np.nan_to_num(np.abs(got - exact.value) / noise, nan=math.inf)[candidates]
    worst = candidates[[rough.argmax()]]
    is_open = (exact.radius > noise / 2) & (exact.flags & ON_EDGE == 0)
    if len(still_open := np.flatnonzero(wanted & is_open)):
        order = np.concatenate([worst, still_open[[0, -1]], random.permutation(still_open)])
        exact.narrow(order, noise / 2, time.for_all)
        exact.narrow(order[:_LEAST_SAMPLE], noise / 2, time.for_a_sample)
    else:
        exact.audit(np.concatenate([worst, random.choice(candidates, 3)]))


@np.errstate(all="ignore")
def judge(
    name: str,
    output: Tensor,
    exact: Exact,
    is_ordinary: bool,
    time: MpfrTime,
    limit: float = NOISE_LIMIT,
) -> Judged:
    if not output.is_floating_point():
        return _judge_integers(name, output, exact)
    got, value, form = output.double().numpy().ravel(), exact.value, format_of(output.dtype)
    noise = np.sqrt(np.maximum(exact.variance, np.square(form.unit * value) + form.least**2))
    is_finite, is_on_edge = np.isfinite(value), exact.flags & ON_EDGE != 0
    overflows = (exact.flags & OVERFLOWS != 0) | (is_finite & (np.abs(value) > form.largest))
    wanted = is_finite & ~overflows & np.isfinite(noise)
    _certify(exact, got, noise, wanted, time)

    # An infinity is as far off as the largest number is.
    bounded = np.where(np.isinf(got) & (got * value > 0), np.sign(got) * form.largest, got)
    ratios = np.maximum(np.abs(bounded - value - exact.rest) - exact.radius, 0) / noise
    ratios[~np.isfinite(bounded)] = math.inf
    is_subnormal = np.abs(value) < torch.finfo(output.dtype).tiny
    is_flushed = wanted & (got == 0) & is_subnormal
    is_flushed &= np.abs(value) - exact.radius > torch.finfo(output.dtype).tiny * 2 * form.unit
    ratios[is_flushed & (ratios > 1)] = 0
    judged = wanted & ((exact.radius <= noise / 2) | (ratios > limit))
    # Outputs that are rightly zero would only dilute the others.
    telling = judged & ((got != 0) | (ratios >= 1))
    kept = slice(None) if telling.all() else telling
    figures = _figures(bounded[kept], value[kept], noise[kept], ratios[kept], output.dtype, limit)
    ratios[~judged] = math.nan

    is_lost = ~is_finite & ~overflows & (got != value) & ~(np.isnan(value) & np.isnan(got))
    # On ordinary inputs an infinity is meant, as in a mask, and a moderate number is not one.
    is_unmasked = is_lost & np.isinf(value) & (np.abs(got) < _STANDS_FOR_INFINITY) & is_ordinary
    if is_unmasked.any():
        ratios[is_unmasked], figures = math.inf, Figures(math.inf, math.inf)
    masks = {
        "judged": judged,
        "widened": judged & is_on_edge,
        "not finite": ~is_finite & ~overflows,
        "overflow": overflows,
        "edge": is_finite & ~overflows & ~judged & (is_on_edge | ~wanted),
        "open": wanted & ~judged & ~is_on_edge,
        "flushed": is_flushed & (noise < torch.finfo(output.dtype).tiny * 2),
        "lost": is_lost,
    }
    sizes = np.maximum(np.abs(value) - exact.radius, 0) / noise
    is_zero = bool(judged.any() and not sizes.any())
    rejects_zeros = _exceed(sizes[judged & (sizes > 0) & ~is_subnormal], limit)
    counts = _counted(masks)
    return Judged(name, output, value, noise, ratios, figures, counts, rejects_zeros, is_zero)
