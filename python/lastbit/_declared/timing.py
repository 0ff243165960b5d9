"""Times a declared kernel beside its reference."""

import random
from contextlib import closing, nullcontext
from typing import Any, Literal

from lastbit._core import Unavailable
from lastbit._declared.client import LOADING_SECONDS, Lost, Process
from lastbit_results.schema import REFERENCE, Timing

INTERPRETED = "the time that Triton's interpreter takes says nothing of a GPU"

Which = Literal["kernel", "reference"]


class Stopwatch:
    """A process that calls a kernel on its example, on one thread. All raises ValueError."""

    def __init__(
        self,
        subject: str,
        dtype: str | None,
        seed: int,
        declared_by: str | None = None,
        timeout: float = LOADING_SECONDS,
    ) -> None:
        """`declared_by` is another subject, whose example is used."""
        self._process, self._timeout = Process(), timeout
        try:
            with closing(Process()) if declared_by else nullcontext(self._process) as maker:
                example = self._ask(
                    maker, 0, "example", declared_by or subject, dtype, seed % 2**63
                )
            self.call: dict[str, Any] = self._ask(self._process, 0, "prepare", subject, example)
        except BaseException:
            self.close()
            raise
        self.is_interpreted: bool = self.call["is_interpreted"]
        self.is_on_gpu: bool = self.call["is_on_gpu"]

    def _ask(self, process: Process, seconds: float, *request: Any) -> Any:
        try:
            return process.ask(seconds + self._timeout, *request)
        except (Lost, Unavailable) as error:
            raise ValueError(str(error)) from None

    def sample(self, seconds: float, which: Which = "kernel") -> float:
        """The mean nanoseconds of a call, over at least that long."""
        mean: float = self._ask(self._process, seconds, "sample", seconds, which)
        return mean

    def close(self) -> None:
        self._process.close()


def measure(
    subject: str, name: str, dtype: str, seed: int, rounds: int, seconds: float
) -> list[Timing]:
    """The two take turns in random order. Raises ValueError if either fails."""
    samples: dict[Which, list[float]] = {"kernel": [], "reference": []}
    with closing(Stopwatch(subject, dtype, seed)) as stopwatch:
        if stopwatch.is_interpreted:
            raise ValueError(INTERPRETED)
        for _ in range(rounds):
            for which in random.sample(list(samples), 2):
                samples[which].append(stopwatch.sample(seconds, which))
    return [
        {
            "op": name,
            "workload": stopwatch.call["workload"],
            "dtype": dtype,
            "size": "gpu" if stopwatch.is_on_gpu else "example",
            "threads": 1,
            "subject": subject if which == "kernel" else f"{REFERENCE}:{subject}",
            "elements": stopwatch.call["elements"],
            "bytes": stopwatch.call["bytes"],
            "samples_ns": own,
        }
        for which, own in samples.items()
    ]
