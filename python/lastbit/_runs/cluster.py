"""Runs shards on a Dask cluster, once its workers have shown that they have this build."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import TypeVar

from lastbit import _core
from lastbit._runs import code, identity
from lastbit._subjects import client
from lastbit._subjects.libraries import install_hint
from lastbit._system.workers import ProgressBar, Workers

_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 120

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_admitted = threading.local()


def _refusal(worker: str, why: object) -> _core.Unavailable:
    return _core.Unavailable(f"the worker {worker} has a different build: {why}")


def require_same_code(loaded: code.Code) -> None:
    """What a subject imports shows only once a worker has called it."""
    if name := code.first_different(loaded):
        raise _core.Unavailable(f"a worker has a different build: its {name} is not the one here")


def checked(
    token: str,
    expected: Mapping[str, str],
    descriptions: Mapping[str, str],
    timeout: float,
    work: Callable[[_Task], _Result],
    task: _Task,
) -> _Result:
    """Does the work on a worker that has this build.

    That also catches a worker that joins late, or whose subjects differ.
    """
    import distributed

    if getattr(_admitted, "token", None) != token:
        # A worker outlives a run, and would keep the subjects as an earlier one loaded them.
        client.close_hosts()
        address = distributed.get_worker().address
        try:
            found = identity.here(descriptions, timeout)
        except (ValueError, _core.Unavailable) as error:
            raise _refusal(address, error) from None
        if why := identity.differences(expected, found):
            raise _refusal(address, why)
        _admitted.token = token
    return work(task)


@contextmanager
def connect(address: str, bar: ProgressBar) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError:
        raise _core.Unavailable(f"--scheduler needs Dask: {install_hint('distributed')}") from None
    try:
        cluster = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except OSError as error:
        raise _core.Unavailable(f"no Dask scheduler answers at {address}: {error}") from None
    with cluster:
        try:
            cluster.wait_for_workers(1, _SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise _core.Unavailable(f"the scheduler at {address} has no worker") from None
        ours = identity.of({})
        for worker, theirs in cluster.run(identity.of, {}, on_error="return").items():
            why = theirs if isinstance(theirs, Exception) else identity.differences(ours, theirs)
            if why:
                raise _refusal(worker, why)
        executor = cluster.get_executor(pure=False)
        try:
            yield Workers(
                executor, sum(cluster.nthreads().values()), bar, lambda: bool(cluster.nthreads())
            )
        except (CancelledError, distributed.KilledWorker) as error:
            raise _core.Unavailable(f"the cluster lost a shard for good: {error}") from None
        finally:
            executor.shutdown(wait=False)
