"""Times a declared kernel beside its reference."""

import random
from contextlib import closing

from lastbit._core import Unavailable
from lastbit._declared.client import LOADING_SECONDS, Lost, Process
from lastbit_results.schema import REFERENCE, Timing

INTERPRETED = "the time that Triton's interpreter takes says nothing of a GPU"


def measure(
    subject: str, name: str, dtype: str, seed: int, rounds: int, seconds: float
) -> list[Timing]:
    """The two take turns in random order, on one thread. Raises ValueError if either fails."""
    samples: dict[str, list[float]] = {"kernel": [], "reference": []}
    with closing(Process()) as process:
        try:
            example = process.ask(LOADING_SECONDS, "example", subject, dtype, seed % 2**63)
            call = process.ask(LOADING_SECONDS, "prepare", subject, example)
            if call["is_interpreted"]:
                raise ValueError(INTERPRETED)
            for _ in range(rounds):
                for which in random.sample(list(samples), 2):
                    mean = process.ask(seconds + LOADING_SECONDS, "sample", seconds, which)
                    samples[which].append(mean)
        except (Lost, Unavailable) as error:
            raise ValueError(str(error)) from None
    return [
        {
            "op": name,
            "workload": call["workload"],
            "dtype": dtype,
            "size": "gpu" if call["is_on_gpu"] else "example",
            "threads": 1,
            "subject": subject if which == "kernel" else f"{REFERENCE}:{subject}",
            "elements": call["elements"],
            "bytes": call["bytes"],
            "samples_ns": own,
        }
        for which, own in samples.items()
    ]
