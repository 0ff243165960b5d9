"""Spreads work over processes."""

import math
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, as_completed
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import TypeVar

from lastbit import _core
from lastbit._processes import become_dependent
from lastbit._suite import Progress

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

ProgressBar = Callable[[str], AbstractContextManager[Progress]]


def _no_bar(_label: str) -> AbstractContextManager[Progress]:
    return nullcontext(lambda _done, _total: None)


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int
    bar: ProgressBar

    def each(
        self,
        work: Callable[[_Task], _Result],
        tasks: Sequence[_Task],
        label: str = "",
        deadline: float = math.inf,
    ) -> Iterator[tuple[int, _Result]]:
        """Each task's index and result, as it ends. None is begun after the monotonic deadline."""
        try:
            with (self.bar if label and tasks else _no_bar)(label) as progress:
                futures = {self.executor.submit(work, t): index for index, t in enumerate(tasks)}
                for done, future in enumerate(_ended_by(deadline, list(futures)), 1):
                    yield futures[future], future.result()
                    progress(done, len(tasks))
        except BrokenExecutor:
            # Subjects run elsewhere, so this is none of their doing.
            raise _core.Unavailable(
                "a grading process was killed, perhaps for memory; try fewer --jobs"
            ) from None

    def map(
        self, work: Callable[[_Task], _Result], tasks: Sequence[_Task], label: str = ""
    ) -> list[_Result]:
        """In the tasks' order, so that nothing depends on which finished first."""
        results = dict(self.each(work, tasks, label))
        return [results[index] for index in range(len(tasks))]


def _ended_by(deadline: float, futures: Sequence[Future[_Result]]) -> Iterator[Future[_Result]]:
    """Those that are under way at the deadline are waited for."""
    pending = set(futures)
    seconds = deadline - time.monotonic()
    with suppress(TimeoutError):
        for future in as_completed(futures, seconds if math.isfinite(seconds) else None):
            pending.remove(future)
            yield future
    yield from as_completed([future for future in pending if not future.cancel()])


@contextmanager
def local(count: int | None, bar: ProgressBar = _no_bar) -> Iterator[Workers]:
    """By default, one process for each core."""
    count = count or _core.get_num_threads()
    # Forking would copy oneTBB's locks without its threads.
    context = multiprocessing.get_context("spawn")
    executor = ProcessPoolExecutor(count, context, become_dependent, (os.getpid(),))
    try:
        yield Workers(executor, count, bar)
    finally:
        executor.shutdown(cancel_futures=True)
