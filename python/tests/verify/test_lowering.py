"""Each reference's formula, checked against PyTorch's own float64 result."""

import math

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torch.utils._pytree import tree_map_only

from kernel_set.models import MODELS
from lastbit import verify
from lastbit._verify import calls, exact
from lastbit._verify.precision import Precision
from lastbit._verify.reference import Reference

NO_GRADIENT = {"other/interpolate_bilinear", "other/interpolate_bicubic"}
CONSTANT_INPUTS = {"other/weighted_nll": (2,), "other/complex_rotary": (1,)}


def assert_agrees(function, inputs, backward, fixed=()):
    inputs = tree_map_only(
        torch.Tensor, lambda x: x.double() if x.is_floating_point() else x, inputs
    )
    names = [str(at) for at in range(len(inputs))]
    reference = Reference(function, names, backward, fixed, math.inf)
    expected = reference.trace(calls.Input("", inputs))(Precision())
    copies = tree_map_only(torch.Tensor, torch.clone, inputs)
    gradients = (lambda _: expected.gradients) if backward else None
    results = calls.call(function, copies, reference.leaves(copies), gradients)
    values = exact.evaluate(expected.program, math.inf)
    assert len(results) == len(values)
    for (name, result), value in zip(results.items(), values, strict=True):
        theirs = result.detach().double().numpy().ravel()
        size = np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
        # A few references have steps in float32.
        np.testing.assert_allclose(value.value, theirs, rtol=0, atol=1e-6 * size, err_msg=name)
        assert (value.radius[value.flags == 0] <= 2**-24 * size).all()
        value.audit(np.arange(min(len(theirs), 3)))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_and_its_gradients_agree_with_pytorch(name):
    function, inputs = MODELS[name]()
    if isinstance(function, torch.nn.Module):
        function.double()
    assert_agrees(function, inputs, name not in NO_GRADIENT, CONSTANT_INPUTS.get(name, ()))


def writes_through_views(x):
    y = torch.zeros(8, 6, dtype=x.dtype).T
    y[1:5, ::2] = x[:, :4] * 2
    y[2].add_(y[3].exp())
    y.diagonal().mul_(3)
    return y


def picks_by_value(x):
    order = x.argsort(-1, descending=True)
    return x.gather(-1, order), x[torch.arange(4), x.argmax(-1)], x.T[order[0, :2]]


def routes_to_experts(x):
    weights, chosen = x.softmax(-1).topk(2)
    return torch.zeros_like(x).scatter(-1, chosen, weights), F.one_hot(chosen, 6)


INDEX = torch.tensor([[0, 2, 2], [1, 1, 3]])
FORMULAS = [
    writes_through_views,
    picks_by_value,
    routes_to_experts,
    lambda x: (x.tan(), x.sinh(), x.cosh(), x.asinh(), x.atan(), x.erfc(), x.exp2(), 3**x),
    lambda x: tuple(f(x.tanh()) for f in (torch.asin, torch.acos, torch.atanh)),
    lambda x: tuple(f(x.abs() + 1.5) for f in (torch.log2, torch.log10, torch.acosh, torch.rsqrt)),
    lambda x: (x**3, x**-2, x.abs() ** 1.5, x.abs() ** 0.3, x.abs() ** x, x**0),
    lambda x: (x.floor(), x.ceil(), x.trunc(), x.round(decimals=1), x % 0.7, x.fmod(0.7), x.frac()),
    lambda x: ((x * 9).long() // 4, (x * 9).int() % 3, x.bool(), (x > 0) ^ (x < 1), x.sign()),
    lambda x: (x.atan2(x.flip(0)), x.hypot(x.roll(1)), x.clamp(x.flip(1), x.flip(1) + 1)),
    lambda x: (x.cummin(0), x.kthvalue(2, 1), x.median(), x.min(0), (x > 0).all(1), (x > 1).any()),
    lambda x: tuple(x.norm(p, 1) for p in (1, 3, math.inf, -math.inf)),
    lambda x: (x.prod(), torch.prod(input=x, dim=0, keepdim=True), x.cumprod(1), x[0, 0].prod(0)),
    lambda x: (x.relu().prod(1), x.relu().cumprod(0)),
    lambda x: (x.var(0, correction=0), x.std(), x.prod(1), x.nansum(0), x.trace(), x.diff()),
    lambda x: tuple(
        x.scatter_reduce(0, INDEX, x[:2, :3] * 2, r) for r in ("sum", "mean", "amax", "amin")
    ),
    lambda x: x.index_put((INDEX,), x[0], accumulate=True),
    lambda x: x[None, :, None].expand(2, 4, 3, 6)[INDEX % 2, :, INDEX % 3],
    lambda x: (x[torch.tensor([True, False, True, True])], x.repeat_interleave(2, 0), x.tile(2)),
    lambda x: (F.pad(x, (1, -2), value=0.1), F.pad(x[None], (2, 1), "circular"), x.unfold(1, 3, 2)),
    lambda x: F.avg_pool2d(x[None], 3, 2, 1, ceil_mode=True, count_include_pad=False),
    lambda x: F.max_pool2d(x[None], 3, 2, 1, ceil_mode=True, return_indices=True),
    lambda x: (F.adaptive_max_pool2d(x[None], (3, 4)), F.adaptive_avg_pool1d(x, 4)),
    lambda x: (F.celu(x, 0.5), F.selu(x), F.softshrink(x), F.threshold(x, 0.1, 2), F.relu6(x * 9)),
    lambda x: (
        torch.linspace(0, 1, 6) * x,
        x @ torch.eye(6, dtype=x.dtype),
        torch.outer(x[0], x[1]),
    ),
    lambda x: (x.sum().softmax(0), x[0, 0].cumsum(0), x[:0].sum(0), torch.cat([x[:0], x])),
    lambda x: torch.add(x, 1, out=torch.empty_like(x)) if not x.requires_grad else x + 1,
    lambda x: torch.where(x > 0, x, 0.1 * x).masked_fill(x > 1, torch.tensor(2.0)).nan_to_num(),
]


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("formula", FORMULAS, ids=range(len(FORMULAS)))
def test_a_formula_agrees_with_pytorch(formula, backward):
    assert_agrees(formula, (torch.randn(4, 6),), backward)


@pytest.mark.parametrize("product", [torch.prod, torch.cumprod])
def test_the_gradient_of_a_product_may_overflow_or_underflow_with_the_product(product):
    def reference(x):
        return product(x, 1)

    def doubles_its_gradient(x):
        return reference(2 * x - x.detach())

    x = (torch.randn(6, 10, 14),)
    found = verify(reference, reference, x, backward=True)
    assert found.passed, found
    assert verify(doubles_its_gradient, reference, x, backward=True).verdict == "failed"


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_pytorch_passes_in_float32(name):
    function, inputs = MODELS[name]()
    backward, fixed = name not in NO_GRADIENT, CONSTANT_INPUTS.get(name, ())
    found = verify(function, function, inputs, backward=backward, fixed=fixed)
    assert found.passed, found
