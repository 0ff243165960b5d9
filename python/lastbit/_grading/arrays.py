"""Grades one array that some kernel has already computed."""

import inspect
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from inspect import Parameter
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from lastbit import _core, ops
from lastbit._kernels import arrays
from lastbit._kernels.calls import integers, make_call
from lastbit._names import KERNELS, SIGNATURES, choose, split_dtypes, with_output
from lastbit._system import memory


@dataclass(frozen=True)
class Witness:
    """One output. Numbers are hex floats, and `exact` is good to a thousandth of a ULP."""

    index: tuple[int, ...]
    part: str
    """For a complex output "real", "imag" or "phase", and otherwise empty."""
    inputs: dict[str, list[str]]
    """Up to eight values of each input from the output's row, beginning at `row_start`."""
    row_start: int
    got: str
    exact: str
    ulps: float
    message: str
    """What was wrong, for a fault of the whole output such as its shape."""


@dataclass(frozen=True)
class Grade:
    """How far an output is from the exact result. docs/contract.md defines the figures."""

    passed: bool
    """False also if the verdict is undecided."""
    verdict: Literal["passed", "failed", "undecided"]
    """`explanation` says why it is undecided."""
    max_ulp: float
    mean_ulp: float
    p99_ulp: float
    max_over_noise: float
    """The largest error over its expected noise. 0 under a budget in ULP, as is the next."""
    rms_over_noise: float
    correctly_rounded: float
    """The share of the measured outputs."""
    measured: int
    """The outputs that the figures cover: not NaNs, infinities or the faults counted apart."""
    worst: Witness | None
    faults: dict[str, int]
    first_faults: dict[str, Witness]
    conventions: dict[str, int]
    """The outputs at which the kernel makes another choice than lastbit, where there is one."""
    screened: int
    """The outputs that were graded in float64, without MPFR. `worst` never is."""
    explanation: str
    """Each kind of fault, or the worst output, in decimal and hex; on failure, the arrays too."""


def _witness(record: dict[str, Any]) -> Witness:
    fields = {name: record[name] for name in Witness.__dataclass_fields__}
    return Witness(**{**fields, "index": tuple(record["index"])})


def default_of(op: str, argument: str) -> Any:
    """As in lastbit.ops, or Parameter.empty."""
    if op not in KERNELS:
        return Parameter.empty
    return inspect.signature(getattr(ops, op)).parameters[argument].default


def _bind(op: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    parameters = [
        Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default_of(op, name))
        for name in (*SIGNATURES[op].inputs, *SIGNATURES[op].options)
    ]
    try:
        bound = inspect.Signature(parameters).bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise TypeError(f"grading {op}: {error}") from None
    return {
        name: arrays.on_host(value)
        for name, value in bound.items()
        if value is not None or default_of(op, name) is not None
    }


def _judge(
    op: str, call: _core.Call, dtype: str, output: _core.Tensor, limits: dict[str, Any]
) -> _core.Summary:
    judge = partial(_core.grade, call, output, split_dtypes(dtype)[1])
    given = {name: value for name, value in limits.items() if value is not None}
    if len(given) > 1:
        named = " and ".join(f"{name}={value!r}" for name, value in given.items())
        raise ValueError(f"{named} are two budgets; give one")
    if "budget" in given:
        # Only here, since pydantic takes a tenth of a second to load.
        from lastbit._grading import budgets

        policy = budgets.Policy(file=budgets.read(Path(given["budget"])))
        where = budgets.Where(op, dtype)
        summary = judge(policy.allowance(where))
        return policy.merge(where, [summary])
    if "ulps" not in given:
        return judge("contract" if given else None)
    if isinstance(given["ulps"], bool) or not isinstance(given["ulps"], numbers.Real):
        raise TypeError(f"ulps is {given['ulps']!r}, but must be a number")
    return judge(float(given["ulps"]))


def _least_bytes(op: str, dtype: str, call: _core.Call, shape: Sequence[int], dim: Any) -> int:
    elements, outputs = math.prod(shape), math.prod(_core.graded_shape(call))
    along_dims = math.prod(shape[each] for each in integers("dim", dim) if shape)
    row = max(along_dims, elements // outputs) if elements and outputs else 0
    return memory.least_to_grade(op, dtype, elements, outputs, row)


def summarise(
    op: str,
    output: Any,
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
    limits: dict[str, Any],
    out_dtype: object = None,
) -> tuple[_core.Summary, str, str]:
    """Returns the summary, the dtype, and all that failed in words.

    `limits` are grade()'s, with None for unset.
    """
    if choose("op", op, SIGNATURES) == "gelu" and "approximate" in keywords:
        keywords = dict(keywords)
        form = choose("approximate", keywords.pop("approximate"), ("none", "tanh"))
        op = "gelu_tanh" if form == "tanh" else op
    bound = _bind(op, arguments, keywords)
    inputs = [bound.pop(name) for name in SIGNATURES[op].inputs]
    call = make_call(op, inputs, **bound)
    dtype = with_output(_core.graded_dtype(call), out_dtype)
    got = arrays.borrow_input(arrays.on_host(output), "output")
    shape = arrays.borrow_input(inputs[SIGNATURES[op].primary], "input").shape
    purpose = f"grading {op} of {dtype} in shape {tuple(shape)}"
    memory.require(_least_bytes(op, dtype, call, shape, bound.get("dim", ())), purpose)
    try:
        summary = _judge(op, call, dtype, got, limits)
    except MemoryError:
        raise memory.shortage(purpose) from None
    explanation = summary.explain()
    if "wrong_dtype" in summary.faults and out_dtype is None and "float" in got.dtype:
        explanation += f"\nIf that is meant, pass out_dtype={got.dtype!r}."
    if not summary.passed:
        explanation += f"\n{_core.show_tensors(call, got)}"
    return summary, dtype, explanation


def grade(
    op: str,
    output: Any,
    /,
    *arguments: Any,
    ulps: float | None = None,
    contract: bool = False,
    budget: str | PathLike[str] | None = None,
    out_dtype: object = None,
    **keywords: Any,
) -> Grade:
    """Grades `output` as the result of `op(*arguments, **keywords)`, under PyTorch's names.

    `ulps` sets a budget, `budget` names a budget file, and `contract=True` uses the budget that
    lastbit's own kernels meet. With none, it is judged by the noise of the op's usual formula.
    `out_dtype` says that the output is meant to have another dtype than the inputs.
    """
    limits = {"ulps": ulps, "contract": contract or None, "budget": budget}
    found, _, explanation = summarise(op, output, arguments, keywords, limits, out_dtype)
    summary = found.record()
    witnesses = {key: _witness(record) for key, record in summary["witnesses"].items()}
    return Grade(
        passed=summary["verdict"] == "passed",
        verdict=summary["verdict"],
        max_ulp=summary["max_ulp"],
        mean_ulp=summary["mean_ulp"],
        p99_ulp=summary["p99_ulp"],
        max_over_noise=summary["max_over_noise"],
        rms_over_noise=summary["rms_over_noise"],
        correctly_rounded=summary["correctly_rounded"] / max(summary["measured"], 1),
        measured=summary["measured"],
        worst=witnesses.get("worst"),
        faults=summary["faults"],
        first_faults={fault: witnesses[fault] for fault in summary["faults"]},
        conventions=summary["conventions"],
        screened=summary["screened"],
        explanation=explanation,
    )
