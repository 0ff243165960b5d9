"""Grades one array that some kernel has already computed."""

import inspect
import json
import numbers
from dataclasses import dataclass
from typing import Any

from lastbit import _arrays, _core, ops
from lastbit._calls import make_call
from lastbit._names import SIGNATURES, choose


@dataclass(frozen=True)
class Witness:
    """One output. Numbers are hex floats, and `exact` is good to a thousandth of a ULP."""

    index: tuple[int, ...]
    part: str
    """Either "real" or "phase" for a complex output, and otherwise empty."""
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
    """False also if any output could not be decided."""
    max_ulp: float
    mean_ulp: float
    p99_ulp: float
    correctly_rounded: float
    """The share of the measured outputs."""
    measured: int
    """The outputs that the figures cover: not NaNs, infinities or the faults counted apart."""
    worst: Witness | None
    faults: dict[str, int]
    first_faults: dict[str, Witness]


def _witness(record: dict[str, Any]) -> Witness:
    fields = {name: record[name] for name in Witness.__dataclass_fields__}
    return Witness(**{**fields, "index": tuple(record["index"])})


def _budget(ulps: float | None, contract: bool, dtype: str) -> _core.Budget | None:
    if ulps is None:
        return _core.Budget.contract(dtype) if contract else None
    if contract:
        raise ValueError(f"ulps={ulps!r} and contract=True are two budgets; give one")
    if isinstance(ulps, bool) or not isinstance(ulps, numbers.Real):
        raise TypeError(f"ulps is {ulps!r}, but must be a number")
    return _core.Budget.of_ulps(float(ulps), dtype)


def grade(
    op: str,
    output: Any,
    /,
    *arguments: Any,
    ulps: float | None = None,
    contract: bool = False,
    **keywords: Any,
) -> Grade:
    """Grades `output` as the result of `lastbit.ops.<op>(*arguments, **keywords)`.

    `ulps` sets a budget, and `contract=True` uses the one that lastbit's own kernels meet. With
    neither, errors are only measured, and just a wrong class, shape or dtype fails.
    """
    signature = SIGNATURES[choose("op", op, SIGNATURES)]
    try:
        bound = inspect.signature(getattr(ops, op)).bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise TypeError(f"grading {op}: {error}") from None
    options = {name: bound[name] for name in signature.options if name in bound}
    inputs = [_arrays.on_host(bound[name]) for name in signature.inputs]
    call, dtype = make_call(op, inputs, **options)
    budget = _budget(ulps, contract, dtype)

    got = _arrays.borrow_input(_arrays.on_host(output), "output")
    summary = json.loads(_core.grade(call, got, budget))
    witnesses = {key: _witness(record) for key, record in summary["witnesses"].items()}
    return Grade(
        passed=summary["verdict"] == "passed",
        max_ulp=summary["max_ulp"],
        mean_ulp=summary["mean_ulp"],
        p99_ulp=summary["p99_ulp"],
        correctly_rounded=summary["correctly_rounded"] / max(summary["measured"], 1),
        measured=summary["measured"],
        worst=witnesses.get("worst"),
        faults=summary["faults"],
        first_faults={fault: witnesses[fault] for fault in summary["faults"]},
    )
