"""Times any subject through its host process, in cache and on one core."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

from lastbit._libraries import numpy_dtype
from lastbit._names import SIGNATURES, is_function
from lastbit._subjects.client import Host
from lastbit._suite import Profile
from lastbit._suite.benchmarks import SAMPLES, SECONDS_PER_SAMPLE
from lastbit_reports.results import COPY, Timing


class Workload(NamedTuple):
    name: str
    shape: list[int]
    dim: int
    reduction: str


def plain_workload(op: str) -> Workload:
    """For an op that has no benchmark of its own."""
    if is_function(op):
        return Workload("between_0_and_1", [1 << 16], 0, "none")
    return Workload("rows_of_1024", [64, 1024], 1, "none")


class Stopwatch:
    def __init__(self, profile: Profile, timeout: float) -> None:
        self._profile, self._timeout = profile, timeout
        self._hosts: dict[str, Host] = {}

    def _sample(self, subject: str, op: str, dtype: str, workload: Workload) -> float | None:
        if subject not in self._hosts:
            self._hosts[subject] = Host(has_one_core=True)
        options = {"dim": [workload.dim], "keepdim": False, "reduction": workload.reduction}
        call = (op, dtype, workload.shape, options, SECONDS_PER_SAMPLE[self._profile])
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
        reduces = "keepdim" in SIGNATURES[op].options
        outputs = elements // workload.shape[workload.dim] if reduces else elements
        moved = elements * len(SIGNATURES[op].inputs) + outputs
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
