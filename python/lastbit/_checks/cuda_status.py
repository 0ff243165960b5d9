"""Says of each CUDA kernel exactly how far it has been checked."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from lastbit import _core
from lastbit._names import KERNELS, unique
from lastbit._subjects.names import EMULATED, ON_GPU
from lastbit._system.environment import origin
from lastbit_results.schema import AccuracyResult, CudaKernel, CudaStatus
from lastbit_results.verdicts import overall


def _on_device(op: str, results: Sequence[AccuracyResult], today: date) -> tuple[bool, str]:
    """A run on a GPU here outranks a record from elsewhere, whichever way it went."""
    if results:
        verdict = overall(results)
        return (
            verdict == "passed",
            f"{verdict} on {_core.cuda_device_name()} on {today}, in this run",
        )
    source: Any = origin()
    record = source["gpu_record"]
    if record is None or op not in record["ops"]:
        return False, "no record of a pass on a GPU"
    passed = f"passed on {record['gpu']} on {record['date']}"
    if record["source_hash"] == source["cuda_source_hash"]:
        return True, passed
    return False, f"stale: source {record['source_hash']} {passed}, and has changed since"


def _kernel(op: str, results: Sequence[AccuracyResult], today: date) -> CudaKernel:
    emulated = [result for result in results if result["subject"] == EMULATED]
    on_gpu = [result for result in results if result["subject"] == ON_GPU]
    is_verified, on_device = _on_device(op, on_gpu, today)
    evidence = [
        "compiled" if _core.cuda_is_built() else "not compiled in this build",
        f"{overall(emulated)} in emulation on the CPU" if emulated else "not emulated",
        on_device,
    ]
    if is_verified:
        return {"label": "device-verified", "evidence": evidence}
    if overall(emulated) == "passed":
        return {"label": "host-emulated", "evidence": evidence}
    return {"label": "compiled" if _core.cuda_is_built() else "unverified", "evidence": evidence}


def describe(results: Sequence[AccuracyResult], today: date) -> CudaStatus:
    return {
        "not_run_because": _core.cuda_unavailable_reason(),
        "source_hash": origin()["cuda_source_hash"],
        "kernels": {
            op: _kernel(op, [result for result in results if result["op"] == op], today)
            for op in unique(result["op"] for result in results if not result["is_external"])
            if op in KERNELS
        },
    }
