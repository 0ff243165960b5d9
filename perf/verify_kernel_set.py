"""How `verify`, `assert_close` and `allclose` judge the kernel set, as docs/verify-method.md shows.

The exit status is 1 if `verify` is wrong about any kernel.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import torch
from torch import Tensor

import lastbit
from kernel_set import PAIRS
from kernel_set.pairs import Kernel, Pair

_TOLERANCES: dict[str, dict[str, Any]] = {
    "`assert_close`": {},
    "`allclose` at 1e-2": {"rtol": 1e-2, "atol": 1e-2},
}


def _results(function: Kernel, inputs: tuple[Any, ...], backward: bool) -> list[Tensor]:
    given = [x.clone() if isinstance(x, Tensor) else x for x in inputs]
    leaves = [x for x in given if backward and isinstance(x, Tensor) and x.is_floating_point()]
    for x in leaves:
        x.requires_grad_()
    result = function(*given)
    if not backward:
        return list(result) if isinstance(result, tuple) else [result]
    incoming = torch.randn(result.shape, generator=torch.Generator().manual_seed(1))
    return [result, *torch.autograd.grad(result, leaves, incoming.to(result.dtype))]


def _verdicts(
    pair: Pair, kernel: Kernel, dtype: torch.dtype, seed: int
) -> Iterator[tuple[str, str]]:
    """The tolerances see the example alone, and PyTorch's result in the same dtype, as is usual."""
    torch.manual_seed(seed)
    inputs = pair.inputs(dtype)
    found = lastbit.verify(kernel, pair.reference, inputs, seed=seed, out=None, **pair.options)
    yield "`verify`", found.verdict
    example = inputs() if callable(inputs) else inputs
    backward = pair.options.get("backward", False)
    got, wanted = (_results(each, example, backward) for each in (kernel, pair.reference))
    for name, tolerances in _TOLERANCES.items():
        try:
            torch.testing.assert_close(got, wanted, **tolerances)
        except AssertionError:
            yield name, "failed"
        else:
            yield name, "passed"


def _errors(place: int, seeds: int, faulty_seeds: int) -> Counter[tuple[str, str, str]]:
    """How many of a pair's kernels each judge is wrong about, on any seed, by dtype and kind."""
    torch.set_num_threads(1)
    pair, errors = PAIRS[place], Counter[tuple[str, str, str]]()
    sides = (
        ("honest", pair.honest, "passed", seeds),
        ("faulty", pair.faulty, "failed", faulty_seeds),
    )
    for dtype in pair.dtypes:
        for kind, kernel, right, count in sides:
            wrong = {
                (judge, seed)
                for seed in range(count)
                for judge, verdict in _verdicts(pair, kernel, dtype, seed)
                if verdict != right
            }
            errors.update(
                {(judge, kind, str(dtype)) for judge, _ in wrong} | {("", kind, str(dtype))}
            )
            if missed := sorted(seed for judge, seed in wrong if judge == "`verify`"):
                print(f"The {kind} {pair.name} in {dtype}, on seeds {missed}", file=sys.stderr)
    return errors


def _print_table(errors: Counter[tuple[str, str, str]]) -> None:
    judges = ["`verify`", *_TOLERANCES]
    print(f"| Wrong verdicts | Kernels | {' | '.join(judges)} |\n|---|{'---:|' * 4}")
    for kind, words in (("honest", "Honest, rejected"), ("faulty", "Faulty, passed")):
        for dtype in ("float32", "float16", "bfloat16"):
            counts = (str(errors[judge, kind, f"torch.{dtype}"]) for judge in ["", *judges])
            print(f"| {words}: {dtype} | {' | '.join(counts)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="for each honest kernel")
    parser.add_argument("--faulty-seeds", type=int, default=2)
    options = parser.parse_args()
    work = partial(_errors, seeds=options.seeds, faulty_seeds=options.faulty_seeds)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        errors = sum(pool.map(work, range(len(PAIRS))), Counter[tuple[str, str, str]]())
    _print_table(errors)
    sys.exit(any(judge == "`verify`" for judge, _, _ in errors))


if __name__ == "__main__":
    main()
