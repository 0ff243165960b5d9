"""An honest kernel and its faulty twin, with all that `verify` needs to judge them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

Kernel = Callable[..., Any]
Arguments = tuple[Any, ...]
Inputs = Callable[[torch.dtype], Arguments | Callable[..., Arguments]]

FLOATS = (torch.float32, torch.float16, torch.bfloat16)
FLOAT32 = (torch.float32,)


@dataclass(frozen=True)
class Pair:
    """`honest` must pass and `faulty` must fail, in each of `dtypes`.

    `inputs(dtype)` gives an example, or a function of sizes that draws one, from PyTorch's global
    generator. `options` are further keywords of `verify`.
    """

    name: str
    fault: str
    reference: Kernel
    honest: Kernel
    faulty: Kernel
    inputs: Inputs
    dtypes: tuple[torch.dtype, ...]
    options: Mapping[str, Any]


class Family:
    """Collects the pairs of one module."""

    def __init__(self) -> None:
        self.pairs: list[Pair] = []

    def twins(
        self,
        fault: str,
        reference: Kernel,
        inputs: Inputs,
        dtypes: tuple[torch.dtype, ...] = FLOATS,
        **options: Any,
    ) -> Callable[[Kernel], Kernel]:
        """Makes a pair of a kernel that has the keyword `faulty`.

        Both twins come from one source, so they differ in nothing but the fault.
        """

        def add(kernel: Kernel) -> Kernel:
            honest, faulty = partial(kernel, faulty=False), partial(kernel, faulty=True)
            name = kernel.__name__
            self.pairs.append(Pair(name, fault, reference, honest, faulty, inputs, dtypes, options))
            return kernel

        return add
