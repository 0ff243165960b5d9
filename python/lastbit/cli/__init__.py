"""The `lastbit` command."""

import sys

from lastbit import _core
from lastbit._suite.benchmarks import BenchmarkError
from lastbit.cli.app import app
from lastbit.cli.terminal import Status


def main() -> None:
    try:
        app(prog_name="lastbit")
    except (ValueError, OSError, _core.Unavailable, BenchmarkError) as error:
        print(f"lastbit: {error}", file=sys.stderr)
        sys.exit(Status.BAD_USAGE if isinstance(error, ValueError | OSError) else Status.UNDECIDED)
