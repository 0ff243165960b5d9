"""Spreads work over processes."""

import math
import multiprocessing
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, as_completed
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from lastbit import _core
from lastbit._system.processes import become_dependent

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_SECONDS_BETWEEN_LOOKS = 5

Progress = Callable[[int, int], None]
"""Called with the units of work done so far, and their total."""
ProgressBar = Callable[[str], AbstractContextManager[Progress]]


def _no_bar(_label: str) -> AbstractContextManager[Progress]:
    return nullcontext(lambda _done, _total: None)


@dataclass(frozen=True)
class Workers:
    executor: Executor | None
    """None does the work in this process."""
    count: int
    bar: ProgressBar
    has_any: Callable[[], bool] = lambda: True
    """A cluster can lose all its workers."""

    def _ended(
        self, futures: Iterable[Future[_Result]], deadline: float
    ) -> Iterator[Future[_Result]]:
        """Past the deadline they are waited for only while there is a worker to end them."""
        pending = set(futures)
        while pending and (time.monotonic() < deadline or self.has_any()):
            seconds = max(deadline - time.monotonic(), _SECONDS_BETWEEN_LOOKS)
            with suppress(TimeoutError):
                for future in as_completed(pending, seconds if math.isfinite(seconds) else None):
                    pending.remove(future)
                    yield future
        yield from (future for future in pending if not future.cancel())

    def _results(
        self, work: Callable[[_Task], _Result], tasks: Sequence[_Task], deadline: float
    ) -> Iterator[tuple[int, _Result]]:
        if self.executor is None:
            return enumerate(map(work, tasks))
        futures = {self.executor.submit(work, task): index for index, task in enumerate(tasks)}
        return ((futures[future], future.result()) for future in self._ended(futures, deadline))

    def each(
        self,
        work: Callable[[_Task], _Result],
        tasks: Sequence[_Task],
        label: str = "",
        deadline: float = math.inf,
    ) -> Iterator[tuple[int, _Result]]:
        """Each task's index and result, as it ends.

        None is begun after the monotonic deadline, and those under way then are waited for.
        """
        # Another machine shares only the time of day.
        timely = partial(_unless_late, work, time.time() + deadline - time.monotonic())
        try:
            with (self.bar if label and tasks else _no_bar)(label) as progress:
                done = 0
                for index, result in self._results(timely, tasks, deadline):
                    if result:
                        yield index, result[0]
                        progress(done := done + 1, len(tasks))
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


def _unless_late(
    work: Callable[[_Task], _Result], deadline: float, task: _Task
) -> tuple[_Result] | None:
    """The worker decides, since Dask's futures do not tell a task under way from one that waits."""
    return (work(task),) if time.time() < deadline else None


@contextmanager
def local(count: int | None, bar: ProgressBar = _no_bar) -> Iterator[Workers]:
    """By default, one process for each core."""
    count = count or _core.get_num_threads()
    if count == 1:
        yield Workers(None, count, bar)
        return
    # Forking would copy oneTBB's locks without its threads.
    context = multiprocessing.get_context("spawn")
    executor = ProcessPoolExecutor(count, context, become_dependent, (os.getpid(),))
    try:
        yield Workers(executor, count, bar)
    finally:
        executor.shutdown(cancel_futures=True)
