"""Times lastbit.ops beside PyTorch on one thread, and prints the tables of docs/performance.md.

Usage: kernel_speed.py [--target avx2] [OP ...]

With --target avx2, PyTorch is held to AVX2 too. lastbit must have been built with
-DLASTBIT_TARGETS=all, unless that is the processor's own target.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

Call = Callable[[], object]

_ROUNDS = 15
_SECONDS_PER_SAMPLE = 0.004
_ROW = 1024
_SEGMENT = 64
_COLUMNS = [
    ("float32", 10_000_000),
    ("float32", 131_072),
    ("bfloat16", 131_072),
    ("float64", 10_000_000),
    ("float64", 131_072),
    ("float32", 64),
]
_CANCELLING_SHAPES = [(16_384, 8), (128, 1024), (1, 10_000_000)]


def _calls(dtype: str, elements: int) -> dict[str, tuple[Call, Call]]:
    """Our call and PyTorch's for each op. Both write to an existing output where PyTorch can."""
    import torch

    from lastbit import ops

    aten: Any = torch.ops.aten
    generator = torch.Generator().manual_seed(0)
    shape = (max(elements // _ROW, 1), min(elements, _ROW))
    x, g = (torch.randn(shape, generator=generator).to(getattr(torch, dtype)) for _ in range(2))
    signs, fractions, flat = g.sign(), x.sigmoid(), x.flatten()
    out, total = torch.empty_like(x), x.new_empty(shape[0])
    lengths = torch.full((flat.numel() // _SEGMENT,), _SEGMENT)
    p, log_p = x.softmax(1), x.log_softmax(1)

    def alike(op: str, first: Any, result: Any) -> tuple[Call, Call]:
        ours, theirs = getattr(ops, op), getattr(torch, op)
        return lambda: ours(first, 1, out=result), lambda: theirs(first, 1, out=result)

    return {
        "softmax": alike("softmax", x, out),
        "log_softmax": alike("log_softmax", x, out),
        # PyTorch's derivatives read the saved output, where ours compute it again.
        "softmax_backward": (
            lambda: ops.softmax_backward(g, x, 1, out=out),
            lambda: torch._softmax_backward_data(g, p, 1, x.dtype, grad_input=out),
        ),
        "log_softmax_backward": (
            lambda: ops.log_softmax_backward(g, x, 1, out=out),
            lambda: torch._log_softmax_backward_data(g, log_p, 1, x.dtype, out=out),
        ),
        "logsumexp": alike("logsumexp", x, total),
        "logcumsumexp": alike("logcumsumexp", x, out),
        "log1p": (lambda: ops.log1p(fractions, out=out), lambda: torch.log1p(fractions, out=out)),
        "soft_margin_loss": (
            lambda: ops.soft_margin_loss(x, signs),
            lambda: torch.nn.functional.soft_margin_loss(x, signs),
        ),
        "soft_margin_loss_backward": (
            lambda: ops.soft_margin_loss_backward(g, x, signs, reduction="none", out=out),
            lambda: aten.soft_margin_loss_backward.grad_input(g, x, signs, 0, grad_input=out),
        ),
        "segment_reduce": (
            lambda: ops.segment_reduce(flat, "sum", lengths=lengths),
            lambda: torch.segment_reduce(flat, "sum", lengths=lengths),
        ),
        "sum": alike("sum", x, total),
        "cumsum": alike("cumsum", x, out),
        # A product of normal values would soon be subnormal, which slows PyTorch down.
        "prod": alike("prod", signs, total),
        "var": alike("var", x, total),
    }


def _seconds(call: Call, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def _medians(calls: tuple[Call, Call]) -> list[float]:
    """Seconds for each call, from rounds in which the two take turns at going first."""
    repeats = [
        max(int(_SECONDS_PER_SAMPLE / min(_seconds(call, 1), _seconds(call, 1))), 1)
        for call in calls
    ]
    samples: list[list[float]] = [[], []]
    for turn in range(_ROUNDS):
        for side in (turn % 2, 1 - turn % 2):
            samples[side].append(_seconds(calls[side], repeats[side]))
    return [statistics.median(each) for each in samples]


def _cell(calls: tuple[Call, Call], elements: int) -> str:
    ours, theirs = _medians(calls)
    ratio = f"{theirs / ours:.2f}"
    cost = f"{ours * 1e6:.1f} µs" if elements < _ROW else f"{ours * 1e9 / elements:.2f}"
    return f"{f'**{ratio}**' if theirs < ours else ratio} ({cost})"


def _cost_of_cancelling(op: str, dtype: str, shape: tuple[int, int]) -> str:
    """Our time on centred rows and on hostile ones, over our time on normal values."""
    import numpy as np

    from lastbit import ops

    random = np.random.default_rng(0)
    usual = random.standard_normal(shape).astype(dtype)
    # Runs of numbers of three sizes, and then their negatives.
    halves = (
        (usual * 2.0 ** random.choice([-100, 0, 100], shape)).astype(dtype).reshape(-1, 8)[:, :4]
    )
    hostile = np.concatenate([halves, -halves], axis=1).reshape(shape)
    kernel = getattr(ops, op)
    out = kernel(usual, 1)

    def cost(rows: Any) -> str:
        slow, fast = _medians((lambda: kernel(rows, 1, out=out), lambda: kernel(usual, 1, out=out)))
        return f"{slow / fast:.1f}"

    return f"{cost(usual - usual.mean(1, keepdims=True))} / {cost(hostile)}"


def _print_table(columns: list[str], rows: dict[str, list[str]]) -> None:
    print("| Op |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for op, cells in rows.items():
        print(f"| `{op}` |", " | ".join(cells), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*")
    parser.add_argument("--target", choices=["avx2", "avx512"])
    arguments = parser.parse_args()
    if arguments.target:
        # PyTorch reads this when it is imported.
        os.environ["ATEN_CPU_CAPABILITY"] = arguments.target
    import torch

    import lastbit

    if arguments.target:
        lastbit.set_target(arguments.target)
    torch.set_num_threads(1)
    lastbit.set_num_threads(1)

    rows: dict[str, list[str]] = {}
    for dtype, elements in _COLUMNS:
        calls = _calls(dtype, elements)
        for op in arguments.ops or calls:
            rows.setdefault(op, []).append(_cell(calls[op], elements))
    _print_table([f"{dtype}, {count:,}" for dtype, count in _COLUMNS], rows)

    cases = [(dtype, shape) for dtype in ("float32", "float64") for shape in _CANCELLING_SHAPES]
    print()
    _print_table(
        [f"{dtype}, {count:,} of {length:,}" for dtype, (count, length) in cases],
        {op: [_cost_of_cancelling(op, *case) for case in cases] for op in ("sum", "cumsum")},
    )


if __name__ == "__main__":
    main()
