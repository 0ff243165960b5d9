"""Activations, by their usual formulas, and the commonest of their gradients."""

from lastbit._verify.lowering.pointwise import at_most, clamp, exp, number, pi, sqrt
from lastbit._verify.lowering.rules import RULES, lowers
from lastbit._verify.symbols import Symbol, function, maximum, step, where


@lowers("sigmoid")
def sigmoid(x: Symbol) -> Symbol:
    return function("sigmoid", x)


@lowers("softplus")
def softplus(x: Symbol, beta: float = 1, threshold: float = 20) -> Symbol:
    return where(x * beta > threshold, x, step("logaddexp", x * beta, 0.0) / beta)


def _gelu_angle(x: Symbol) -> tuple[Symbol, Symbol]:
    """The tanh of the approximation, and the factor of its argument."""
    factor = sqrt(2 / pi(x))
    return function("tanh", factor * (x + x * x * x * 44715 / 1_000_000)), factor


def _normal_cdf(x: Symbol) -> Symbol:
    return (1 + function("erf", x / sqrt(number(2, x)))) / 2


@lowers("gelu")
def _gelu(x: Symbol, approximate: str = "none") -> Symbol:
    return x * ((1 + _gelu_angle(x)[0]) / 2 if approximate == "tanh" else _normal_cdf(x))


@lowers("gelu_backward")
def _gelu_backward(grad: Symbol, x: Symbol, approximate: str = "none") -> Symbol:
    if approximate != "tanh":
        return grad * (_normal_cdf(x) + x * exp(x * x / -2) / sqrt(2 * pi(x)))
    tanh, factor = _gelu_angle(x)
    slope = factor * (1 + x * x * (3 * 44715) / 1_000_000)
    return grad * (1 + tanh + x * (1 - tanh * tanh) * slope) / 2


@lowers("elu")
def _elu(x: Symbol, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Symbol:
    """It is usually written with exp(x) - 1, whose error is absolute."""
    return where(x > 0, x * scale, (exp(x * input_scale) - 1) * alpha * scale)


@lowers("silu_backward")
def _silu_backward(grad: Symbol, x: Symbol) -> Symbol:
    gate = sigmoid(x)
    return grad * gate * (1 + x * (1 - gate))


RULES.update(
    relu=lambda x: maximum(x, 0),
    leaky_relu=lambda x, negative_slope=0.01: where(x > 0, x, x * negative_slope),
    celu=lambda x, alpha=1: where(x > 0, x, (exp(x / alpha) - 1) * alpha),
    hardtanh=lambda x, low=-1, high=1: clamp(x, low, high),
    hardsigmoid=lambda x: clamp(x + 3, 0, 6) / 6,
    hardswish=lambda x: x * clamp(x + 3, 0, 6) / 6,
    silu=lambda x: x * sigmoid(x),
    mish=lambda x: x * function("tanh", step("logaddexp", x, 0.0)),
    log_sigmoid_forward=lambda x: (-step("logaddexp", -x, 0.0), None),
    log_sigmoid_backward=lambda grad, x, _buffer: grad * sigmoid(-x),
    sigmoid_backward=lambda grad, y: grad * (1 - y) * y,
    tanh_backward=lambda grad, y: grad * (1 - y * y),
    threshold_backward=lambda grad, x, threshold: where(at_most(x, threshold), 0, grad),
)
