"""Arithmetic, comparisons, casts and the elementary functions."""

import math
from functools import partial
from typing import Any

import torch

from lastbit._verify.lowering.rules import RULES, lowers
from lastbit._verify.symbols import (
    Symbol,
    Value,
    data,
    function,
    maximum,
    minimum,
    real,
    step,
    where,
    working_dtype,
)

_MOST_MULTIPLIED = 64


def _is_nonnegative(x: Symbol) -> bool:
    """Whether honest code, too, can never have a negative number here."""
    if x.op == "data":
        return x.values is not None and bool((x.values >= 0).all())
    if x.op == "max":
        return any(map(_is_nonnegative, x.operands))
    keeps = ("view", "share", "cast", "add", "mul", "div", "perturb", "reduce_sum", "scan_sum")
    if x.op in keeps:
        return all(map(_is_nonnegative, x.operands))
    return x.op in ("square", "abs", "exp", "sqrt", "root", "sigmoid")


@lowers("sqrt")
def sqrt(x: Symbol) -> Symbol:
    return step("root" if _is_nonnegative(x) else "sqrt", real(x))


@lowers("rsqrt")
def rsqrt(x: Symbol) -> Symbol:
    return step("div", 1, sqrt(x), weight=2)


def number(value: float, like: Symbol) -> Symbol:
    """A small whole number, from which to compute a constant such as pi exactly."""
    return data(value, working_dtype([real(like)]))


def pi(like: Symbol) -> Symbol:
    return step("atan", number(1, like)) * 4


def exp(x: Symbol) -> Symbol:
    return function("exp", x)


def log(x: Symbol) -> Symbol:
    return function("log", x)


@lowers("sign sgn")
def sign(x: Symbol) -> Symbol:
    return (x > 0) - (x < 0)


@lowers("trunc")
def trunc(x: Symbol) -> Symbol:
    return where(x < 0, -step("floor", -x), step("floor", x))


def _is_extreme(x: Value) -> bool:
    while isinstance(x, Symbol) and x.op in ("view", "share", "neg"):
        x = x.operands[0]
    return isinstance(x, Symbol) and x.op == "reduce_max"


@lowers("eq")
def equal(a: Value, b: Value) -> Symbol:
    return step("chosen" if _is_extreme(a) or _is_extreme(b) else "equal", a, b)


@lowers("logical_not")
def negated(x: Symbol) -> Symbol:
    return step("equal", x, 0)


def as_bool(x: Symbol) -> Symbol:
    return x if x.dtype == torch.bool else negated(negated(x))


@lowers("le")
def at_most(a: Value, b: Value) -> Symbol:
    return negated(maximum(step("less", b, a), _either_nan(a, b)))


def _either_nan(a: Value, b: Value) -> Symbol:
    found = [step("isnan", x) for x in (a, b) if isinstance(x, Symbol)]
    return maximum(*found) if len(found) == 2 else found[0]


def _within(x: Symbol, limits: torch.iinfo) -> Symbol:
    """The integer x, marked as an overflow where it may wrap around."""
    centred = x * 2 - (limits.min + limits.max)
    marked = Symbol("bounded", (centred,), x.shape, x.dtype, limits.max - limits.min)
    return x + step("mul", marked, 0)


def cast(x: Symbol, dtype: torch.dtype) -> Symbol:
    if dtype == torch.bool:
        return as_bool(x).to(dtype)
    drops_fraction = x.dtype.is_floating_point and not dtype.is_floating_point
    whole = trunc(x) if drops_fraction else x
    is_narrow = not dtype.is_floating_point and dtype.itemsize <= 2
    if is_narrow and x.varies and x.dtype not in (dtype, torch.bool):
        whole = _within(whole.to(torch.int64), torch.iinfo(dtype))
    return whole.to(dtype)


@lowers("div true_divide")
def _div(a: Symbol, b: Value, rounding_mode: str | None = None) -> Symbol:
    if rounding_mode is None:
        return a / b
    is_whole = not working_dtype([a, b]).is_floating_point
    if is_whole and isinstance(b, int) and b > 0 and rounding_mode == "floor":
        # The half keeps the quotient away from the jumps.
        return step("floor", (a + 0.5) / b).to(torch.int64)
    return step("floor", a / b) if rounding_mode == "floor" else trunc(a / b)


def _whole_power(x: Symbol, exponent: int) -> Symbol:
    if exponent == 1:
        return x
    half = _whole_power(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


@lowers("pow")
def power(x: Value, exponent: Value) -> Symbol:
    if not isinstance(x, Symbol):
        assert isinstance(exponent, Symbol)
        return exp(exponent * log(number(x, exponent)))
    if isinstance(exponent, Symbol):
        size = exp(exponent * log(abs(x)))
        is_even = equal(step("floor", exponent / 2) * 2, exponent)
        is_whole = equal(step("floor", exponent), exponent)
        of_negative = where(is_whole, where(is_even, size, -size), math.nan)
        return where(equal(exponent, 0), 1.0, where(x < 0, of_negative, size))
    if exponent == 0:
        return number(1, x).expand(x.shape)
    if abs(exponent) > _MOST_MULTIPLIED or 2 * exponent % 1:
        result = exp(log(x if exponent % 1 else abs(x)) * exponent)
        return result * sign(x) if exponent % 2 == 1 else result
    whole, half = divmod(int(2 * abs(exponent)), 2)
    result = _whole_power(sqrt(x), 2 * whole + 1) if half else _whole_power(x, whole)
    return result if exponent > 0 else step("div", 1, real(result), weight=2)


@lowers("clamp clamp_min")
def clamp(x: Symbol, low: Value | None = None, high: Value | None = None) -> Symbol:
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


@lowers("round")
def _round(x: Symbol, decimals: int = 0) -> Symbol:
    return step("round", x * 10.0**decimals) / 10.0**decimals


@lowers("fake_quantize_per_tensor_affine_cachemask")
def _fake_quantize(
    x: Symbol, scale: float, zero: int, low: int, high: int
) -> tuple[Symbol, Symbol]:
    level = step("round", x / scale)
    is_within = negated(maximum(level < low - zero, level > high - zero))
    return clamp(level, low - zero, high - zero) * scale, is_within


@lowers("lerp")
def _lerp(start: Symbol, end: Symbol, weight: Value) -> Symbol:
    """Honest code may start from either end, or weigh both."""
    return step("perturb", step("perturb", start + (end - start) * weight, start), end)


@lowers("atan2")
def _atan2(y: Symbol, x: Symbol) -> Symbol:
    turn = where(x < 0, where(y < 0, -pi(x), pi(x)), 0.0)
    return where(equal(y, 0), turn, function("atan", y / x) + turn)


@lowers("asinh")
def _asinh(x: Symbol) -> Symbol:
    return sign(x) * function("log1p", abs(x) + x * x / (1 + sqrt(1 + x * x)))


def _of_bools(rule: Any) -> Any:
    def checked(*values: Value) -> Any:
        is_bool = all(isinstance(x, Symbol) and x.dtype == torch.bool for x in values)
        return rule(*values) if is_bool else NotImplemented

    return checked


RULES.update(
    {
        name: partial(function, name)
        for name in ("exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "atan", "erf", "erfc")
    },
    add=lambda a, b, alpha=1: a + b * alpha,
    sub=lambda a, b, alpha=1: a - b * alpha,
    rsub=lambda a, b, alpha=1: b - a * alpha,
    mul=lambda a, b: a * b,
    neg=lambda x: -x,
    abs=abs,
    reciprocal=lambda x: 1 / x,
    addcmul=lambda x, a, b, value=1: x + a * b * value,
    addcdiv=lambda x, a, b, value=1: x + a / b * value,
    maximum=maximum,
    minimum=minimum,
    clamp_max=minimum,
    floor=partial(step, "floor"),
    ceil=lambda x: -step("floor", -x),
    floor_divide=lambda a, b: _div(a, b, "floor"),
    remainder=lambda a, b: a - _div(a, b, "floor") * b,
    fmod=lambda a, b: a - _div(a, b, "trunc") * b,
    exp2=lambda x: power(2, x),
    log2=lambda x: log(x) / log(number(2, x)),
    log10=lambda x: log(x) / log(number(10, x)),
    tan=lambda x: function("sin", x) / function("cos", x),
    sinh=lambda x: (function("expm1", x) - function("expm1", -x)) / 2,
    cosh=lambda x: (exp(x) + exp(-x)) / 2,
    asin=lambda x: function("atan", x / sqrt((1 - x) * (1 + x))),
    acos=lambda x: 2 * function("atan", sqrt((1 - x) / (1 + x))),
    acosh=lambda x: function("log1p", x - 1 + sqrt(x - 1) * sqrt(x + 1)),
    atanh=lambda x: (function("log1p", x) - function("log1p", -x)) / 2,
    hypot=lambda a, b: sqrt(a * a + b * b),
    logaddexp=partial(step, "logaddexp"),
    xlogy=lambda x, y: where(
        equal(x, 0), 0.0, x * log(y if isinstance(y, Symbol) else number(y, x))
    ),
    lt=partial(step, "less"),
    gt=lambda a, b: step("less", b, a),
    ge=lambda a, b: at_most(b, a),
    ne=lambda a, b: negated(equal(a, b)),
    isnan=partial(step, "isnan"),
    isinf=lambda x: equal(abs(x), math.inf),
    isneginf=lambda x: equal(x, -math.inf),
    isposinf=lambda x: equal(x, math.inf),
    logical_and=lambda a, b: minimum(as_bool(a), as_bool(b)).to(torch.bool),
    logical_or=lambda a, b: maximum(as_bool(a), as_bool(b)).to(torch.bool),
    logical_xor=lambda a, b: negated(equal(as_bool(a), as_bool(b))),
    where=where,
    masked_fill=lambda x, mask, value: where(mask, value, x),
)
for _name in ("and", "or", "xor", "not"):
    RULES[f"bitwise_{_name}"] = _of_bools(RULES[f"logical_{_name}"])
