"""Records the custom ops for autograd, in both modes and at each level of torch.func.

torch.library.register_autograd has no forward mode, and torch.func refuses it. A Function around
the op would suit torch.func, but torch.compile cannot trace one that has a JVP. So each op has a
kernel for the Autograd key that records one level and dispatches again, as PyTorch's own ops do.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from lastbit._kernels.torch_arguments import operator_of
from lastbit._kernels.torch_derivatives import pull_back, push_forward

_C: Any = torch._C
_FORWARD_AD: Any = forward_ad


class _OneLevel(_SingleLevelFunction):
    """Unlike a Function, it leaves the other levels of torch.func to the dispatcher."""

    @staticmethod
    def _compiled_autograd_key(ctx: Any) -> tuple[int]:
        return (ctx._autograd_function_id,)


def _saved_arguments(ctx: Any, tensors: Sequence[Tensor | None]) -> list[Any]:
    pairs = zip(tensors, ctx.others, strict=True)
    return [other if tensor is None else tensor for tensor, other in pairs]


def kernel_of(op: str) -> Callable[..., Tensor]:
    def below_autograd(keys: Any, arguments: Sequence[Any]) -> Any:
        operator: Any = operator_of(op)
        with _C._AutoDispatchBelowAutograd():
            return operator.redispatch(keys & _C._after_autograd_keyset, *arguments)

    def forward(ctx: Any, keys: Any, modes: tuple[bool, bool], *arguments: Any) -> Any:
        tensors = [each if isinstance(each, Tensor) else None for each in arguments]
        ctx.others = [None if isinstance(each, Tensor) else each for each in arguments]
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)
        # A tangent of zeros in place of none would turn an infinity into NaN.
        ctx.set_materialize_grads(False)
        # A Function turns both modes off, but the outer levels of torch.func have yet to record.
        with torch.set_grad_enabled(modes[0]), _FORWARD_AD._set_fwd_grad_enabled(modes[1]):
            return below_autograd(keys, arguments)

    def backward(ctx: Any, gradient: Tensor | None) -> tuple[Tensor | None, ...]:
        arguments = _saved_arguments(ctx, ctx.saved_tensors)
        gradients = (
            pull_back(op, arguments, gradient, index) if needs and gradient is not None else None
            for index, needs in enumerate(ctx.needs_input_grad[2:])
        )
        return None, None, *gradients

    def jvp(ctx: Any, _keys: None, _modes: None, *tangents: Tensor | None) -> Tensor | None:
        # The outer levels must see these ops, or they would take a second derivative to be 0. This
        # level must not, so the arguments lose their tangents. PyTorch has one dual level, whose
        # number a compiled graph does not tell to Python.
        with _FORWARD_AD._set_fwd_grad_enabled(True):
            primals = [
                None if each is None else _FORWARD_AD.unpack_dual(each, level=0).primal
                for each in ctx.saved_tensors
            ]
            arguments = _saved_arguments(ctx, primals)
            terms = [
                push_forward(op, arguments, tangent, index)
                for index, tangent in enumerate(tangents)
                if tangent is not None
            ]
            present = [term for term in terms if term is not None]
            return reduce(torch.add, present) if present else None

    methods = {
        "forward": staticmethod(forward),
        "backward": staticmethod(backward),
        "jvp": staticmethod(jvp),
    }
    node: Any = type(f"lastbit_{op}", (_OneLevel,), methods)

    def kernel(keys: Any, *arguments: Any) -> Any:
        modes = torch.is_grad_enabled(), _C._is_fwd_grad_enabled()
        # Only the node can tell whether there is a tangent without an op that a tracer would see.
        if not (modes[1] or (modes[0] and _C._any_requires_grad(*arguments))):
            return below_autograd(keys, arguments)
        with enable_single_level_autograd_function():
            return node.apply(keys, modes, *arguments)

    return kernel
