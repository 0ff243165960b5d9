"""Calls a declared kernel or its reference over and over, to time it."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from lastbit._subjects import dynamo, interpreter
from lastbit._verify import calls
from lastbit._verify.kernel import Kernel, matched_parameters, on_tensors, synchronize


def _ones(outputs: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: torch.ones_like(y) for name, y in outputs.items()}


def _on_own_arrays(kernel: Kernel, arguments: calls.Arguments) -> Callable[[], object]:
    """Converting the arrays is no part of the kernel's time."""
    from lastbit._verify.bridges import jax_width, to_numpy

    arrays = tree_map_only(Tensor, to_numpy, arguments)
    if kernel.arrays == "numpy":
        return partial(kernel.function, *arrays)
    import jax

    jax_width(calls.tensors_of(arguments)).__enter__()
    placed = tree_map_only(Tensor, lambda x: jax.numpy.array(to_numpy(x)), arguments)
    return lambda: jax.block_until_ready(kernel.function(*placed))


class Repeater:
    def __init__(
        self,
        kernel: Kernel,
        reference: Callable[..., Any] | None,
        arguments: calls.Arguments,
        leaves: Sequence[str],
    ) -> None:
        """With `leaves`, the names of what is differentiated, a call has its backward pass too."""

        def bound(function: Callable[..., Any], own: dict[str, Tensor]) -> Callable[[], object]:
            copies = tree_map_only(Tensor, calls.copy_of, arguments)
            if not leaves:
                return partial(function, *copies)
            tensors = own | calls.named_tensors(copies, kernel.names)
            wanted = {name: tensors[name].requires_grad_() for name in leaves}
            return partial(calls.call, function, copies, wanted, _ones)

        torch.set_num_threads(1)
        torch.set_grad_enabled(False)
        self._calls = {
            "kernel": bound(on_tensors(kernel.function, kernel.arrays), kernel.parameters)
        }
        if not (leaves or kernel.arrays.startswith("torch")):
            self._calls["kernel"] = _on_own_arrays(kernel, arguments)
        if reference:
            self._calls["reference"] = bound(reference, matched_parameters(reference, reference))
        self._warm: set[str] = set()

    def _warm_up(self, which: str) -> None:
        """The first call may compile or tune."""
        if which not in self._warm:
            with dynamo.compiled_only():
                self._calls[which]()
            self._warm.add(which)

    def is_interpreted(self) -> bool:
        try:
            with interpreter.as_on_a_gpu(interpreter.Use(), -1):
                self._warm_up("kernel")
        except interpreter.TooSlow:
            return True
        return False

    def sample(self, seconds: float, which: str) -> float:
        """The mean nanoseconds of a call, over at least that long. A GPU is waited for."""
        self._warm_up(which)
        call, count = self._calls[which], 0
        synchronize()
        started = time.perf_counter_ns()
        while (elapsed := time.perf_counter_ns() - started) < seconds * 1e9 or not count:
            call()
            synchronize()
            count += 1
        return elapsed / count
