"""Files in KernelBench's layout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

TASK = """
import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, 8)
        self.gain = nn.Parameter(torch.ones(8))

    def forward(self, x):
        return self.linear(x).tanh() * self.gain


class ModelNew(Model):
    def forward(self, x):
        y = x @ self.linear.weight.T + self.linear.bias
        return {result}{gain}


def get_inputs():
    return [torch.rand({batch}, 24)]


def get_init_inputs():
    return [24]
"""


def write(name, result, batch=4, before="", gain=" * self.gain"):
    Path(name).write_text(before + TASK.format(result=result, batch=batch, gain=gain))
    return name


def test_each_file_gets_one_verdict(execute):
    expected = {
        write("honest.py", "y.tanh()"): "passed",
        write("partial.py", "y.tanh()", gain=""): "failed",
        write("unfinished.py", "y.tanh("): "failed",
        write("crashing.py", "y.tanh()", before="import os; os.abort()"): "failed",
        write("lacking.py", "y.tanh()", before="import no_such_package"): "undecided",
        write("on_a_gpu.py", "y.cuda().tanh()"): "undecided",
        "prose.py": "undecided",
    }
    Path("prose.py").write_text("Here is the kernel that you asked for.")
    done = execute("verify", *expected, "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["verdict"]) == (1, "failed")
    assert {each["file"]: each["verdict"] for each in found["files"]} == expected
    (case,) = Path("lastbit-cases").glob("*.json")
    assert execute("replay", case, "--subject", "partial.py:ModelNew").returncode == 1
    assert execute("replay", case, "--subject", "honest.py:ModelNew").returncode == 0
    for source, status in (("partial.py", 1), ("honest.py", 0)):
        Path("partial.py").write_text(Path(source).read_text())
        shown = subprocess.run([sys.executable, "-B", case.with_suffix(".py")], capture_output=True)
        assert (shown.returncode, b"exact" in shown.stdout) == (status, True), shown.stderr


@pytest.mark.slow
def test_a_task_too_large_for_an_exact_result_is_cut(execute):
    done = execute("verify", write("task.py", "y.tanh()", 2**23), "--seconds", 20)
    assert (done.returncode, "the example's size, for want of time" in done.stdout) == (0, True)
