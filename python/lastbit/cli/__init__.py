"""The `lastbit` command."""

import errno
import io
import signal
import sys
from collections.abc import Sequence

from lastbit import _core
from lastbit._subjects.client import close_hosts
from lastbit._system.memory import Shortage
from lastbit._timing.programs import BenchmarkError
from lastbit.cli.app import app
from lastbit.cli.terminal import Status

_REMEDIES = {
    errno.ENOENT: "check the path",
    errno.ENOTDIR: "check the path",
    errno.EISDIR: "name a file",
    errno.EACCES: "change its permissions, or name another",
    errno.EROFS: "name a place that can be written to",
    errno.ENOSPC: "make room",
    errno.EDQUOT: "make room",
}


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError) and not isinstance(error, Shortage):
        return "there is not enough memory; give a smaller input, or fewer --jobs"
    if isinstance(error, OSError) and error.errno in _REMEDIES:
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror}; {_REMEDIES[error.errno]}"
    return str(error)


def execute(arguments: Sequence[str]) -> None:
    """Ends by raising SystemExit."""
    try:
        app(arguments, prog_name="lastbit")
    except (ValueError, OSError, MemoryError, _core.Unavailable, BenchmarkError) as error:
        print(f"lastbit: {_describe(error)}", file=sys.stderr)
        is_undecided = isinstance(error, _core.Unavailable | BenchmarkError)
        sys.exit(Status.UNDECIDED if is_undecided else Status.BAD_USAGE)
    finally:
        close_hosts()


def main() -> None:
    # CI cancels a job with this signal, and worktrees and helpers must still be cleared away.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The tables are not ASCII, whatever the locale is, and a path may be any bytes.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    execute(sys.argv[1:])
