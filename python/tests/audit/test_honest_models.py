import copy
import gc
import math
import sys
import weakref

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.nn.modules import module as hooks
from torch.utils._pytree import tree_leaves

import lastbit
from lastbit._verify.symbols import Symbol

ATTENTION = "aten._scaled_dot_product_flash_attention_for_cpu"


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_every_call_passes_and_the_output_is_the_models_own(audit, model, tokens, dtype):
    report = audit(model.to(dtype), tokens)
    assert report
    assert {call.verdict for call in report.calls} == {"passed"}
    assert all(call.judged == call.outputs > 0 for call in report.calls)
    with torch.no_grad():
        assert torch.equal(report.output, model(tokens))
    assert [(call.module, call.op) for call in report.calls[:7]] == [
        ("embedding", "aten.embedding"),
        ("blocks.0.norm", "aten.native_layer_norm"),
        ("blocks.0.qkv", "aten.addmm"),
        ("blocks.0", ATTENTION),
        ("blocks.0", "aten.add"),
        ("blocks.0.mlp.0", "aten.addmm"),
        ("blocks.0.mlp.1", "aten.gelu"),
    ]
    assert report.calls[3].line.startswith("conftest.py:")


def test_drift_is_that_from_float64_copies_and_shows_an_unfused_chain(audit, model, tokens):
    model.bfloat16()
    report, wide, seen = audit(model, tokens), copy.deepcopy(model).double(), {}
    model.blocks[1].register_forward_hook(lambda _, args, y: seen.update(x=args[0], y=y))

    def distance(got, exact):
        return pytest.approx(float((got - exact).norm() / exact.norm()), rel=1e-9)

    with torch.no_grad():
        assert report.modules[""].drift == distance(model(tokens), wide(tokens))
        own = wide.blocks[1](seen["x"].double())
        assert report.modules["blocks.1"].own_drift == distance(seen["y"], own)
    assert report.modules["blocks.0.mlp.1"].own_ulps < 0.51
    assert report.modules["blocks.1.mlp.1"].own_ulps > 2
    assert "blocks.1.mlp.1 (SteppedGelu) adds most" in report.explanation


def test_drift_follows_writes_through_views_and_ignores_casts(audit, x):
    def model(x):
        cache = torch.empty(2, *x.shape, dtype=x.dtype)
        cache[0] = x / 3
        cache[1].fill_(1)
        cache[0, 0].add_(x[1].half().to(x.dtype))
        return cache * 7

    exact = torch.stack([x.double() / 3, torch.ones_like(x)])
    exact[0, 0] += x[1]
    report = audit(model, x)
    assert report
    drift = (report.output - exact * 7).norm() / (exact * 7).norm()
    assert report.modules[""].drift == pytest.approx(float(drift), rel=1e-9)


def _encoder(x):
    layer = nn.TransformerEncoderLayer(32, 4, 32, activation="gelu", batch_first=True).eval()
    return layer, {"src": x, "src_key_padding_mask": torch.arange(8) >= torch.tensor([[8], [5]])}


def _lowest_mask(x):
    def model(q):
        mask = (1 - torch.ones(8, 8).tril()) * torch.finfo(q.dtype).min
        fused = functional.scaled_dot_product_attention(q[None], q[None], q[None], mask)
        return (q @ q.mT + mask).softmax(-1), fused

    return model, {"q": x}


def _grouped_attention(x):
    def model(q):
        return functional.scaled_dot_product_attention(q, q[:, :2], q[:, 2:], enable_gqa=True)

    return model, {"q": x.view(2, 4, 4, 16)}


def _rotary(x):
    def model(x):
        turns = torch.polar(torch.ones(16), torch.arange(16.0))
        return torch.view_as_real(torch.view_as_complex(x.view(2, 8, 16, 2)) * turns)

    return model, {"x": x}


def _gradients(x):
    layers = nn.Sequential(nn.Linear(32, 8), nn.LayerNorm(8))

    def model(x):
        with torch.enable_grad():
            return torch.autograd.grad(layers(x).tanh().sum(), list(layers.parameters()))

    return model, {"x": x}


def _stand_ins(x):
    own = lastbit.torch
    folds = own.softmax, own.log_softmax, own.logsumexp, own.logcumsumexp
    return [fold(x, -1) for fold in folds], own.soft_margin_loss(x, x.sign())


FORMS = {
    "aten._addmm_activation": _encoder,
    "aten._native_multi_head_attention": lambda x: (
        nn.MultiheadAttention(32, 4, batch_first=True).eval(),
        {"query": x, "key": x, "value": x},
    ),
    "aten.mkldnn_rnn_layer": lambda x: (nn.LSTM(32, 8, bidirectional=True), {"input": x}),
    "aten._softmax": _lowest_mask,
    ATTENTION: _grouped_attention,
    "aten.polar": _rotary,
    "aten.native_layer_norm_backward": _gradients,
    "aten.addmm": lambda x: (torch.inference_mode()(nn.Linear(32, 8).forward), {"input": x}),
    "aten._to_copy": lambda x: (torch.autocast("cpu")(nn.Linear(32, 8).forward), {"input": x}),
    "aten.exp": lambda x: (lambda x: torch.exp(x, out=x.new_empty(0).resize_as_(x)) + 1, {"x": x}),
    "lastbit.logsumexp": lambda x: (_stand_ins, {"x": x}),
    "aten.relu_": lambda x: (nn.Sequential(nn.Conv1d(8, 4, 3), nn.ReLU(True)), {"input": x}),
}


@pytest.mark.parametrize("op", FORMS)
def test_other_ways_to_write_a_model_pass_unchanged(audit, x, op):
    model, inputs = FORMS[op](x)
    report = audit(model, inputs)
    assert report, report.explanation
    assert op in [call.op for call in report.calls]
    with torch.no_grad():
        pairs = zip(tree_leaves(report.output), tree_leaves(model(**inputs)), strict=True)
        assert all(torch.equal(*pair) for pair in pairs)


def test_a_module_from_elsewhere_is_named_below_each_that_calls_it(audit, x):
    shared, other = nn.Sequential(nn.Tanh()), nn.Sequential(nn.Tanh())

    class Layer(nn.Module):
        def forward(self, x):
            return other(shared(shared(x)))

    report = audit(nn.Sequential(Layer(), Layer()), x)
    inner = ["Sequential.0", "Sequential.0", "Sequential#2.0"]
    assert [call.module for call in report.calls] == [f"{at}.{x}" for at in "01" for x in inner]


def test_the_model_and_the_process_are_left_as_they_were(audit, x, not_passed):
    model = nn.Sequential(nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(32, 4))
    before, random = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    report = audit(model, x)
    assert not_passed(report) == [("1", "aten.bernoulli_", "undecided")]
    assert "call eval()" in report.explanation
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())
    assert torch.equal(torch.get_rng_state(), random)
    assert torch.equal(report.output, model(x))

    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        audit(model.eval(), x[..., :5])
    assert not hooks._global_forward_hooks | hooks._global_forward_pre_hooks
    assert sys.getprofile() is None


def test_memory_does_not_grow_with_the_calls(audit, x):
    layer, held, earlier = nn.Linear(32, 32), [], []

    def model(x):
        for step in range(12):
            earlier.append(weakref.ref(x := torch.stack([layer(x).tanh_()])[0]))
            torch.special.i0(x)
            if step in (3, 11):
                kinds = (torch.Tensor, Symbol)
                held.append(sum(type(each) in kinds for each in gc.get_objects()))
        return sum(each() is not None for each in earlier)

    gc.disable()
    try:
        report = audit(model, x)
    finally:
        gc.enable()
    assert len(report.calls) == 48
    assert report.output == 1
    # The worst call may have changed, and with it the number of its outputs.
    assert held[1] <= held[0] + 2


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (torch.fft.rfft, "has no exact result: lastbit has no formula for it"),
        (lambda x: x[0].to_sparse(), "gives a tensor that is sparse"),
        (lambda x: x * math.nan, "most of its outputs have no finite exact value"),
    ],
)
def test_a_call_that_was_not_judged_is_not_a_pass(audit, x, model, reason):
    report = audit(model, x)
    assert (report.verdict, bool(report), report.worst) == ("undecided", False, None)
    assert reason in report.calls[0].reason


def test_nothing_to_judge_or_no_time_is_not_a_pass(audit, x):
    assert str(audit(nn.Flatten(), x)) == "UNDECIDED: Flatten made no floating call."
    assert audit(nn.Linear(32, 32), x, seconds=1e-9).verdict == "undecided"


def test_the_first_overflow_is_named_and_nothing_is_blamed(audit, x):
    report = audit(lambda x: (x.half() * 30000).exp().softmax(-1), x)
    assert report.verdict == "undecided"
    assert "aten.mul in the model is the first to overflow" in report.explanation


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": 3}, "must be callable"),
        ({"model": nn.LazyLinear(3)}, "call it once"),
        ({"inputs": "text"}, "this is a str"),
        ({"seconds": 0}, "positive"),
        ({"precision": "float7"}, "is not one of"),
        ({"references": {torch.tanh: torch.tanh}}, "give a function that calls it"),
        ({"references": {nn.Tanh: 3}}, "must be callable"),
    ],
)
def test_bad_arguments_are_named(audit, x, change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        audit(**{"model": nn.Tanh(), "inputs": x} | change)
