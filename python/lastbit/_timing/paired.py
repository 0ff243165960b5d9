"""The one timer for whatever Python calls, on the CPU or a GPU.

Each subject runs in a process of its own. They take turns in random order, so that drift in the
machine hits all alike.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from lastbit._subjects.adapter import ArrayKind
from lastbit._subjects.client import Host
from lastbit._subjects.names import is_own
from lastbit._subjects.stopwatch import Benchmark


@dataclass
class Samples:
    elements: int = 0
    moved_bytes: int = 0
    nanoseconds: list[float] = field(default_factory=list)
    """Empty if the subject failed, or is on another device than the benchmark."""
    error: str = ""


class PairedTimer:
    def __init__(self, rounds: int, seconds_per_sample: float, timeout: float) -> None:
        self._rounds, self._seconds, self._timeout = rounds, seconds_per_sample, timeout
        self._hosts: dict[tuple[str | None, bool], Host] = {}

    def _host(self, subject: str | None, benchmark: Benchmark) -> Host:
        key = subject, benchmark.threads == 1
        if key not in self._hosts:
            self._hosts[key] = Host(has_one_core=key[1])
        return self._hosts[key]

    def _prepare(self, subject: str | None, benchmark: Benchmark, kind: ArrayKind) -> Samples:
        host = self._host(subject, benchmark)
        try:
            if subject and not is_own(subject):
                host.load(subject, self._timeout)
            sizes = host.ask_stopwatch(2 * self._timeout + 1, "prepare", subject, benchmark, kind)
            return Samples(*sizes or ())
        except ValueError as error:
            return Samples(error=str(error))

    def measure(
        self, benchmark: Benchmark, subjects: Sequence[str | None]
    ) -> dict[str | None, Samples]:
        """The subject None is a plain copy of the input."""
        kind: ArrayKind = "torch" if "torch" in subjects else "numpy"
        found = {subject: self._prepare(subject, benchmark, kind) for subject in subjects}
        for _ in range(self._rounds):
            ready = [subject for subject, samples in found.items() if samples.elements]
            for subject in random.sample(ready, len(ready)):
                host = self._host(subject, benchmark)
                try:
                    sample = host.ask_stopwatch(self._timeout + 1, "sample", self._seconds)
                except ValueError as error:
                    found[subject] = Samples(error=str(error))
                else:
                    found[subject].nanoseconds.append(sample)
        return found

    def close(self) -> None:
        for host in self._hosts.values():
            host.close()
