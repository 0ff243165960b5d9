"""A kernel made with torch.compile is graded as compiled code, or not at all."""

import json
import subprocess
import sys

import pytest
import torch

from lastbit._subjects.dynamo import RanEagerly, compile_seconds, compiled_only


@pytest.fixture
def counted():
    """Compiles a function, and counts the runs of its graphs."""
    runs = []

    def backend(graph, _inputs):
        return lambda *inputs: (runs.append(1), graph(*inputs))[1]

    return lambda function: torch.compile(function, backend=backend, dynamic=False), runs


def test_the_recompile_limit_does_not_apply_even_if_it_was_reached_before(counted):
    compile_it, runs = counted
    kernel, before = compile_it(lambda x: x.sin()), compile_seconds()
    with torch._dynamo.config.patch(recompile_limit=1):
        for size in (2, 3):
            kernel(torch.ones(size))
        assert len(runs) == 1
        for size in (3, 4, 5):
            with compiled_only():
                kernel(torch.ones(size))
        assert len(runs) == 4
    assert compile_seconds() > before


def test_an_input_with_nothing_to_compile_does_not_leave_the_rest_eager(counted):
    compile_it, runs = counted
    kernel = compile_it(lambda x: x.exp() if x.numel() else x)
    for size in (0, 3):
        with compiled_only():
            kernel(torch.ones(size))
    assert len(runs) == 1


def test_a_graph_break_is_no_fallback(counted):
    compile_it, runs = counted

    def kernel(x):
        y = x.exp()
        return y + 1 if y.sum() > 0 else y

    with compiled_only():
        compile_it(kernel)(torch.ones(2))
    assert len(runs) == 2


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        (lambda: torch.compiler.set_stance("force_eager"), "force_eager"),
        (lambda: torch._dynamo.config.patch(disable=True), "TORCH_COMPILE_DISABLE"),
    ],
)
def test_compiling_that_is_turned_off_is_noticed(counted, setting, reason):
    compile_it, runs = counted
    kernel, x = compile_it(lambda x: x.cos()), torch.ones(2)
    with setting():
        with compiled_only():
            x.cos()
        with pytest.raises(RanEagerly, match=reason), compiled_only():
            kernel(x)
    with compiled_only():
        kernel(x)
    assert len(runs) == 1


def test_dynamo_that_is_turned_off_is_noticed(monkeypatch):
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")
    with pytest.raises(RanEagerly, match="TORCHDYNAMO_DISABLE"), compiled_only():
        torch.compile(torch.sinh)(torch.ones(2))


def test_a_suppressed_error_is_noticed_on_every_call():
    def backend(_graph, _inputs):
        raise RuntimeError("no compiler")

    kernel = torch.compile(lambda x: x.tan(), backend=backend)
    for _ in range(2):
        with (
            torch._dynamo.config.patch(suppress_errors=True),
            pytest.raises(RanEagerly, match="could not compile"),
            compiled_only(),
        ):
            kernel(torch.ones(2))


def test_it_imports_nothing():
    code = (
        "import sys\nfrom lastbit._subjects.dynamo import *\nbefore = set(sys.modules)\n"
        "with compiled_only(): assert compile_seconds() == 0\n"
        "assert set(sys.modules) == before and 'torch' not in before"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


KERNELS = """
import time

import torch

def slow_and_wrong(graph, inputs):
    time.sleep(1.5)
    return lambda *inputs: [each * 2 for each in graph(*inputs)]

def lazy(x: torch.Tensor):
    return torch.compile(torch.exp, backend=slow_and_wrong, dynamic=True)(x)

def inductor(x: torch.Tensor):
    return torch.compile(torch.softmax, dynamic=True)(x, -1)

def anything(x: torch.Tensor, dim):
    return torch.compile(torch.softmax, backend=counting)(x, dim)

def counting(graph, inputs):
    def run(*inputs):
        with open("runs", "a") as file:
            file.write("x")
        return graph(*inputs)
    return run
"""


@pytest.fixture
def check(execute, tmp_path):
    (tmp_path / "k.py").write_text(KERNELS)

    def run(status, op, name, *arguments):
        done = execute(
            "check", op, "--subject", f"k.py:{name}", "--dtype", "f32", *arguments, "--json"
        )
        assert done.returncode == status, done.stderr + done.stdout[:2000]
        return json.loads(done.stdout)["results"][0]["total"]

    return run


def test_inductor_is_graded_and_its_compiling_is_no_time_out(check):
    one_shape = ("--dim", -1, "--ranks", 1, "--sizes", 40, "--layouts", "contiguous")
    total = check(0, "softmax", "inductor", *one_shape, "--family", "edge_cases", "--timeout", 4)
    assert total["outputs"] == 400


@pytest.mark.slow
def test_what_is_graded_is_the_compiled_code(check):
    total = check(
        1, "exp", "lazy", "--ranks", 1, "--sizes", 8, "--family", "moderate", "--timeout", 1
    )
    assert "over_noise" in total["faults"]
    assert "time_out" not in total["faults"]


@pytest.mark.slow
def test_every_call_of_a_whole_check_is_compiled(check, tmp_path):
    calls = check(0, "softmax", "anything")["calls"]
    assert len((tmp_path / "runs").read_text()) == calls + 1


@pytest.mark.slow
def test_a_check_is_undecided_if_dynamo_is_off(check, monkeypatch):
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")
    total = check(3, "softmax", "anything", "--family", "edge_cases")
    assert "TORCHDYNAMO_DISABLE" in total["witnesses"]["undecided"]["message"]
