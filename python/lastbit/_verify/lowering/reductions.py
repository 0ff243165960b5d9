"""Reductions, scans and the softmax family."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from lastbit._verify.lowering.pointwise import as_bool, cast, equal, exp, log, power, sqrt
from lastbit._verify.lowering.rules import RULES, lowers
from lastbit._verify.symbols import (
    Symbol,
    count,
    maximum,
    mean,
    real,
    reduce,
    scan,
    step,
    total,
    where,
)

Dims = int | Sequence[int] | None


def _folding(fold: Any) -> Any:
    def rule(x: Symbol, dim: Dims = None, _keep: bool = False, dtype: Any = None) -> Any:
        return fold(x if dtype is None else cast(x, dtype), dim)

    return rule


def centred(x: Symbol, dims: Dims) -> tuple[Symbol, Symbol]:
    """The deviations from the mean, and the mean."""
    centre = mean(x, dims)
    return x - centre, centre


@lowers("var_mean")
def var_mean(
    x: Symbol, dim: Dims = None, correction: float | None = None, keepdim: bool = False
) -> tuple[Symbol, Symbol]:
    deviations, centre = centred(x, dim)
    freedom = max(count(x, dim) - (1 if correction is None else correction), 0)
    return total(deviations * deviations, dim) / freedom, centre


@lowers("std_mean")
def _std_mean(*arguments: Any, **keywords: Any) -> tuple[Symbol, Symbol]:
    variance, centre = var_mean(*arguments, **keywords)
    return sqrt(variance), centre


@lowers("linalg_vector_norm norm")
def norm(
    x: Symbol, order: float | None = 2, dim: Dims = None, _keep: bool = False, dtype: Any = None
) -> Symbol:
    order = 2 if order is None else order
    if math.isinf(order):
        return reduce("max", abs(x), dim) if order > 0 else -reduce("max", -abs(x), dim)
    if order == 0:
        return total(as_bool(x), dim)
    return power(total(power(abs(x), order), dim), 1 / order)


def _shifted(x: Symbol, dims: Dims, is_invariant: bool = True) -> tuple[Symbol, Symbol]:
    """x less its maximum, and the maximum.

    No result depends on that number, so it has the noise of one rounding only, as in kernels that
    scale x and the maximum apart. An error that all of a row share does not reach a result that is
    invariant to shifts. With gradients it does, since kernels compute x again for those.
    """
    x = real(x)
    top = reduce("max", x, dims)
    if is_invariant and not x.is_exact and not torch.is_grad_enabled():
        x = step("relative", x, top)
    near = step("nearby", top)
    return x - where(equal(abs(near), math.inf), 0.0, near), near


@lowers("_softmax")
def _softmax(x: Symbol, dim: int, _half_to_float: bool = False) -> Symbol:
    powers = exp(_shifted(x, dim)[0])
    return powers / total(powers, dim)


@lowers("_safe_softmax")
def _safe_softmax(x: Symbol, dim: int, dtype: torch.dtype | None = None) -> Symbol:
    """A row that is all masked gives zeros."""
    shifted, top = _shifted(x, dim)
    powers = exp(shifted)
    return powers / where(equal(top, -math.inf), 1.0, total(powers, dim))


@lowers("_log_softmax")
def _log_softmax(x: Symbol, dim: int, _half_to_float: bool = False) -> Symbol:
    """PyTorch keeps the sum and its logarithm in the dtype of x."""
    shifted, _ = _shifted(x, dim)
    return shifted - log(total(exp(shifted), dim).to(x.dtype)).to(x.dtype)


@lowers("logsumexp")
def _logsumexp(x: Symbol, dim: Dims, keepdim: bool = False) -> Symbol:
    shifted, top = _shifted(x, dim, is_invariant=False)
    return top + log(total(exp(shifted), dim))


def _squared_terms(x: Symbol) -> Symbol | None:
    """If x is a matrix product, the sum of the squares of the terms of each element."""
    if x.op == "matmul":
        return replace(x, operands=tuple(step("square", each) for each in x.operands))
    if x.op not in ("view", "cast") or not (inner := _squared_terms(x.operands[0])):
        return None
    return inner if x.op == "cast" else inner.strided(x.shape, x.strides, x.offset)


@lowers("_softmax_backward_data")
def _softmax_backward(grad: Symbol, y: Symbol, dim: int, _dtype: torch.dtype) -> Symbol:
    """Attention kernels take the sum from their rounded output, before its terms have cancelled."""
    inner = total(grad * y, dim)
    if squares := _squared_terms(grad):
        size = total(step("root", squares) * y, dim)
        inner = inner + (size.below_views("factor", size.dtype) - size)
    return y * (grad - inner)


@lowers("_log_softmax_backward_data")
def _log_softmax_backward(grad: Symbol, y: Symbol, dim: int, _dtype: torch.dtype) -> Symbol:
    return grad - exp(y) * total(grad, dim)


@lowers("logcumsumexp _logcumsumexp")
def _logcumsumexp(x: Symbol, dim: int) -> Symbol:
    """The logarithm of a sum has that sum's relative error as its absolute error."""
    terms = scan("sum", step("less", -math.inf, x), dim)
    return step("perturb", scan("logaddexp", real(x), dim), sqrt(terms))


@lowers("max")
def _max(x: Symbol, dim: Any = None, keepdim: bool = False) -> Any:
    if isinstance(dim, Symbol):
        return maximum(x, dim)
    top = reduce("max", x, dim)
    return top if dim is None else (top, reduce("argmax", x, dim))


@lowers("min")
def _min(x: Symbol, dim: Any = None, keepdim: bool = False) -> Any:
    found = _max(-x, -dim if isinstance(dim, Symbol) else dim)
    return -found if isinstance(found, Symbol) else (-found[0], found[1])


RULES.update(
    sum=_folding(total),
    nansum=_folding(lambda x, dim: total(where(step("isnan", x), 0, x), dim)),
    mean=_folding(mean),
    prod=_folding(lambda x, dim: reduce("prod", x, dim)),
    amax=_folding(lambda x, dim: reduce("max", x, dim)),
    amin=_folding(lambda x, dim: -reduce("max", -x, dim)),
    argmax=_folding(lambda x, dim: reduce("argmax", x, dim)),
    argmin=_folding(lambda x, dim: reduce("argmax", -x, dim)),
    any=_folding(lambda x, dim: reduce("max", as_bool(x), dim)),
    all=_folding(lambda x, dim: (-reduce("max", -as_bool(x), dim)).to(torch.bool)),
    cumsum=_folding(lambda x, dim: scan("sum", x, dim)),
    cumprod=_folding(lambda x, dim: scan("prod", x, dim)),
    cummax=lambda x, dim: (scan("max", x, dim), scan("argmax", x, dim)),
    cummin=lambda x, dim: (-scan("max", -x, dim), scan("argmax", -x, dim)),
    var=lambda *arguments, **keywords: var_mean(*arguments, **keywords)[0],
    std=lambda *arguments, **keywords: _std_mean(*arguments, **keywords)[0],
)
