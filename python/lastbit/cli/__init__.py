"""The `lastbit` command."""

import signal
import sys

from lastbit import _core
from lastbit._suite.programs import BenchmarkError
from lastbit.cli.app import app
from lastbit.cli.terminal import Status


def main() -> None:
    # CI cancels a job with this signal, and worktrees and helpers must still be cleared away.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        app(prog_name="lastbit")
    except (ValueError, OSError, _core.Unavailable, BenchmarkError) as error:
        print(f"lastbit: {error}", file=sys.stderr)
        sys.exit(Status.BAD_USAGE if isinstance(error, ValueError | OSError) else Status.UNDECIDED)
