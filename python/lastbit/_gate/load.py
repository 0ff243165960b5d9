"""A bursty load on every core, to calibrate the gate against."""

import multiprocessing
import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from lastbit._system.processes import become_dependent

MEAN_SECONDS = 0.2


def _work_in_bursts(parent: int, seed: int) -> None:
    """Computes and streams through 32 MB, then sleeps, each for an exponential time."""
    become_dependent(parent)
    generator = random.Random(seed)
    values = np.ones((64, 1 << 16))
    while True:
        end = time.monotonic() + generator.expovariate(1 / MEAN_SECONDS)
        while time.monotonic() < end:
            row = values[generator.randrange(len(values))]
            np.sqrt(row, out=row)
        time.sleep(generator.expovariate(1 / MEAN_SECONDS))


@contextmanager
def bursty() -> Iterator[None]:
    context = multiprocessing.get_context("spawn")
    cores = os.sched_getaffinity(0)
    processes = [
        context.Process(target=_work_in_bursts, args=[os.getpid(), c], daemon=True) for c in cores
    ]
    for process in processes:
        process.start()
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.join()
