"""lastbit.torch"""

import subprocess
import sys
from functools import partial

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional

import lastbit

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

TARGET = torch.tensor([1.0, -1, 0.5, 2], dtype=torch.float64)
LENGTHS = torch.tensor([[1, 0, 3], [2, 2, 0], [0, 4, 0]])
CALLS = [
    *(("soft_margin_loss", (TARGET, reduction), {}) for reduction in ("none", "sum", "mean")),
    *((op, (dim,), {}) for op in ("softmax", "log_softmax", "logcumsumexp") for dim in (0, -1)),
    ("logsumexp", ([1], False), {}),
    ("logsumexp", ([0, -1], True), {}),
    *(
        ("segment_reduce", (reduce,), options)
        for reduce in ("sum", "mean", "min", "max", "prod")
        for options in (
            {"lengths": LENGTHS, "axis": 1, "initial": 0.25},
            {"offsets": torch.tensor([1, 3], dtype=torch.int32)},
        )
    ),
]
every_call = pytest.mark.parametrize(("op", "arguments", "options"), CALLS)


def inputs_for(op):
    for dtype in (torch.float64, *[torch.complex128] * op.endswith("exp")):
        values = torch.randn(4, 3, dtype=dtype, generator=torch.Generator().manual_seed(0))
        yield values.T.requires_grad_()


@every_call
def test_passes_gradcheck(op, arguments, options):
    for x in inputs_for(op):
        assert torch.autograd.gradcheck(
            lambda x: getattr(lastbit.torch, op)(x, *arguments, **options),
            x,
            check_forward_ad=op != "segment_reduce",
        )


@pytest.mark.parametrize(
    ("op", "arguments"), [call[:2] for call in CALLS if call[0] != "segment_reduce"]
)
def test_passes_gradgradcheck(op, arguments):
    for x in inputs_for(op):
        assert torch.autograd.gradgradcheck(
            lambda x: getattr(lastbit.torch, op)(x, *arguments), x, check_fwd_over_rev=True
        )


@every_call
def test_passes_opcheck(op, arguments, options):
    assert op in lastbit.torch.__all__
    if op == "segment_reduce":
        given = {"lengths": None, "offsets": None, "axis": 0, "unsafe": False, "initial": None}
        arguments = (*arguments, *(given | options).values())
    for x in inputs_for(op):
        outcomes = torch.library.opcheck(getattr(torch.ops.lastbit, op).default, (x, *arguments))
        assert set(outcomes.values()) == {"SUCCESS"}


@every_call
def test_stands_in_for_pytorch_s_function(op, arguments, options):
    x = next(inputs_for(op)).detach()
    got = getattr(lastbit.torch, op)(x, *arguments, **options)
    if op == "soft_margin_loss":
        expected = functional.soft_margin_loss(x, TARGET.expand_as(x), reduction=arguments[1])
    else:
        expected = getattr(torch, op)(x, *arguments, **options)
    torch.testing.assert_close(got, expected)


def test_mends_a_gradient_that_pytorch_gets_wrong():
    x = torch.tensor([1e8, 1e8], requires_grad=True)
    lastbit.torch.logsumexp(x, 0).backward()
    assert x.grad.tolist() == [0.5, 0.5]


def test_compiles_without_a_graph_break():
    def loss(x):
        return lastbit.torch.logsumexp(lastbit.torch.softmax(x, 1, torch.float64), (0, 1))

    x = torch.tensor([[1.0, 2], [4, 3]], requires_grad=True)
    compiled = torch.compile(loss, backend="aot_eager", fullgraph=True)
    assert torch.equal(*(torch.autograd.grad(each(x), x)[0] for each in (loss, compiled)))


def test_what_has_no_derivative_is_an_error_and_never_zero():
    x = torch.ones(2, requires_grad=True)
    segments = partial(lastbit.torch.segment_reduce, reduce="prod", lengths=torch.tensor([2]))
    (gradient,) = torch.autograd.grad(segments(x), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="no second derivative"):
        gradient.sum().backward()
    with pytest.raises(NotImplementedError, match="no forward mode"):
        torch.func.jvp(segments, (x,), (x,))
    with pytest.raises(NotImplementedError, match="no forward mode over forward mode"):
        torch.func.jacfwd(torch.func.jacfwd(lastbit.torch.logsumexp))(x)


def test_autograd_notices_an_overwritten_argument():
    x, target, lengths = torch.ones(2, requires_grad=True), torch.ones(2), torch.tensor([2])
    for result, argument in (
        (lastbit.torch.soft_margin_loss(x, target), target),
        (lastbit.torch.segment_reduce(x, "sum", lengths=lengths), lengths),
    ):
        argument.zero_()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            result.backward()


@every_call
def test_only_a_call_that_is_watched_goes_through_the_dispatcher(op, arguments, options):
    x = next(inputs_for(op))

    def step(x):
        y = getattr(lastbit.torch, op)(x, *arguments, **options)
        return y, torch.autograd.grad(y, x, y.detach())[0]

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        direct = step(x)
    assert not [event for event in profile.events() if event.name.startswith("lastbit::")]
    graph = make_fx(step)(x)
    assert all(f"lastbit.{name}.default" in graph.code for name in (op, f"{op}_backward"))
    torch.testing.assert_close(graph(x), direct, rtol=0, atol=0)


def test_importing_lastbit_does_not_load_pytorch():
    code = "import sys, lastbit; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_program_that_uses_the_ops_ends_in_silence():
    code = "import torch, lastbit.torch; lastbit.torch.softmax(torch.ones(2), 0)"
    done = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    assert "leak" not in done.stderr
