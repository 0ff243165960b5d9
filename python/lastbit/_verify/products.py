"""The gradients of `prod` and `cumprod`, by the formula that PyTorch uses when nothing traces it.

That divides the result by each factor, and so overflows or underflows where the result does. Under
a dispatch mode PyTorch always takes its path for factors of zero, which has no such step.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

SUMS: dict[str, Callable[..., Tensor]] = {"prod": torch.sum, "cumprod": torch.cumsum}


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, name: str, rest: Any, kwargs: dict[str, Any]) -> Tensor:
        y: Tensor = getattr(torch, name)(x, *rest, **kwargs)
        ctx.save_for_backward(x, y)
        ctx.call = name, rest, kwargs
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        (x, y), (name, rest, kwargs) = ctx.saved_tensors, ctx.call

        def spread(each: Tensor) -> Tensor:
            """Gives each factor the sum of the elements whose products it is in."""
            with torch.enable_grad():
                leaf = x.detach().to(y.dtype).requires_grad_()
                sums = SUMS[name](leaf, *rest, **kwargs)
            found: Tensor = torch.autograd.grad(sums, leaf, each)[0]
            return found

        found = spread(grad) * (spread(y) / x) if name == "prod" else spread(grad * y) / x
        return found, None, None, None


def call(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """`function` is named as one of SUMS."""
    others = dict(kwargs)
    x = args[0] if args else others.pop("input", None)
    with _disable_current_modes():
        has_gradient = isinstance(x, Tensor) and x.requires_grad and x.is_floating_point()
        divides = has_gradient and bool(x.all())
    if not divides:
        return function(*args, **kwargs)
    return _Product.apply(x, function.__name__, args[1:], others)
