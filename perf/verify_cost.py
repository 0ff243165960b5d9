"""What `verify` costs, for the tables in docs/performance.md. Run it on an idle machine."""

import math
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import lastbit
from lastbit._verify import exact
from lastbit._verify.calls import Input
from lastbit._verify.precision import Precision
from lastbit._verify.reference import Reference, argument_names


def _attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return (q @ k.mT / math.sqrt(q.shape[-1])).softmax(-1) @ v


def _mlp(x: Tensor, up: Tensor, down: Tensor) -> Tensor:
    return x + functional.gelu(functional.layer_norm(x, x.shape[-1:]) @ up) @ down


def _rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * weight


# Each has the shapes of its inputs, for a number of times the work.
_LARGE: dict[str, tuple[Callable[..., Tensor], Callable[[int], list[tuple[int, ...]]]]] = {
    "matmul, 1024³": (torch.matmul, lambda times: [(1024 * times, 1024), (1024, 1024)]),
    "attention, 8 x 512 x 64": (_attention, lambda times: [(8 * times, 512, 64)] * 3),
    "MLP block, 512 x 768 x 3072": (
        _mlp,
        lambda times: [(512 * times, 768), (768, 3072), (3072, 768)],
    ),
}
_SMALL: dict[str, tuple[Callable[..., Tensor], Any, bool]] = {
    "RMS norm, 32 x 512": (_rms_norm, (torch.randn(32, 512), torch.randn(512)), False),
    "RMS norm, with gradients": (_rms_norm, (torch.randn(32, 512), torch.randn(512)), True),
    "RMS norm, of any size": (
        _rms_norm,
        lambda rows=32, n=512: (torch.randn(rows, n), torch.randn(n)),
        False,
    ),
    "matmul, 128³": (torch.matmul, tuple(torch.randn(2, 128, 128)), False),
    "attention, 4 x 64 x 32": (_attention, tuple(torch.randn(3, 4, 64, 32)), False),
}


def _seconds(work: Callable[[], object], repeats: int) -> float:
    """The least of several runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def _exact_result(function: Callable[..., Tensor], inputs: tuple[Tensor, ...]) -> None:
    names = argument_names(function, [str(at) for at in range(len(inputs))])
    expected = Reference(function, names, False, (), math.inf).trace(Input("", inputs))(Precision())
    exact.evaluate(expected.program, math.inf)


def _peak_megabytes(name: str, times: int) -> float:
    """Beyond what the process held before. It must be a new one."""
    function, shapes = _LARGE[name]
    inputs = tuple(torch.randn(shape) for shape in shapes(times))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    _exact_result(function, inputs)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def _print_large(name: str, memory: list[float]) -> None:
    function, shapes = _LARGE[name]
    inputs = tuple(torch.randn(shape) for shape in shapes(1))
    doubles = [x.double() for x in inputs]
    theirs = _seconds(lambda: function(*doubles), 15)
    ours = _seconds(lambda: _exact_result(function, inputs), 7)
    times = f"{theirs * 1e3:.0f} ms | {ours * 1e3:.0f} ms | {ours / theirs:.1f}"
    print(f"| {name} | {times} | {memory[0]:,.0f} MiB | {memory[1]:,.0f} MiB |")


def _print_small(name: str) -> None:
    function, inputs, backward = _SMALL[name]
    start = time.perf_counter()
    found = lastbit.verify(function, function, inputs, backward=backward)
    print(f"| {name} | {time.perf_counter() - start:.1f} s | {found.verdict} |")


def main() -> None:
    # A new process inherits its parent's peak, so these come first.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        memory = {name: list(pool.map(_peak_megabytes, [name] * 2, (1, 10))) for name in _LARGE}
    print("| A whole `verify` | Time | Verdict |\n|---|---:|---|")
    for name in _SMALL:
        _print_small(name)
    print("\n| One input | float64 | Exact, with noise | Ratio | Memory | At ten times the size |")
    print(f"|---|{'---:|' * 5}")
    for name in _LARGE:
        _print_large(name, memory[name])


if __name__ == "__main__":
    main()
