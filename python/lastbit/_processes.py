"""Processes that must not outlive the command."""

import contextlib
import ctypes
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

_PR_SET_PDEATHSIG = 1


def become_dependent(parent: int) -> None:
    """Makes this process end at once, and silently, on Ctrl-C or when its parent ends."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # It may have ended while this process was starting.
    if os.getppid() != parent:
        signal.raise_signal(signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def ending(status: int) -> str:
    if status >= 0:
        return f"ended with status {status}"
    return f"died of signal {-status} ({signal.strsignal(-status)})"


def run(
    command: Sequence[str | Path], folder: Path | None = None, timeout: float | None = None
) -> subprocess.CompletedProcess[str]:
    """As subprocess.run, but a time-out or an interruption ends the command's children too."""
    with subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(command, process.returncode, output, errors)
