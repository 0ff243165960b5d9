"""Matrix products and distances."""

import math

import torch

from lastbit._verify.lowering.pointwise import equal, power, sign
from lastbit._verify.lowering.reductions import norm
from lastbit._verify.lowering.rules import RULES, Rule, lowers
from lastbit._verify.symbols import Symbol, matmul, step, total, where


@lowers("mm _int_mm")
def _mm(a: Symbol, b: Symbol, *_: object) -> Symbol:
    return matmul(a.reshape(1, *a.shape), b.reshape(1, *b.shape)).reshape(a.shape[0], b.shape[1])


@lowers("mv")
def _mv(a: Symbol, x: Symbol) -> Symbol:
    return _mm(a, x.reshape(x.size, 1)).reshape(a.shape[0])


def biased(product: Symbol, bias: Symbol, terms: int, dtype: torch.dtype) -> Symbol:
    """An accumulator may start from the bias, and then every addition rounds at its size.

    Or the product is stored in the dtype first, as in PyTorch's convolutions on a GPU.
    """
    return step("perturb", product.to(dtype) + bias, bias, weight=math.sqrt(terms) / 2)


def _adding(multiply: str) -> Rule:
    def rule(bias: Symbol, a: Symbol, b: Symbol, beta: float = 1, alpha: float = 1) -> Symbol:
        product: Symbol = RULES[multiply](a, b) * alpha
        return product if beta == 0 else biased(product, bias * beta, a.shape[-1], a.dtype)

    return rule


@lowers("_scaled_mm")
def _scaled_mm(
    a: Symbol,
    b: Symbol,
    scale_a: Symbol,
    scale_b: Symbol,
    bias: Symbol | None = None,
    result_scale: Symbol | None = None,
    *_: object,
) -> object:
    """With a scale for each tensor, or for each row and column."""
    if result_scale is not None or scale_a.size not in (1, a.shape[0]):
        return NotImplemented
    product = _mm(a, b) * scale_a * scale_b
    return product if bias is None else product + bias


def _differences(a: Symbol, b: Symbol) -> Symbol:
    rows = a.reshape(*a.shape[:-1], 1, a.shape[-1])
    return rows - b.reshape(*b.shape[:-2], 1, *b.shape[-2:])


@lowers("_cdist_forward")
def _cdist(a: Symbol, b: Symbol, order: float, _mode: int | None) -> Symbol:
    return norm(_differences(a, b), order, -1)


@lowers("_cdist_backward")
def _cdist_backward(grad: Symbol, a: Symbol, b: Symbol, order: float, distance: Symbol) -> object:
    if not 1 <= order < math.inf:
        return NotImplemented
    difference, distance = _differences(a, b), distance.reshape(*distance.shape, 1)
    slope = sign(difference) * power(abs(difference) / distance, order - 1)
    return total(where(equal(distance, 0), 0.0, slope) * grad.reshape(*grad.shape, 1), -2)


RULES.update(
    bmm=lambda a, b, *_: matmul(a, b),
    dot=lambda a, b: _mv(a.reshape(1, a.size), b),
    vdot=lambda a, b: _mv(a.reshape(1, a.size), b),
    addmm=_adding("mm"),
    addmv=_adding("mv"),
    baddbmm=_adding("bmm"),
)
