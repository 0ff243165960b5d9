"""The text of a verdict."""

import math
from collections.abc import Sequence

import numpy as np

from lastbit._subjects.limits import LAYOUTS
from lastbit._verify import calls, diagnosis
from lastbit._verify.judging import Judged
from lastbit._verify.kernel import Kernel, dtype_name
from lastbit._verify.tally import Tally
from lastbit._verify.trials import Trial
from lastbit_results.formatting import number, ratio

Facts = list[tuple[str, str]]

_MOST_SHAPES = 6
_NOT_JUDGED = {
    "not finite": "whose exact result is not finite",
    "overflow": "on which the reference's own steps may overflow",
    "edge": "that noise could send either way",
    "open": "that MPFR had no time for",
}
_REMARKS = {
    "widened": "outputs had wider noise, since a comparison or a rounding could go either way",
    "flushed": "subnormal results were flushed to zero",
    "lost": "results that are NaN or infinite came out as something else",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shapes(arguments: calls.Arguments, names: Sequence[str]) -> str:
    listed = [
        f"{name}: {dtype_name(x.dtype)}{list(x.shape)}"
        for name, x in calls.named_tensors(arguments, names).items()
    ]
    return ", ".join(listed[:_MOST_SHAPES] + ["..."] * (len(listed) > _MOST_SHAPES))


def element(output: Judged) -> str:
    at = output.worst_index
    index = [int(i) for i in np.unravel_index(at, output.got.shape)]
    digits = 17 if output.got.dtype.itemsize == 8 else 9 if output.got.dtype.itemsize == 4 else 6
    got, exact = float(output.got.double().reshape(-1)[at]), output.exact[at]
    noise = f", expected noise {output.noise[at]:.2g}" if output.got.is_floating_point() else ""
    return f"{output.name}{index or ''}: got {got:.{digits}g}, exact {exact:.{digits}g}{noise}"


def cause(failure: Trial) -> str:
    """It continues a sentence whose subject is the kernel."""
    if failure.fault:
        return failure.fault.cause
    assert failure.worst
    name, figures = failure.worst.name, failure.worst.figures
    if figures.fault == "bias":
        side = "toward" if figures.bias < 0 else "away from"
        return (
            f"rounds its {name} {side} zero: the bias is {number(abs(figures.bias), 2)} times the "
            f"expected noise, and the limit is {number(figures.bias_limit, 2)}"
        )
    if figures.fault == "rms":
        return (
            f"is off by {number(figures.rms)} times the expected noise in its {name}, as a root "
            f"mean square; the limit is {number(figures.rms_limit, 2)}"
        )
    if math.isinf(figures.worst):
        return f"has a wrong value in its {name}"
    return (
        f"is off by up to {number(figures.worst)} times the expected noise in its {name}; "
        f"the limit is {figures.limit:g}"
    )


def _spread(output: Judged) -> str:
    figures = output.figures
    return f"root mean square {ratio(figures.rms)}, bias {ratio(figures.bias)}, in units of noise"


def _hint(trial: Trial, kernel: Kernel) -> str | None:
    """On what may have made it raise or crash."""
    given, cause = trial.given, trial.fault.cause if trial.fault else ""
    if given.words.startswith("the example"):
        is_other = kernel.arrays == "torch" and "Tensor" in cause and "TypeError" in cause
        return 'if it takes other arrays, pass arrays="numpy" or "jax"' if is_other else None
    remedies = {
        "sizes": "list the sizes that it takes in sizes=",
        "strided": 'pass layouts="contiguous"',
    }
    remedy = remedies.get(given.family, "limit its values=, or name that input in fixed=")
    return f"if the kernel need not take such an input, {remedy}"


def of_trial(trial: Trial, kernel: Kernel) -> Facts:
    facts = [("input", trial.given.words), ("", shapes(trial.given.arguments, kernel.names))]
    if (worst := trial.worst) and trial.kind != "cache":
        facts.append(("worst", element(worst)))
        if trial.kind:
            facts.append(("where", diagnosis.location(worst)))
        if math.isfinite(worst.figures.worst) and worst.got.is_floating_point():
            facts.append(("overall", _spread(worst)))
    may_be_outside = trial.kind in ("exception", "crash") or trial.given.family == "strided"
    if may_be_outside and (hint := _hint(trial, kernel)):
        facts.append(("hint", hint))
    return facts


def extent(tally: Tally) -> str:
    """How many inputs a fault shows on."""
    failed = len(tally.with_state("failed"))
    example = "too" if tally.rows[0].state == "failed" else "passed"
    example = "was not judged" if tally.rows[0].state == "unjudged" else example
    worst = max(tally.with_state("failed"), key=lambda row: row.figures.worst)
    is_worse = tally.shown and 2 * tally.shown.ratio < worst.figures.worst
    other = f"; the worst has {ratio(worst.figures.worst)} times the noise" if is_worse else ""
    return f"{failed} of {counted(len(tally.rows), 'input')}; the example {example}{other}"


def summary(tally: Tally) -> str:
    rows = tally.with_state("passed")
    worst, rms = (max(getattr(row.figures, key) for row in rows) for key in ("worst", "rms"))
    return (
        f"is within its expected noise on {counted(len(rows), 'input')} and "
        f"{counted(tally.counts['judged'], 'output')}: at most {number(worst, 2)} times it, "
        f"and {number(rms, 2)} as a root mean square"
    )


def caveats(tally: Tally) -> Facts:
    """What was not judged, and what was seen but is no failure."""
    counts = tally.counts
    skipped = [
        f"{counted(counts[key], 'output')} {why}" for key, why in _NOT_JUDGED.items() if counts[key]
    ]
    untried = list(tally.left_out)
    if tally.smaller:
        what = "variations at the example's size" if tally.smaller[1] else "the example's size"
        untried.insert(0, f"{what}, for want of time; it was reduced to {tally.smaller[0]}")
    if tally.too_slow:
        inputs = counted(len(tally.too_slow), "input")
        untried.append(f"{inputs} too slow to interpret, such as {tally.too_slow[0]}")
    if tally.rejected:
        inputs = counted(len(tally.rejected), "input")
        untried.append(f"{inputs} that the reference refuses, such as {tally.rejected[0]}")
    remarks = [f"{counts[key]:,} {what}" for key, what in _REMARKS.items() if counts[key]]
    remarks += [f"the exact {name} is zero" for name in tally.always_zero]
    if extreme := tally.with_state("remark"):
        remarks.append(
            f"it is wrong on {counted(len(extreme), 'extreme input')}, such as {extreme[0].words}"
        )
    if known := tally.with_state("known"):
        inputs = counted(len(known), "input")
        remarks.append(f"it fails as the budget file knows on {inputs}, such as {known[0].words}")
    groups = {"not judged": skipped, "not tried": untried, "remark": remarks}
    return [
        (label if at == 0 else "", line)
        for label, lines in groups.items()
        for at, line in enumerate(lines)
    ]


def tried(tally: Tally) -> str:
    if not tally.rows:
        return ""
    parts = [
        f"{name} {min(seen)}" + f" to {max(seen)} ({len(seen)} sizes)" * (len(seen) > 1)
        for name, seen in tally.sizes.items()
    ]
    parts.append(", ".join(form for form in LAYOUTS if form in tally.forms))
    parts.append(f"on {' and '.join(form for form in tally.forms if form not in LAYOUTS)}")
    return "; ".join(parts)


def of_interpreter(kernel: Kernel) -> Facts:
    if not kernel.use.is_interpreted:
        return []
    tuning = ", and only the autotuner's first configuration" * kernel.use.is_autotuned
    return [("ran in", f"Triton's interpreter, with no TF32 or fast functions{tuning}")]
