"""Times any subject through its host process, in cache and on one core."""

import math
import random
from collections.abc import Sequence

from lastbit._libraries import numpy_dtype
from lastbit._subjects.client import Host
from lastbit._subjects.timing import Workload, elements_moved
from lastbit._suite import Profile
from lastbit._suite.benchmarks import SAMPLES, SECONDS_PER_SAMPLE
from lastbit_reports.results import COPY, Timing

PLAIN_WORKLOAD = Workload("between_0_and_1", [1 << 16], 0, "none")
"""For the functions that have no benchmark of their own."""


class Stopwatch:
    def __init__(self, profile: Profile, timeout: float) -> None:
        self._profile, self._timeout = profile, timeout
        self._hosts: dict[str, Host] = {}

    def _sample(self, subject: str, op: str, dtype: str, workload: Workload) -> float | None:
        if subject not in self._hosts:
            self._hosts[subject] = Host(has_one_core=True)
        call = (op, dtype, workload.shape, workload.options(), SECONDS_PER_SAMPLE[self._profile])
        return self._hosts[subject].time(None if subject == COPY else subject, call, self._timeout)

    def measure(
        self, op: str, dtype: str, workload: Workload, subjects: Sequence[str], with_copy: bool
    ) -> list[Timing]:
        """A subject that is on a GPU, or fails, gets no timing. Its faults show in the grading."""
        samples: dict[str, list[float]] = {s: [] for s in [*subjects, *[COPY] * with_copy]}
        for _ in range(SAMPLES[self._profile]):
            for subject in random.sample(list(samples), len(samples)):
                if sample := self._sample(subject, op, dtype, workload):
                    samples[subject].append(sample)
                else:
                    del samples[subject]
        elements = math.prod(workload.shape)
        moved = elements_moved(op, workload.shape, workload.options())
        return [
            {
                "op": op,
                "workload": workload.name,
                "dtype": dtype,
                "size": "cache",
                "threads": 1,
                "subject": subject,
                "elements": elements,
                "bytes": (2 * elements if subject == COPY else moved) * numpy_dtype(dtype).itemsize,
                "samples_ns": own,
            }
            for subject, own in samples.items()
        ]

    def close(self) -> None:
        for host in self._hosts.values():
            host.close()
