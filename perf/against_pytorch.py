"""Times PyTorch on the calls in a lastbit-bench JSON file, and writes a table of all subjects.

Usage: against_pytorch.py BENCHMARKS.json TABLE.md
"""

import json
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lastbit._subjects import timing
from lastbit._subjects.libraries import LIBRARIES, LibraryAdapter
from lastbit._subjects.timing import Workload

_SAMPLES = 5
_SLOW_SECONDS = 1.0


def _pytorch_call(op: str, dtype: str, label: dict[str, Any], device: str) -> Callable[[], object]:
    workload = Workload("", **label)
    options = workload.options()
    inputs = []
    for shape, values in timing.describe_inputs(op, workload.shape, options):
        array = torch.randn(shape, dtype=getattr(torch, dtype), device=device)
        if values == "fractions":
            array = torch.rand_like(array) * 0.8 + 0.1
        inputs.append(array.sgn() if values == "signs" else array)
    library = LIBRARIES["torch" if device == "cpu" else "torch:cuda"]
    return LibraryAdapter(library, np.empty(0)).prepared(op, inputs, options, np.empty(0))


def _seconds(call: Callable[[], object], device: str) -> float:
    if device == "cpu":
        started = time.perf_counter()
        call()
        return time.perf_counter() - started
    start, stop = (torch.Event(device, enable_timing=True) for _ in range(2))
    start.record()
    call()
    stop.record()
    stop.synchronize()
    return start.elapsed_time(stop) / 1000


def _pytorch_ns(call: Callable[[], object], device: str) -> float:
    """The first call fills PyTorch's cache of memory, so that the others allocate nothing."""
    samples = 1 if _seconds(call, device) > _SLOW_SECONDS else _SAMPLES
    return statistics.median(_seconds(call, device) for _ in range(samples)) * 1e9


def _row(name: str, subjects: dict[str, dict[str, Any]]) -> str:
    op, workload, dtype, size, _ = name.split("/")
    device = "cuda" if size == "gpu" else "cpu"
    ours, copy = subjects["lastbit:cuda" if size == "gpu" else "lastbit"], subjects["copy"]
    naive = min(each["real_time"] for key, each in subjects.items() if key.startswith("naive:"))
    pytorch = _pytorch_ns(_pytorch_call(op, dtype, json.loads(ours["label"]), device), device)
    nanoseconds = ours["real_time"]
    bandwidth = ours["bytes"] / nanoseconds
    return (
        f"| {op} | {workload} | {dtype} | {device} | {nanoseconds / 1e6:.3f} | {bandwidth:.0f} "
        f"| {bandwidth * copy['real_time'] / copy['bytes']:.0%} "
        f"| {naive / nanoseconds:.2f} | {pytorch / nanoseconds:.2f} |"
    )


def main(benchmarks: Path, table: Path) -> None:
    torch.set_num_threads(1)
    groups: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for record in json.loads(benchmarks.read_bytes())["benchmarks"]:
        if record.get("aggregate_name") == "median":
            *group, subject = record["run_name"].split("/")[:6]
            groups["/".join(group)][subject] = record
    if not groups:
        sys.exit(f"{benchmarks} has no medians")
    with table.open("w", buffering=1) as file:
        print(
            f"PyTorch {torch.__version__}. The last two columns are times over ours.\n", file=file
        )
        print(
            "| op | workload | dtype | device | ms | GB/s | of copy | naive | PyTorch |", file=file
        )
        print("|---" * 9 + "|", file=file)
        for name, subjects in groups.items():
            print(_row(name, subjects), file=file)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
