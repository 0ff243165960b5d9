"""Loads PyTorch, and forks a process for each job. client.py starts it."""

import os
import resource
import signal
import socket
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

from lastbit._declared import tasks
from lastbit._system.processes import become_dependent, fork_supervised


def _become_job(
    server: int, descriptors: list[int], folder: Path, environment: dict[str, str], path: list[str]
) -> NoReturn:
    try:
        link, errors = descriptors
        for stream in (1, 2):
            os.dup2(errors, stream)
        os.close(errors)
        os.set_inheritable(link, False)
        fork_supervised(server, [link])
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        sys.path[:] = path
        tasks.serve(Connection(link))
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    # Whatever threads a kernel has left are not waited for.
    os._exit(0)


def main() -> None:
    parent, descriptor = map(int, sys.argv[1:])
    become_dependent(parent)
    # A kernel that crashes leaves no core file.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    link, connection = socket.socket(fileno=descriptor), Connection(os.dup(descriptor))
    server = os.getpid()
    with suppress(EOFError, OSError):
        while True:
            descriptors = socket.recv_fds(link, 1, 2)[1]
            verb, *arguments = connection.recv()
            if verb == "end":
                os.kill(arguments[0], signal.SIGTERM)
                connection.send(os.waitstatus_to_exitcode(os.waitpid(arguments[0], 0)[1]))
                continue
            if (child := os.fork()) == 0:
                link.close()
                connection.close()
                _become_job(server, descriptors, *arguments)
            for each in descriptors:
                os.close(each)
            connection.send(child)
    os._exit(0)


if __name__ == "__main__":
    main()
