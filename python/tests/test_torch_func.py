"""lastbit.torch under torch.func and autocast, beside PyTorch's own functions."""

import types
from functools import partial

import pytest
import torch
from torch import func
from torch._subclasses import FakeTensorMode
from torch.nn import functional

import lastbit.torch

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::FutureWarning", "error:.*batching rule for lastbit"
)

PYTORCH = types.SimpleNamespace(
    **{op: getattr(torch, op, None) for op in lastbit.torch.__all__}
    | {
        "soft_margin_loss": lambda x, t, r: functional.soft_margin_loss(
            x, t.expand_as(x), reduction=r
        )
    }
)
TARGET = torch.tensor([1.0, -1, 0.5, 2])
LENGTHS = torch.tensor([[1, 1, 2], [2, 1, 1], [1, 2, 1]])
SMOOTH = {
    "softmax": lambda library, x: library.softmax(x, 0),
    "log_softmax": lambda library, x: library.log_softmax(x, -1),
    "logcumsumexp": lambda library, x: library.logcumsumexp(x, 1),
    "logsumexp": lambda library, x: library.logsumexp(x, 0),
    "logsumexp_kept": lambda library, x: library.logsumexp(x, (0, -1), True),
} | {
    f"loss_{each}": lambda library, x, each=each: library.soft_margin_loss(x, TARGET.to(x), each)
    for each in ("none", "sum", "mean")
}
SEGMENTS = {
    "segments_by_lengths": lambda library, x: library.segment_reduce(
        x, "prod", lengths=LENGTHS.to(x.device), axis=1
    ),
    "segments_by_offsets": lambda library, x: library.segment_reduce(
        x, "mean", offsets=torch.tensor([0, 2, 3], device=x.device)
    ),
}
CALLS = SMOOTH | SEGMENTS


def normal(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(0))


def scalar(f):
    return lambda x: f(x).sin().sum()


def pulled_back(f):
    def pull(x):
        y, vjp = func.vjp(f, x)
        return vjp(y.cos())[0]

    return pull


def looped(f):
    return lambda *batches: torch.stack([f(*sample) for sample in zip(*batches, strict=True)])


def plain_gradient(f):
    def gradient(x):
        x = x.detach().requires_grad_()
        return torch.autograd.grad(scalar(f)(x), x)[0]

    return gradient


def plain_jacobian(f):
    return partial(torch.autograd.functional.jacobian, f)


# A transform, what it means without torch.func, and the sizes of its batches.
FIRST_ORDER = {
    "grad": (lambda f: func.grad(scalar(f)), plain_gradient, ()),
    "vjp": (pulled_back, plain_gradient, ()),
    "jacrev": (func.jacrev, plain_jacobian, ()),
    "vmap": (func.vmap, looped, (2,)),
    "vmap_last": (lambda f: lambda x: func.vmap(f, -1)(x.movedim(0, -1)), looped, (2,)),
    "vmap_vmap": (lambda f: func.vmap(func.vmap(f)), lambda f: looped(looped(f)), (2, 5)),
    "vmap_grad": (
        lambda f: func.vmap(func.grad(scalar(f))),
        lambda f: looped(plain_gradient(f)),
        (2,),
    ),
    "grad_vmap": (
        lambda f: func.grad(scalar(func.vmap(f))),
        lambda f: plain_gradient(looped(f)),
        (2,),
    ),
    "vmap_jacrev": (lambda f: func.vmap(func.jacrev(f)), lambda f: looped(plain_jacobian(f)), (2,)),
    "jacrev_vmap": (lambda f: func.jacrev(func.vmap(f)), lambda f: plain_jacobian(looped(f)), (2,)),
    "backward_vmap": (
        lambda f: plain_gradient(func.vmap(f)),
        lambda f: plain_gradient(looped(f)),
        (2,),
    ),
}


def both(name):
    return partial(CALLS[name], lastbit.torch), partial(CALLS[name], PYTORCH)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("transform", FIRST_ORDER)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_transform_agrees_with_pytorch(name, transform, dtype):
    (ours, theirs), (apply, meaning, batches) = both(name), FIRST_ORDER[transform]
    x = normal(*batches, 3, 4, dtype=dtype)
    torch.testing.assert_close(apply(ours)(x), meaning(theirs)(x.double()).to(dtype))


@pytest.mark.parametrize("name", SMOOTH)
def test_forward_mode_and_second_derivatives_agree_with_pytorch(name):
    (ours, theirs), x = both(name), normal(3, 4)
    torch.testing.assert_close(func.jacfwd(ours)(x), plain_jacobian(theirs)(x))
    expected = torch.autograd.functional.hessian(scalar(theirs), x)
    forward, reverse = func.jacfwd, func.jacrev
    for outer, inner in ((forward, reverse), (reverse, reverse), (reverse, forward)):
        torch.testing.assert_close(outer(inner(scalar(ours)))(x), expected)
    torch.testing.assert_close(torch.autograd.functional.hessian(scalar(ours), x), expected)


@pytest.mark.parametrize("name", CALLS)
def test_transforms_compile_without_a_graph_break(name):
    per_sample, x = func.vmap(func.grad(scalar(both(name)[0]))), normal(2, 3, 4).float()
    torch.compiler.reset()
    compiled = torch.compile(per_sample, backend="aot_eager", fullgraph=True)
    assert torch.equal(compiled(x), per_sample(x))


def test_forward_mode_compiles():
    def by_duals(x):
        duals = torch.autograd.forward_ad
        with duals.dual_level():
            return duals.unpack_dual(lastbit.torch.softmax(duals.make_dual(x, x), 0)).tangent

    def by_transform(x):
        return func.jvp(lambda x: lastbit.torch.softmax(x, 0), (x,), (x,))[1]

    x = normal(3, 4)
    for each in (by_duals, by_transform):
        compiled = torch.compile(each, backend="aot_eager", fullgraph=True)
        assert torch.equal(compiled(x), lastbit.ops.softmax_jvp(x, x, 0))


@pytest.mark.filterwarnings("ignore:Attempted to insert a get_attr")
def test_forward_mode_can_be_traced():
    x = normal(3, 4)
    _, linear = func.linearize(lambda x: lastbit.torch.softmax(x, 0), x)
    assert torch.equal(linear(x.cos()), lastbit.ops.softmax_jvp(x, x.cos(), 0))


@pytest.mark.parametrize("leaf", [torch.Tensor.requires_grad_, torch.nn.Parameter])
def test_the_backward_pass_compiles_alone(leaf):
    x = leaf(normal(3, 4))
    loss = lastbit.torch.logsumexp(x)
    with torch._dynamo.config.patch(compiled_autograd=True):
        torch.compile(lambda: loss.backward(), backend="aot_eager")()
    torch.testing.assert_close(x.grad.flatten(), x.flatten().softmax(0))


@pytest.mark.parametrize("op", ["softmax", "log_softmax", "logsumexp", "logcumsumexp"])
def test_a_sample_s_dims_never_reach_the_batch(op):
    f, x = getattr(lastbit.torch, op), normal(3)
    for each in (partial(f, dim=-1), func.grad(partial(f, dim=0))):
        assert torch.equal(func.vmap(each)(x), looped(each)(x))
    with pytest.raises(IndexError, match=r"dim -2 is out of range for input of shape \(4,\)"):
        func.vmap(partial(f, dim=-2))(normal(3, 4))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_a_batch_of_losses_meets_the_contract(dtype, reduction):
    x, targets = 3 * normal(2, 500, dtype=dtype), normal(3, 500, dtype=dtype)
    f = partial(lastbit.torch.soft_margin_loss, reduction=reduction)
    for loss, target in zip(func.vmap(f, (None, 0))(x, targets), targets, strict=True):
        assert lastbit.grade("soft_margin_loss", loss, x, target, reduction, contract=True).passed
    assert func.vmap(f)(targets[:0], targets[:0]).shape[0] == 0
    with pytest.raises(ValueError, match=r"target of shape \(2, 500\) has more than 1 dims"):
        func.vmap(f, (0, None))(targets, x)


def test_each_sample_may_have_its_own_segments():
    def f(x, lengths):
        return lastbit.torch.segment_reduce(x, "max", lengths=lengths, axis=-1)

    x = normal(3, 4)
    for each in (f, func.grad(lambda x, lengths: f(x, lengths).sin().sum())):
        assert torch.equal(func.vmap(each)(x, LENGTHS), looped(each)(x, LENGTHS))
        shared = func.vmap(each, (None, 0))(x[0], LENGTHS)
        assert torch.equal(shared, looped(partial(each, x[0]))(LENGTHS))


def test_a_transform_keeps_the_gradient_that_pytorch_gets_wrong():
    gradient = func.vmap(func.grad(lambda x: lastbit.torch.logsumexp(x, 0)))
    assert gradient(torch.full((1, 2), 1e8)).tolist() == [[0.5, 0.5]]


def test_no_grad_inside_a_transform_stops_the_gradient():
    def f(library, x):
        with torch.no_grad():
            weights = library.softmax(x, 0)
        return (weights * x * x).sum()

    ours, theirs = (func.jacrev(func.grad(partial(f, each))) for each in (lastbit.torch, torch))
    torch.testing.assert_close(ours(normal(3)), theirs(normal(3)))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_autocast_on_the_cpu(name, dtype):
    (ours, theirs), x = both(name), normal(3, 4, dtype=dtype).requires_grad_()
    with torch.autocast("cpu"):
        got, expected = ours(x), theirs(x)
    assert got.dtype == expected.dtype
    assert torch.equal(got, ours(x.to(got.dtype)))
    assert torch.autograd.grad(got.sum(), x)[0].dtype == dtype


def test_autocast_when_compiled():
    loss, x = both("loss_mean")[0], normal(3, 4, dtype=torch.bfloat16)
    compiled = torch.compile(loss, backend="aot_eager", fullgraph=True)
    with torch.autocast("cpu"):
        assert compiled(x).dtype == torch.float32
    assert compiled(x).dtype == torch.bfloat16


@pytest.fixture
def cuda_autocast():
    """torch.autocast would turn itself off without a GPU. Fake tensors need none."""
    torch.set_autocast_enabled("cuda", True)
    with FakeTensorMode():
        yield
    torch.set_autocast_enabled("cuda", False)


@pytest.mark.usefixtures("cuda_autocast")
@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_autocast_for_cuda_gives_pytorch_s_dtypes(device, dtype):
    x = torch.empty(3, 4, dtype=dtype, device=device)
    for op, arguments in [
        *((op, (0,)) for op in ("softmax", "log_softmax", "logsumexp", "logcumsumexp")),
        *((op, (0, torch.float16)) for op in ("softmax", "log_softmax")),
        ("soft_margin_loss", (x, "mean")),
    ]:
        got, expected = (getattr(each, op)(x, *arguments) for each in (lastbit.torch, PYTORCH))
        assert got.dtype == expected.dtype, op
    lengths = torch.empty(2, dtype=torch.int64, device=device)
    assert lastbit.torch.segment_reduce(x, "sum", lengths=lengths).dtype == dtype
