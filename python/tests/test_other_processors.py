"""A build that meets another processor than the one that it was made for."""

import os
import subprocess
import sys

import pytest

from lastbit import _core
from lastbit._kernels import runtime

PROGRAM = """
import lastbit
x = lastbit.ops.linspace(-9.0, 3.0, 10_000)
out = lastbit.ops.softmax(x, 0)
print(lastbit.get_target(), lastbit.grade("softmax", out, x, 0, contract=True).verdict)
try:
    lastbit.set_target("avx2")
except lastbit.Unavailable as error:
    print(error)
"""


def test_the_warning_is_given_once(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(_core, "processor_mismatch", lambda: "built for another processor")
    with pytest.warns(RuntimeWarning, match="another processor") as caught:
        [runtime.warn_of_another_processor() for _ in range(2)]
    assert len(caught) == 1


@pytest.mark.slow
def test_without_avx_it_runs_the_scalar_kernels():
    command = ["qemu-x86_64", "-cpu", "Nehalem", sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout == "scalar passed\nthis processor cannot run the avx2 kernels\n", done.stderr
    assert ("fastest target is scalar" in done.stderr) != _core.is_tuned("scalar")
