"""What can be shown of the CUDA back end's Python side without a GPU."""

import ctypes
import subprocess
import sys
from datetime import date

import numpy as np
import pytest

import lastbit
from lastbit import _core
from lastbit._checks import cuda_status
from lastbit._kernels import cuda_arrays

CUDA = 2


class PretendCudaArray:
    """Host memory, exported as if it were on a GPU. Nothing may read it."""

    def __init__(self, shape, device=0):
        self.array = np.zeros(shape, np.float32)
        self.device = device
        self.streams = []

    def __dlpack_device__(self):
        return CUDA, self.device

    def __dlpack__(self, *, stream=None):
        self.streams.append(stream)
        capsule = self.array.__dlpack__()
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        # A DLTensor's device follows its data pointer.
        (ctypes.c_int32 * 2).from_address(tensor + 8)[:] = CUDA, self.device
        return capsule


@pytest.mark.parametrize(("current", "announced"), [(0, 1), (0xABC0, 0xABC0)])
def test_every_producer_is_told_the_stream(monkeypatch, current, announced):
    monkeypatch.setattr(cuda_arrays, "current_stream", lambda _: current)
    arrays = [PretendCudaArray(3) for _ in range(3)]
    with pytest.raises(lastbit.Unavailable, match="CUDA cannot run"):
        lastbit.ops.soft_margin_loss(*arrays[:2], "none", out=arrays[2])
    assert [array.streams for array in arrays] == [[announced]] * 3


def test_a_new_result_needs_a_gpu_too():
    with pytest.raises(lastbit.Unavailable, match="CUDA cannot run"):
        lastbit.ops.softmax(PretendCudaArray(3), 0)


def test_what_runs_on_a_gpu_host_needs_no_package_of_the_command():
    code = (
        "import sys, lastbit._subjects.host, lastbit._timing.paired\n"
        "print({'lastbit_results', 'pydantic', 'rich', 'typer'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_empty_input_launches_nothing():
    out = PretendCudaArray((4, 0))
    assert lastbit.ops.softmax(PretendCudaArray((4, 0)), 0, out=out) is out


def test_devices_must_match():
    with pytest.raises(ValueError, match="target is on cpu, but input is on cuda:0"):
        lastbit.ops.soft_margin_loss(PretendCudaArray(3), np.ones(3))
    with pytest.raises(ValueError, match="out is on cuda:1, but input is on cuda:0"):
        lastbit.ops.softmax(PretendCudaArray(3), 0, out=PretendCudaArray(3, 1))


def test_grading_never_reads_gpu_memory():
    with pytest.raises(ValueError, match="copy them to the host"):
        lastbit.grade("softmax", PretendCudaArray(3), np.zeros(3, np.float32), 0)


@pytest.mark.parametrize(
    ("verdicts", "recorded_hash", "label", "evidence"),
    [
        ({}, None, "compiled", "no record of a pass on a GPU"),
        ({"cuda-emulated": "failed"}, None, "compiled", "failed in emulation"),
        ({"cuda-emulated": "passed"}, None, "host-emulated", "no record of a pass on a GPU"),
        ({"cuda-emulated": "passed"}, "old", "host-emulated", "stale: source old passed on"),
        ({"cuda-emulated": "passed"}, "new", "device-verified", "passed on Some GPU on 2030-01-01"),
        ({"cuda": "passed"}, None, "device-verified", "passed on This GPU on 2030-02-02"),
        ({"cuda": "failed"}, "new", "compiled", "failed on This GPU"),
    ],
)
def test_labels_claim_only_what_was_shown(monkeypatch, verdicts, recorded_hash, label, evidence):
    record = {"gpu": "Some GPU", "date": "2030-01-01", "source_hash": recorded_hash, "ops": ["sum"]}
    origin = {"cuda_source_hash": "new", "gpu_record": record if recorded_hash else None}
    monkeypatch.setattr(cuda_status, "origin", lambda: origin)
    monkeypatch.setattr(_core, "cuda_is_built", lambda: True)
    monkeypatch.setattr(_core, "cuda_device_name", lambda: "This GPU")
    results = [
        {
            "op": "sum",
            "subject": f"lastbit:{name}",
            "is_external": False,
            "total": {"verdict": word},
        }
        for name, word in {"scalar": "passed", **verdicts}.items()
    ]
    kernel = cuda_status.describe(results, date(2030, 2, 2))["kernels"]["sum"]
    assert kernel["label"] == label
    assert evidence in "; ".join(kernel["evidence"])
