"""lastbit.ops on arrays that PyTorch and JAX have given more, or less, than plain memory."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

from lastbit import ops

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "call",
    [
        lambda dual, plain: ops.softmax(dual, -1),
        lambda dual, plain: ops.softmax(plain, -1, out=dual),
        lambda dual, plain: ops.soft_margin_loss(plain, dual),
        lambda dual, plain: ops.narrow(dual, 0, 0, 1),
        lambda dual, plain: ops.cat([plain, dual]),
    ],
)
def test_a_tangent_is_never_dropped(call):
    plain = torch.tensor(X)
    with forward_ad.dual_level(), torch.no_grad():
        with pytest.raises(ValueError, match="has a forward-mode tangent"):
            call(forward_ad.make_dual(plain.clone(), plain), plain)
        assert torch.is_tensor(call(plain.clone(), plain))


@pytest.mark.parametrize("function", [lambda x: ops.softmax(x, -1), ops.squeeze])
def test_an_array_with_no_memory_is_refused_for_that_reason(function):
    for transform in (jax.jit, jax.vmap):
        with pytest.raises(TypeError, match=r"input is traced by a transform such as jax\.jit"):
            transform(function)(jnp.asarray(X))
    with pytest.raises(TypeError, match=r"input is wrapped by a transform such as torch\.vmap"):
        torch.vmap(function)(torch.tensor(X))
    with pytest.raises((TypeError, ValueError), match=r"tangent|transform"):
        torch.func.jvp(function, (torch.tensor(X),), (torch.tensor(X),))
    with pytest.raises(TypeError, match="does not lend its memory"):
        function(torch.tensor(X).to_sparse())


def test_the_callback_that_the_refusal_advises_works_under_jit():
    traced = jax.jit(lambda x: jax.pure_callback(lambda y: ops.softmax(y, -1), x, x))
    assert traced(X).tolist() == ops.softmax(X, -1).tolist()


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16, jnp.int32])
@pytest.mark.parametrize("dim", range(3))
def test_every_view_of_a_jax_array_has_its_values(dim, dtype):
    x = jnp.asarray(X, dtype)
    for start, end, step in ((0, 9, 2), (1, 2, 1), (1, 9, 1), (1, 1, 1)):
        expected = X[(*[slice(None)] * dim, slice(start, end, step))]
        found = [ops.slice(x, dim, start, end, step)]
        found += [ops.narrow(x, dim, start, expected.shape[dim])] if step == 1 else []
        for each in found:
            assert (isinstance(each, jax.Array), each.dtype) == (True, dtype)
            assert (each.shape, each.tolist()) == (expected.shape, expected.tolist())
    assert ops.squeeze(x.reshape(24, 1)[:1]).tolist() == 0
