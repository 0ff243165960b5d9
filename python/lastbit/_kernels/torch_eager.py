"""Calls a custom op's kernels without PyTorch's dispatcher, where nothing could tell.

A trip through the dispatcher to kernels in Python takes several times as long as a small op.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from lastbit._kernels.calls import direct_calls
from lastbit._kernels.torch_arguments import operator_of
from lastbit._names import SIGNATURES

_C: Any = torch._C
_is_transformed = _C._are_functorch_transforms_active
_count_dispatch_modes = _C._len_torch_dispatch_stack
_has_function_mode = _C._is_torch_function_mode_enabled
# TorchScript's tracer is on its way out of PyTorch.
_is_traced = getattr(_C, "_is_tracing", bool)
_is_grad_enabled = torch.is_grad_enabled


def _is_unobserved(input: Tensor) -> bool:
    """Whether no compiler, transform, mode or subclass has to see the op."""
    return not (
        is_dynamo_compiling()
        or type(input) is not Tensor
        or not input.is_cpu
        or forward_ad._current_level >= 0
        or _is_transformed()
        or _count_dispatch_modes()
        or _has_function_mode()
        or _is_traced()
    )


def shortcut(op: str) -> Callable[..., Tensor]:
    """A function of the op's inputs, as a tuple, and its options, as a dict in their order."""
    backward_op = f"{op}_backward"
    operator, backward_operator = operator_of(op), operator_of(backward_op)
    try_call = direct_calls(Tensor).try_call
    others = (None,) * (len(SIGNATURES[op].inputs) - 1)
    has_segments = "lengths" in SIGNATURES[op].options

    def forward(ctx: Any, options: dict[str, Any], *inputs: Tensor) -> Any:
        result = try_call(op, inputs, None, options)
        ctx.options = options
        # Autograd notices a later write only to a tensor that is saved.
        boundaries = (options["lengths"], options["offsets"]) if has_segments else ()
        ctx.save_for_backward(*inputs, *boundaries)
        return operator(*inputs, *options.values()) if result is None else result

    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        inputs, options = (gradient, *ctx.saved_tensors), ctx.options
        if has_segments:
            inputs, options = inputs[:2], options | {"lengths": inputs[2], "offsets": inputs[3]}
        # The direct call declines if a second derivative is to be recorded.
        result = try_call(backward_op, inputs, None, options) if _is_unobserved(gradient) else None
        if result is None:
            result = backward_operator(*inputs, *options.values())
        return None, result, *others

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    node: Any = type(f"lastbit_{op}", (torch.autograd.Function,), methods)
    # The engine calls this, which would otherwise look for `backward` anew on every step.
    node._backward_cls.apply = backward

    def call(inputs: tuple[Tensor, ...], options: dict[str, Any]) -> Any:
        if _is_unobserved(inputs[0]) and type(inputs[-1]) is Tensor:
            if inputs[0].requires_grad and _is_grad_enabled():
                return node.apply(options, *inputs)
            if (result := try_call(op, inputs, None, options)) is not None:
                return result
        return operator(*inputs, *options.values())

    return call
