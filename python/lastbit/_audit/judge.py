"""The verdict on one call, from `verify`'s exact result and noise."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from lastbit._audit.formulas import FORMULAS
from lastbit._audit.invocations import Invocation
from lastbit._graph import OutOfTime
from lastbit._verify import calls, exact, explaining, trials
from lastbit._verify.judging import Judged, MpfrTime
from lastbit._verify.kernel import describe_error, dtype_name
from lastbit._verify.precision import Precision
from lastbit._verify.reference import Expectation, Output, Reference, Rejected, changed
from lastbit._verify.symbols import TooLarge, Unsupported
from lastbit_results.formatting import number
from lastbit_results.schema import Verdict

# As shares of the seconds for one call.
_FOR_MPFR = 1 / 1500
_FOR_AN_MPFR_SAMPLE = 1 / 30
# Two copies and the doubles.
_BYTES_FOR_ELEMENT = 16


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    reason: str
    """It continues a sentence whose subject is the call."""
    outputs: Sequence[Judged] = field(default_factory=list)
    worst: Judged | None = None


def undecided(reason: str) -> Finding:
    return Finding("undecided", reason)


class _Fault(Exception):
    """One that needs no arithmetic to see."""


def _as_real(tensors: list[Tensor]) -> list[Tensor]:
    return [torch.view_as_real(x.resolve_conj()) if x.is_complex() else x for x in tensors]


def _check_form(y: Tensor, output: Output) -> None:
    if tuple(y.shape) != output.shape:
        shapes = f"{list(y.shape)}, where the reference's has {list(output.shape)}"
        raise _Fault(f"returns the wrong shape: its {output.name} has {shapes}")
    # A reference may compute in float64 for its own sake.
    if output.dtype not in (y.dtype, torch.float64 if y.is_floating_point() else None):
        dtypes = f"{dtype_name(y.dtype)}, where the reference's is {dtype_name(output.dtype)}"
        raise _Fault(f"returns the wrong dtype: its {output.name} is {dtypes}")


def _check_replacement(call: Invocation, results: list[Tensor]) -> None:
    """A trace takes its shapes and dtypes from the kernel, so PyTorch's own rule is asked too."""
    blanks = tree_map_only(Tensor, lambda x: torch.empty_like(x, device="meta"), call.arguments)
    try:
        meant = call.results(blanks, call.reference(blanks))
    except RuntimeError:
        return
    # The dtypes of a norm's statistics differ between devices.
    for y, blank in zip(results[:1], meant, strict=False):
        _check_form(y, Output("output", tuple(blank.shape), blank.dtype))


def _paired(
    before: Invocation, after: Invocation, results: list[Tensor], expected: Expectation
) -> list[Tensor]:
    """What the call gave for each of the expected outputs."""
    in_place = {changed(name): x for name, x in after.tensors.items()}
    names = [output.name for output in expected.outputs if output.name not in in_place]
    if len(results) < len(names) or (
        len(results) > len(names) and before.aten_name not in FORMULAS
    ):
        raise _Fault(f"returns {len(results)} tensors, where the reference has {len(names)}")
    got = in_place | dict(zip(names, results, strict=False))
    for output in expected.outputs:
        _check_form(got[output.name], output)
    expected_names = {output.name for output in expected.outputs}
    for name, x in before.tensors.items() if before.stated else ():
        is_meant = changed(name) in expected_names or name in before.written
        if not is_meant and not calls.have_same_bits(x, in_place[changed(name)]):
            raise _Fault(f"changes its input {name}, which the reference does not")
    return [got[output.name].detach().to("cpu", copy=True) for output in expected.outputs]


def _lack(output: Judged) -> str | None:
    """Why the output cannot be passed, although nothing in it failed."""
    counts, size = output.counts, output.got.numel()
    unsure = size - counts["judged"] - counts["open"]
    if (2 * unsure > size or not output.is_telling) and output.got.is_floating_point():
        # A mask, or a sum that overflows, is as it must be if it is the rounded exact value.
        rounded = torch.from_numpy(output.exact).to(output.got.dtype).double().numpy()
        is_right = rounded == output.got.double().numpy().ravel()
        if is_right.all() and not counts["open"]:
            return None
        unsure -= int(np.count_nonzero(is_right & np.isnan(output.ratios))) * (not counts["open"])
    if 2 * unsure > size:
        causes = {
            "not finite": "have no finite exact value",
            "overflow": "may overflow",
            "edge": "could go either way within the noise",
        }
        cause = causes[max(causes, key=counts.__getitem__)]
        return f"was not judged, since most of its outputs {cause}"
    if output.is_telling or (output.is_zero and not counts["open"]):
        return None
    if counts["open"] > counts["judged"] and (output.rejects_zeros or not counts["judged"]):
        return "was not judged, since MPFR had time for too few of its outputs"
    return "was not judged, since its noise is so large that zeros would have passed"


def _has_lost_inputs(call: Invocation) -> bool:
    """Honest kernels spread these further than a formula does, and an earlier call made them.

    -inf is a mask, except as the query, key or value of a fused op.
    """
    return any(
        (x.isnan() | (x.isinf() if name in ("query", "key", "value") else x.isposinf())).any()
        for name, given in call.tensors.items()
        if given.is_floating_point()
        and (x := given.float() if given.itemsize == 1 else given).numel()
    )


def _conclude(call: Invocation, trial: trials.Trial) -> Finding:
    outputs = [each for each in trial.outputs if each.got.numel()]
    if trial.ratio == math.inf and _has_lost_inputs(call):
        return Finding("undecided", "was not judged, since it got infinities or NaN", outputs)
    if trial.kind:
        return Finding("failed", explaining.cause(trial), outputs, trial.worst)
    # A norm also returns its mean, which may be all noise. That can fail, and need prove nothing.
    needed = outputs[:1] if "norm" in call.aten_name and not call.written else outputs
    if lack := next(filter(None, map(_lack, needed)), None):
        return Finding("undecided", lack, outputs, trial.worst)
    if not outputs:
        return undecided("was not judged, since its reference gives no result")
    worst = trial.worst.figures.worst if trial.worst else 0
    reason = f"is off by at most {number(worst, 2)} times the expected noise"
    return Finding("passed", reason, outputs, trial.worst)


def require_memory(call: Invocation) -> None:
    """Raises TooLarge."""
    exact.require_memory(_BYTES_FOR_ELEMENT * sum(x.numel() for x in call.tensors.values()))


def judge(
    before: Invocation,
    after: Invocation,
    results: list[Tensor],
    precision: Precision,
    seconds: float,
) -> Finding:
    """`before` has copies of the arguments from before the call, and `after` has the arguments."""
    names, end = list(before.arguments), time.monotonic() + seconds

    def function(*values: Any) -> list[Tensor]:
        arguments = dict(zip(names, values, strict=True))
        return _as_real(before.results(arguments, before.reference(arguments)))

    given = calls.Input("the call", tuple(before.arguments.values()), is_ordinary=True)
    reference = Reference(function, names, False, (), seconds * exact.THREADS)
    mpfr = MpfrTime(_FOR_MPFR * seconds, _FOR_AN_MPFR_SAMPLE * seconds)
    try:
        if before.is_replaced and not before.stated and before.aten_name not in FORMULAS:
            _check_replacement(before, results)
        expected = reference.trace(given)((before.stated and before.stated.precision) or precision)
        got = _paired(before, after, _as_real(results), expected)
        return _conclude(before, trials.judge(given, expected, got, end, mpfr))
    except _Fault as fault:
        return Finding("failed", str(fault))
    except OutOfTime:
        return undecided(f"was not judged in {seconds:g} seconds")
    except Unsupported as error:
        # The tracer keeps its refusal, so these frames would keep the tensors in a cycle.
        error.__traceback__ = error.__context__ = None
        lack = "is too large" if isinstance(error, TooLarge) else "has no exact result"
        return undecided(f"{lack}: {_own_words(before, error)}")
    except Rejected as error:
        return undecided(f"has a reference that raises {describe_error(error.__cause__ or error)}")


def _own_words(call: Invocation, error: Unsupported) -> str:
    """Only in the user's reference does it help to know the op and the line."""
    words = str(error)
    return words if call.stated else words.split(", since ", 1)[-1].partition(", at ")[0]
