"""Spreads work over processes."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import AbstractContextManager, contextmanager, nullcontext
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

    def map(
        self, work: Callable[[_Task], _Result], tasks: Sequence[_Task], label: str = ""
    ) -> list[_Result]:
        """In the tasks' order, so that nothing depends on which finished first."""
        try:
            with (self.bar if label and tasks else _no_bar)(label) as progress:
                futures = [self.executor.submit(work, task) for task in tasks]
                for done, future in enumerate(as_completed(futures), 1):
                    future.result()
                    progress(done, len(tasks))
        except BrokenExecutor:
            # Subjects run elsewhere, so this is none of their doing.
            raise _core.Unavailable(
                "a grading process was killed, perhaps for memory; try fewer --jobs"
            ) from None
        return [future.result() for future in futures]


@contextmanager
def local(count: int | None, bar: ProgressBar = _no_bar) -> Iterator[Workers]:
    """By default, one process for each core."""
    count = count or _core.get_num_threads()
    # Forking would copy oneTBB's locks without its threads.
    context = multiprocessing.get_context("spawn")
    executor = ProcessPoolExecutor(count, context, become_dependent)
    try:
        yield Workers(executor, count, bar)
    finally:
        executor.shutdown(cancel_futures=True)
