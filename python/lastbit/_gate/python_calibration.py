"""Python calls with a known slowdown, on which the gate measures its own error rates."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from timeit import Timer
from typing import Any

import numpy as np

from lastbit._gate import calibration, calls, rounds
from lastbit._timing import forks
from lastbit._timing.programs import BenchmarkError

_STEPS = 20
_SHAPE = (32, 512)
_TIMEOUT = 600

_Work = tuple[Callable[[Any], object], Any]
"""A step, and the rows that it takes."""


def _rows() -> Any:
    return np.random.default_rng(0).standard_normal(_SHAPE, np.float32)


def _numpy_softmax() -> _Work:
    def softmax(x: Any) -> Any:
        powers = np.exp(x - x.max(-1, keepdims=True))
        return powers / powers.sum(-1, keepdims=True)

    return softmax, _rows()


def _python_loop() -> _Work:
    return lambda rows: [sum(map(math.exp, row)) for row in rows], _rows()[:, :16].tolist()


def _torch_rms_norm() -> _Work:
    import torch

    return lambda x: x * torch.rsqrt(x.square().mean(-1, keepdim=True)), torch.tensor(_rows())


_WORKS = {
    "numpy_softmax": _numpy_softmax,
    "python_loop": _python_loop,
    "torch_rms_norm": _torch_rms_norm,
}


def _sampler(name: str, slowdown: float) -> forks.Sampler:
    step, rows = _WORKS[name]()
    whole, rest = divmod(round(_STEPS * len(rows) * (1 + slowdown / 100)), len(rows))
    steps = [rows] * whole + [rows[:rest]] * bool(rest)
    timer = Timer(lambda: [step(each) is None for each in steps])

    def sample(seconds: float) -> float:
        times = [timer.timeit(1)]
        while sum(times) < seconds:
            times.append(timer.timeit(1))
        return 1e9 * sum(times) / len(times)

    return sample


@dataclass(frozen=True)
class _Calls:
    time_in_turn: forks.Timer

    def names(self) -> list[str]:
        return [name for name in _WORKS if "torch" not in name or find_spec("torch")]

    def _call(self, name: str, planted: calibration.Planted | None) -> forks.Call:
        return partial(_sampler, name, planted.percent if planted and planted.name == name else 0)

    def paired(
        self, planted: calibration.Planted | None, settings: rounds.Settings
    ) -> list[rounds.Comparison]:
        pairs = [calls.Pair(n, self._call(n, None), self._call(n, planted)) for n in self.names()]
        return calls.compare(
            pairs, settings, _TIMEOUT, self.time_in_turn, lambda _: nullcontext(lambda *_: None)
        )[0]

    def in_one_go(
        self, planted: calibration.Planted | None, repetitions: int, seconds: float, clock: str
    ) -> dict[str, list[float]]:
        plan = forks.Plan(repetitions, seconds, clock == "cpu_time", _TIMEOUT, 0)
        found = {n: self.time_in_turn([self._call(n, planted)], plan)[0] for n in self.names()}
        if errors := [times.error for times in found.values() if times.error]:
            raise BenchmarkError(errors[0])
        return {name: times.nanoseconds for name, times in found.items()}


@contextmanager
def benchmarks() -> Iterator[calibration.Benchmarks]:
    with forks.server() as time_in_turn:
        yield _Calls(time_in_turn)
