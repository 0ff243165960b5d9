"""Starts processes in which declared kernels are loaded.

Loading PyTorch takes seconds, so a server does that once, and forks a fresh process for each job.
The server itself never runs a user's code.
"""

import os
import pickle
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from lastbit._core import Unavailable
from lastbit._system.processes import ending
from lastbit._verify.needs import require_torch

LOADING_SECONDS = 120.0


class Lost(Exception):
    """The process crashed or hung, and is gone. The message says which."""

    def __init__(self, message: str, has_crashed: bool) -> None:
        super().__init__(message)
        self.has_crashed = has_crashed


class _Server(threading.local):
    """Each thread has its own, since a Dask worker may run several jobs at once."""

    _link: tuple["subprocess.Popen[bytes]", socket.socket, Connection] | None = None

    def _start(self) -> tuple["subprocess.Popen[bytes]", socket.socket, Connection]:
        require_torch()
        ours, theirs = socket.socketpair()
        with theirs:
            arguments = map(str, (os.getpid(), theirs.fileno()))
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "lastbit._declared.server", *arguments],
                stdin=subprocess.DEVNULL,
                # What a kernel prints must not mix with the results.
                stdout=2,
                pass_fds=[theirs.fileno()],
                env={"OMP_WAIT_POLICY": "passive", **os.environ},
            )
        return process, ours, Connection(os.dup(ours.fileno()))

    def ask(self, request: tuple[Any, ...], descriptors: list[int]) -> int:
        if not self._link or self._link[0].poll() is not None:
            self._link = self._start()
        process, link, connection = self._link
        try:
            socket.send_fds(link, [b"."], descriptors)
            connection.send(request)
            reply: int = connection.recv()
        except BaseException as error:
            # A reply that came later would be taken for that of the next request.
            process.kill()
            status = process.wait()
            if isinstance(error, EOFError | OSError):
                raise Unavailable(f"the process that loads PyTorch {ending(status)}") from None
            raise
        return reply

    @property
    def pid(self) -> int | None:
        return self._link[0].pid if self._link and self._link[0].poll() is None else None


_server = _Server()


class Process:
    """It has this one's folder, environment and module path, and takes the verbs of tasks.Tasks."""

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        folder = Path.cwd()
        path = [each for each in sys.path if Path(each).absolute() != folder]
        with theirs:
            # Standard error is passed too, since a test runner replaces it for each test.
            request = "start", folder, dict(os.environ), path
            self._pid: int | None = _server.ask(request, [theirs.fileno(), 2])
        self._connection, self._parent = Connection(ours.detach()), _server.pid

    def ask(self, seconds: float, verb: str, *arguments: object) -> Any:
        """Raises Lost, or the ValueError or Unavailable that the task raised."""
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            self._connection.send((verb, *arguments))
            if not self._connection.poll(seconds):
                self.close()
                raise Lost(f"it did not end within {seconds:.3g} seconds", has_crashed=False)
            error, reply = self._connection.recv()
            if error:
                raise (Unavailable if error == "unavailable" else ValueError)(reply)
            return reply
        raise Lost(f"its process {ending(self.close())}", has_crashed=True)

    def close(self) -> int:
        """Also ends all that it has started. Returns its exit status."""
        pid, self._pid = self._pid, None
        status = _server.ask(("end", pid), []) if pid and _server.pid == self._parent else -9
        self._connection.close()
        return status
