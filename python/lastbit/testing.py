"""Accuracy checks for other people's test suites."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from lastbit._declared.interface import Verification, verify
from lastbit._grading.arrays import Grade, grade

__all__ = ["assert_accurate", "assert_verified"]


def assert_accurate(
    op: str,
    output: Any,
    /,
    *arguments: Any,
    ulps: float | None = None,
    contract: bool = False,
    budget: str | PathLike[str] | None = None,
    **keywords: Any,
) -> Grade:
    """As `lastbit.grade`, but raises AssertionError unless the output passes.

    With no budget given, it is judged by the noise of the op's usual stable formula.
    """
    __tracebackhide__ = True
    found = grade(op, output, *arguments, ulps=ulps, contract=contract, budget=budget, **keywords)
    if not found.passed:
        default = "lastbit's contract" if contract else "the noise of its usual formula"
        limit = f"{ulps} ULP" if ulps is not None else budget or default
        claim = "is not" if found.verdict == "failed" else "could not be shown to be"
        raise AssertionError(f"{op} {claim} within {limit}\n{found.explanation}")
    return found


def assert_verified(
    kernel: Callable[..., Any] | str | PathLike[str],
    reference: Callable[..., Any] | None = None,
    inputs: Any = None,
    **options: Any,
) -> Verification:
    """As `lastbit.verify`, but raises AssertionError unless the verdict is "passed"."""
    __tracebackhide__ = True
    found = verify(kernel, reference, inputs, **options)
    if not found.passed:
        raise AssertionError(found.explanation)
    return found
