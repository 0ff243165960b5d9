import json

import pytest

MODEL = """
import torch
from torch import nn

print("loading")

def kernel(x):
    return x.tanh() * {factor}

class Activation(nn.Module):
    def forward(self, x):
        return kernel(x)

model = nn.Sequential(*(Activation() for _ in range({layers})), nn.Linear(16, 16))
inputs = torch.randn(4, 16)
references = {{kernel: torch.tanh}}

def noisy():
    return nn.Dropout(), (inputs,)
"""

BENCHMARK = """
import torch

Model, ModelNew = torch.nn.Tanh, torch.nn.Sigmoid
get_inputs, get_init_inputs = lambda: [torch.randn(64)], lambda: []
"""


@pytest.fixture
def file(tmp_path):
    def write(text=MODEL, factor=1, layers=1):
        (tmp_path / "model.py").write_text(text.format(factor=factor, layers=layers))
        return tmp_path / "model.py"

    return write


def test_a_failure_leads_and_fits_one_screen(execute, file, tmp_path):
    done = execute("audit", file(factor=1.01, layers=30))
    lines = done.stdout.splitlines()
    assert done.returncode == 1
    assert lines[0] == "FAILED: 30 of 31 calls in Sequential failed, with 1 passed."
    assert lines[1].startswith("  worst call:  kernel in ")
    assert len(lines) < 12
    assert lines[-1] == f"Report: {tmp_path / 'lastbit-audit/index.html'}"
    assert (tmp_path / "lastbit-audit/index.html").exists()
    assert "31 calls" in done.stderr


def test_json_is_all_that_is_printed(execute, file):
    done = execute("audit", file(), "--dtype", "bfloat16", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["verdict"], found["passed"]) == (0, "passed", True)
    assert [(call["module"], call["op"]) for call in found["calls"]] == [
        ("0", "kernel"),
        ("1", "aten.addmm"),
    ]
    assert found["calls"][0]["inputs"] == "bfloat16[4, 16]"
    assert 1e-4 < found["modules"][0]["drift"] < 1e-2


def test_a_named_function_that_is_undecided(execute, file):
    assert execute("audit", f"{file()}:noisy").returncode == 3


def test_a_file_in_kernelbenchs_layout(execute, file):
    done = execute("audit", file(BENCHMARK), "--json")
    assert [call["op"] for call in json.loads(done.stdout)["calls"]] == ["aten.sigmoid"]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("", "", "has no `model` and `inputs`"),
        ("def make(): return 3", ":make", "must return a model and its inputs"),
        ("def make(): pass", ":mak", "make"),
        ("model, inputs = abs, 'text'", "", "this is a str"),
        ("def model():\n    1 / 0\ninputs = ()", "", "ZeroDivisionError, at model.py:2"),
        ("raise SystemExit(0)", "", "raises SystemExit"),
    ],
)
def test_a_bad_file_is_bad_input(refusal, file, text, name, message):
    assert message in refusal("audit", f"{file(text)}{name}")


def test_bad_options_are_refused_and_nothing_is_overwritten(refusal, file, tmp_path):
    assert "there is no file" in refusal("audit", "missing.py")
    assert "dtype" in refusal("audit", file(), "--dtype", "int8")
    assert "is not a lastbit report" in refusal("audit", file(), "--out", tmp_path)
