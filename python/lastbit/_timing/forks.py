"""Times Python calls in turn, in fresh processes, without starting Python for each.

Two processes can differ in speed by their memory layout alone, so one pair of them is only one
observation, however long it is timed. Each is forked from a server that has the large libraries
loaded, which takes milliseconds where importing PyTorch takes seconds.
"""

import contextlib
import ctypes
import gc
import importlib
import multiprocessing
import os
import random
import resource
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from multiprocessing.connection import Connection
from typing import Any

from lastbit._subjects import interpreter
from lastbit._subjects.adapter import describe_error
from lastbit._system.processes import become_dependent, ending
from lastbit._timing.programs import BenchmarkError
from lastbit._timing.variables import changed

Sampler = Callable[[float], float]
"""Gives the mean nanoseconds of a call, over at least so many seconds."""
Call = Callable[[], Sampler]
"""Loads a subject and makes its first call. It is pickled, and runs only in a forked process."""

_SHARED_LIBRARIES = ("lastbit", "numpy", "scipy", "sympy", "torch", "jax")
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS")}
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class NotTimedError(Exception):
    """A call raises this if its times would mean nothing."""


@dataclass(frozen=True)
class Plan:
    samples: int
    seconds: float
    """Of one sample."""
    is_cpu_time: bool
    timeout: float
    seed: int


@dataclass
class Times:
    nanoseconds: list[float] = field(default_factory=list)
    error: str = ""
    not_timed_because: str = ""


Timer = Callable[[Sequence[Call], Plan], list[Times]]
"""Times each call in a new process. All share one core."""


def _scatter_the_heap(generator: random.Random) -> list[bytearray]:
    """Every fork starts with the same heap, whose accidents would favour one side in each round."""
    blocks = [bytearray(int(2 ** generator.uniform(4, 17))) for _ in range(200)]
    return generator.sample(blocks, 100)


def _libraries(loaded: set[str]) -> list[str]:
    """The modules that the server could load for all later forks."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        # Some of PyTorch's modules ask for the GPU, which a fork then could not use.
        return ["torch"]
    new = (name for name in list(sys.modules) if name not in loaded)
    return [name for name in new if name.partition(".")[0] in _SHARED_LIBRARIES]


def _serve_samples(parent: int, link: Connection, call: Call, plan: Plan) -> None:
    become_dependent(parent)
    os.setpgid(0, 0)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    loaded = set(sys.modules)
    _padding = _scatter_the_heap(random.Random(plan.seed))
    try:
        sample = call()
        # A full collection would walk all that the libraries hold, in one sample out of many.
        gc.freeze()
        link.send(("ready", _libraries(loaded)))
        while (seconds := link.recv()) is not None:
            wall, cpu = time.perf_counter(), time.process_time()
            mean = sample(seconds)
            share = (time.process_time() - cpu) / (time.perf_counter() - wall)
            link.send(("sample", mean * share if plan.is_cpu_time else mean))
    except NotTimedError as reason:
        link.send(("not_timed_because", str(reason)))
    except (Exception, SystemExit) as error:
        link.send(("error", describe_error(error)))
    # Whatever threads a subject has left are not waited for.
    os._exit(0)


class _Fork:
    def __init__(self, call: Call, plan: Plan) -> None:
        self.times, self._timeout = Times(), plan.timeout
        self._link, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(
            target=_serve_samples, args=(os.getpid(), theirs, call, plan)
        )
        with theirs:
            self._process.start()

    def _reply(self) -> Any:
        """None if it has failed."""
        try:
            if not self._link.poll(self._timeout):
                self.times.error = f"it did not end within {self._timeout:g} seconds"
                return None
            kind, value = self._link.recv()
        except (EOFError, ConnectionError):
            self._process.join(5)
            self.times.error = f"the process {ending(self._process.exitcode or 0)}"
            return None
        if kind in ("ready", "sample"):
            return value
        setattr(self.times, kind, value)
        return None

    def wait_until_ready(self) -> list[str]:
        return self._reply() or []

    def sample(self, seconds: float) -> None:
        if not (self.times.error or self.times.not_timed_because):
            with contextlib.suppress(ConnectionError):
                self._link.send(seconds)
            if mean := self._reply():
                self.times.nanoseconds.append(mean)

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid or 0, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        self._link.close()


@cache
def _preload(name: str) -> None:
    with contextlib.suppress(Exception):
        importlib.import_module(name)


def _time_in_turn(calls: Sequence[Call], plan: Plan) -> list[Times]:
    generator = random.Random(plan.seed)
    forks: dict[int, _Fork] = {}
    with contextlib.ExitStack() as stack:
        for at in generator.sample(range(len(calls)), len(calls)):
            forks[at] = stack.enter_context(contextlib.closing(_Fork(calls[at], plan)))
            for name in forks[at].wait_until_ready():
                _preload(name)
        # The first sample pays for the pages that a fork copies, and is left out.
        for seconds in [0, *[plan.seconds] * plan.samples]:
            for fork in generator.sample(list(forks.values()), len(forks)):
                fork.sample(seconds)
    for fork in forks.values():
        del fork.times.nanoseconds[:1]
    return [forks[at].times for at in range(len(calls))]


def _serve_forks(parent: int, link: Connection) -> None:
    become_dependent(parent)
    # What a subject prints must not mix with the results.
    os.dup2(2, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # By default it is a matter of the heap's history whether each call's temporary arrays are given
    # back to the system, and faulting them in again can double its time.
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_TRIM_THRESHOLD, 1 << 30)
    mallopt(_M_MMAP_THRESHOLD, 1 << 25)
    # PyTorch's compiler imports Triton, and so may come before any subject does.
    interpreter.prefer_without_gpu()
    with contextlib.suppress(EOFError):
        while True:
            link.send(_time_in_turn(*link.recv()))


@contextlib.contextmanager
def server() -> Iterator[Timer]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(
        target=_serve_forks, args=(os.getpid(), theirs)
    )
    with theirs, changed(_ONE_THREAD):
        process.start()

    def time_in_turn(calls: Sequence[Call], plan: Plan) -> list[Times]:
        try:
            ours.send((calls, plan))
            times: list[Times] = ours.recv()
        except (EOFError, ConnectionError):
            raise BenchmarkError("the process that times was killed, perhaps for memory") from None
        return times

    try:
        yield time_in_turn
    finally:
        process.kill()
        process.join()
        ours.close()
