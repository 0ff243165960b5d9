"""Runs the accuracy checks and the benchmarks, and stores what they find."""

from collections.abc import Callable
from enum import StrEnum

Progress = Callable[[int, int], None]
"""Called with the units of work done so far, and their total."""


class Profile(StrEnum):
    QUICK = "quick"
    NIGHTLY = "nightly"
