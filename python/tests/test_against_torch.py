"""Shapes, dtypes, refusals and values beside PyTorch's, on random small calls.

Each difference that is allowed is one that docs/ops.md or docs/tensors.md lists.
"""

import math

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from torch.nn import functional

from lastbit import ops

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
many = settings(max_examples=150)

REAL = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
COMPLEX = (torch.complex64, torch.complex128)
INTEGRAL = (torch.bool, torch.uint8, torch.int8, torch.int32, torch.int64)
EVERY = REAL + COMPLEX + INTEGRAL
REFUSALS = (ValueError, TypeError, IndexError)

sizes = st.sampled_from([1, 2, 3, 0, 5])
shapes = st.lists(sizes, max_size=4)
small = st.integers(-6, 6)


@st.composite
def tensors(draw, dtypes=REAL, shapes=shapes):
    """Permuted, gapped or broadcast, and with ties and zeros."""
    shape, dtype = draw(shapes), draw(st.sampled_from(dtypes))
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 2, 0])) for _ in shape]
    strides, count = [0] * len(shape), 1
    for dim in order:
        strides[dim] = count * steps[dim]
        count *= max(shape[dim] * steps[dim], 1)
    generator = torch.Generator().manual_seed(draw(st.integers(0, 9)))
    memory = torch.randint(0, 4, (count + 1,), generator=generator)
    memory = memory if dtype in INTEGRAL else memory * (0.75 + 0.25j if dtype in COMPLEX else 0.75)
    return memory.to(dtype).as_strided(shape, strides, 1)


def dim_of(x):
    """Mostly valid."""
    rank = max(x.ndim, 1)
    return st.sampled_from([*range(-rank, rank)] * 3 + [rank, -rank - 1])


def dims_of(x):
    return dim_of(x) | st.lists(dim_of(x), max_size=3).map(tuple)


def agree(ours, theirs, *, with_values=True):
    try:
        expected = theirs()
    except (RuntimeError, *REFUSALS):
        with pytest.raises(REFUSALS):
            ours()
        return
    got = ours()
    if not isinstance(expected, torch.Tensor):
        assert (type(got), got) == (type(expected), expected)
        return
    got = torch.as_tensor(got)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if with_values:
        limit = 0 if got.dtype in INTEGRAL else 32 * torch.finfo(got.dtype).eps
        torch.testing.assert_close(got, expected, rtol=limit, atol=limit, equal_nan=True)


def both(name, *arguments, theirs=None, **options):
    theirs = theirs or getattr(torch, name)
    agree(lambda: getattr(ops, name)(*arguments, **options), lambda: theirs(*arguments, **options))


def checking_dim(function):
    """PyTorch's scans skip the check of the dim for an empty or 0-d tensor."""
    return lambda x, dim: (torch.ones([1] * x.ndim).sum(dim), function(x, dim))[1]


@pytest.mark.parametrize("op", ["softmax", "log_softmax", "logcumsumexp", "cumsum"])
@many
@given(st.data())
def test_along_a_dim(op, data):
    x = data.draw(tensors(REAL + COMPLEX * (op == "logcumsumexp")))
    both(op, x, data.draw(dim_of(x)), theirs=checking_dim(getattr(torch, op)))


@pytest.mark.parametrize(
    "op", ["sum", "mean", "amax", "amin", "logsumexp", "var", "std", "any", "all"]
)
@many
@given(st.data())
def test_over_dims(op, data):
    x = data.draw(tensors(EVERY if op in ("any", "all") else REAL))
    options = {"keepdim": data.draw(st.booleans())}
    if op in ("var", "std"):
        options["correction"] = data.draw(st.sampled_from([0, 1, 2.5]))
    dims = data.draw(dims_of(x))
    if op == "logsumexp" and dims == ():
        # PyTorch reduces all dims for () only if it keeps them.
        both(
            op,
            x,
            dims,
            theirs=lambda x, _, keepdim: torch.logsumexp(x, tuple(range(x.ndim)), keepdim),
            **options,
        )
    else:
        both(op, x, dims, **options)


@many
@given(st.data())
def test_prod(data):
    x = data.draw(tensors())
    both("prod", x, data.draw(dim_of(x)), data.draw(st.booleans()))


@many
@given(tensors(), tensors(), st.sampled_from(["none", "sum", "mean", "max"]))
def test_pointwise(x, y, reduction):
    for op in ("log1p", "expm1"):
        both(op, x)
    both("softplus", x, 2, theirs=functional.softplus)
    both("logsigmoid", x, theirs=functional.logsigmoid)
    agree(
        lambda: ops.logaddexp(x, y), lambda: torch.logaddexp(x, y), with_values=x.dtype == y.dtype
    )
    agree(
        lambda: ops.soft_margin_loss(x, y, reduction),
        lambda: functional.soft_margin_loss(
            x.double(), y.expand_as(x).double(), reduction=reduction
        ).to(x.dtype),
    )


@given(tensors(INTEGRAL), st.sampled_from(["sum", "softmax", "cumsum", "logsumexp", "amax"]))
def test_arithmetic_takes_no_integers(x, op):
    with pytest.raises(TypeError, match="must be floating-point"):
        getattr(ops, op)(x, 0)


@pytest.mark.parametrize("op", ["softmax", "log_softmax", "logsumexp", "logcumsumexp"])
@given(st.data())
def test_derivatives(op, data):
    x = data.draw(tensors((torch.float64, *[torch.complex128] * op.endswith("exp"))))
    dim = data.draw(st.integers(-1, max(x.ndim, 1) - 1))
    y, pull = torch.func.vjp(lambda x: getattr(torch, op)(x, dim), x.clone())
    g, v = (data.draw(tensors([x.dtype], st.just(list(each.shape)))) for each in (y, x))
    agree(lambda: getattr(ops, f"{op}_backward")(g, x, dim), lambda: pull(g)[0])

    def push():
        # PyTorch gives NaN or an error for an empty dim.
        if not x.numel():
            return torch.zeros_like(y)
        return torch.func.jvp(lambda x: getattr(torch, op)(x, dim), (x.clone(),), (v.clone(),))[1]

    got = getattr(ops, f"{op}_jvp")(x, v, dim)
    torch.testing.assert_close(got, push(), rtol=1e-9, atol=1e-9)


@st.composite
def segmentations(draw, x):
    axis = draw(st.integers(0, x.ndim - 1))
    size, count = x.shape[axis], draw(st.integers(1, 4))
    cuts = st.lists(st.integers(0, size), min_size=count - 1, max_size=count - 1)
    rows = [[0, *sorted(draw(cuts)), size] for _ in range(math.prod(x.shape[:axis]))]
    dtype = draw(st.sampled_from([torch.int32, torch.int64]))
    offsets = torch.tensor(rows, dtype=dtype).reshape(*x.shape[:axis], count + 1)
    options = {"axis": draw(st.sampled_from([axis, axis - x.ndim, axis, axis + 1]))}
    options["initial"] = draw(st.sampled_from([None, 1.5]))
    if draw(st.booleans()):
        return options | {"offsets": offsets}
    # PyTorch fails on empty lengths, and a sum that is off must be refused by both.
    lengths = offsets.diff() + draw(st.sampled_from([0, 0, 0, 1, -1]))
    return options | {"lengths": lengths, "unsafe": not lengths.numel()}


@many
@given(st.data())
def test_segment_reduce(data):
    x = data.draw(tensors(shapes=st.lists(sizes, min_size=1, max_size=3)))
    reduce = data.draw(st.sampled_from(["sum", "mean", "min", "max", "prod", "amax", "norm"]))
    both("segment_reduce", x, reduce, **data.draw(segmentations(x)))


@many
@given(st.data())
def test_views(data):
    x = data.draw(tensors(EVERY))
    dim, start, end = data.draw(dim_of(x)), data.draw(small), data.draw(small)
    both("narrow", x, dim, start, end)
    both("slice", x, dim, start, end, data.draw(st.integers(0, 3)), theirs=torch.ops.aten.slice)
    both("squeeze", x, data.draw(dims_of(x)))
    both("squeeze", x)


@many
@given(st.data())
def test_copies(data):
    x = data.draw(tensors(EVERY))
    dim = data.draw(dim_of(x))
    index = torch.tensor(data.draw(st.lists(st.integers(-1, 3), max_size=3)), dtype=torch.int64)

    def select(x, dim, index):
        # PyTorch checks the indices only if there is data to copy.
        torch.ones([max(x.shape[dim] if x.ndim else 1, 0)]).index_select(0, index)
        return torch.index_select(x, dim, index)

    both("index_select", x, dim, index, theirs=select)
    like = st.tuples(*(st.sampled_from([size, size, size, 2]) for size in x.shape)).map(list)
    others = data.draw(st.lists(tensors([x.dtype], like | st.just([0])), max_size=2))
    both("cat", [x, *others], dim)


@many
@given(st.data())
def test_questions(data):
    x = data.draw(tensors(EVERY))
    both("item", x, theirs=torch.Tensor.item)
    both("equal", x, data.draw(tensors([x.dtype], st.just(list(x.shape)) | shapes)))
    both("any", x)
    both("all", x)


@many
@given(
    st.lists(st.integers(-1, 3), max_size=3), *[small | st.sampled_from([0.5, -1.25, math.inf])] * 3
)
def test_factories(shape, start, end, step):
    both("zeros", shape)
    both("full", shape, start)
    both("arange", start, end, step)
    assume(math.isfinite(start + end))
    both("linspace", start, end, len(shape) * 2 - 1)
    both("linspace", start, end, 0)


@many
@given(st.data())
def test_printing(data):
    shape = data.draw(st.lists(st.sampled_from([1, 2, 0, 7, 30, 41]), max_size=3))
    dtype = data.draw(st.sampled_from(EVERY))
    generator = torch.Generator().manual_seed(data.draw(st.integers(0, 99)))
    x = torch.randn(shape, generator=generator, dtype=dtype if dtype in COMPLEX else torch.float64)
    x = (x + data.draw(st.sampled_from([0, 5]))) * data.draw(st.sampled_from([1, 20, 1e-5, 1e9]))
    if dtype not in COMPLEX and data.draw(st.booleans()):
        x = x.round()
    if dtype not in INTEGRAL and x.numel():
        x.view(-1)[0] = data.draw(st.sampled_from([0, 1, math.nan, -math.inf]))
    x = x.to(dtype)

    # A shorter name for the dtype may fit on the line before.
    def words(text):
        return text.replace("torch.", "").replace(",\n       dtype", ", dtype")

    assert words(ops.format_tensor(x)) == words(repr(x))
