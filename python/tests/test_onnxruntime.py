"""ONNX Runtime as a subject, really called. It is loaded only in the subjects' processes."""

import json
import os
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from lastbit._names import SIGNATURES, is_function
from lastbit._subjects.onnx_ops import EXPRESSIONS, SETUP
from lastbit._subjects.stopwatch import Benchmark
from lastbit._timing import peers
from lastbit._timing.paired import PairedTimer
from lastbit.testing import assert_accurate

SUBJECT = ("--subject", "onnxruntime")
# Their opset is newer than some releases of the runtime.
NEWEST = {"silu", "expm1", "log1p", "logcumsumexp"}
OPS = [op for op in EXPRESSIONS if op in SIGNATURES]

WATCHER = """
import os, sys

def note(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        with open({log!r}, "a") as log:
            print(os.environ.get("ORT_DISABLE_TELEMETRY"), file=log)

sys.addaudithook(note)
"""


def results_of(execute, *arguments):
    found = json.loads(execute("check", *arguments, *SUBJECT, "--json").stdout)
    return {r["op"]: r["total"] for r in found["results"] if r["total"]["calls"]}, found


def test_each_function_is_the_one_that_onnx_means(execute):
    ops = [op for op in OPS if is_function(op) or op == "softplus"]
    totals, _ = results_of(execute, *ops, "--dtype", "f32", "--family", "within_one", "--ulps", 1e3)
    assert totals.keys() >= set(ops) - NEWEST
    # Even gelu's other form would be off by thousands.
    assert {op for op, total in totals.items() if not total["mean_ulp"] < 10} == set()


def test_ops_along_dims_take_every_shape_and_choice_of_dims(execute):
    ops = [op for op in OPS if "dim" in SIGNATURES[op].options]
    totals, _ = results_of(execute, *ops, "--dtype", "f32", "--family", "unit_dims")
    assert totals.keys() >= set(ops) - NEWEST
    assert {total["verdict"] for total in totals.values()} == {"passed"}


@pytest.mark.parametrize("op", sorted(NEWEST))
def test_the_newest_ops_are_those_that_onnx_itself_evaluates(op, monkeypatch):
    runtime = SimpleNamespace(
        SessionOptions=SimpleNamespace, InferenceSession=lambda model, *_: ReferenceEvaluator(model)
    )
    monkeypatch.setitem(sys.modules, "onnxruntime", runtime)
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    scope = {"input": np.linspace(0.5, 2, 6, dtype=np.float32).reshape(2, 3)}
    exec(f"{SETUP}\ny = {EXPRESSIONS[op].format(dim=0)}", scope)
    assert_accurate(op, scope["y"], scope["input"], **({} if is_function(op) else {"dim": 0}))


def test_what_it_lacks_is_not_offered(execute):
    totals, found = results_of(execute, "exp", "cbrt", "--family", "edge_cases")
    assert totals.keys() == {"exp"}
    reasons = {(each["op"], each["dtype"]): each["reason"] for each in found["not_offered"]}
    assert reasons["exp", "bfloat16"] == "it lacks this dtype"
    assert reasons["cbrt", "float32"] == "it has no such op"


def test_telemetry_is_off_before_it_loads_in_a_check_and_in_its_snippet(
    execute, run_snippet, monkeypatch, tmp_path
):
    log = tmp_path / "imports.txt"
    (tmp_path / "sitecustomize.py").write_text(WATCHER.format(log=str(log)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    flags = ("--dtype", "f32", "--family", "normal_1", "--ulps", 0.1)
    _, found = results_of(execute, "logsumexp", *flags)
    finding = found["results"][0]["findings"][0]
    assert run_snippet(finding) == float.fromhex(finding["witness"]["got"])
    assert execute("replay", Path(found["cases"], finding["case"])).returncode == 1
    seen = log.read_text().split()
    assert (set(seen), len(seen) >= 3) == ({"1"}, True)


def test_telemetry_is_off_where_it_is_timed(monkeypatch, tmp_path):
    log = tmp_path / "imports.txt"
    (tmp_path / "sitecustomize.py").write_text(WATCHER.format(log=str(log)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    benchmark = Benchmark("softmax", "rows_of_1024", "float32", "cache", 4096)
    with closing(PairedTimer(1, 1e-4, 120)) as timer:
        samples = timer.measure(benchmark, ["onnxruntime"])["onnxruntime"]
    assert (samples.error, len(samples.nanoseconds)) == ("", 1)
    assert set(log.read_text().split()) == {"1"}


def test_it_is_timed_on_two_threads_as_lastbit_is():
    benchmark = Benchmark("softmax", "rows_of_1024", "float32", "cache", 4096, threads=2)
    timings = peers.measure([benchmark], ["lastbit", "onnxruntime", "scipy"], lambda *_: None)
    assert [each["subject"] for each in timings] == ["lastbit", "onnxruntime"]


def test_bench_says_so_if_it_offers_none_of_the_calls(command):
    done = command("bench", "var", "--dtype", "f32", *SUBJECT)
    assert done.returncode == 3
    assert "none of these calls is offered by onnxruntime" in done.stderr


def test_it_needs_onnx_too(command, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['onnx'] = None")
    done = command("list", "--json", env={**os.environ, "PYTHONPATH": str(tmp_path)})
    assert json.loads(done.stdout)["unavailable"]["onnxruntime"].endswith("pip install onnx")


@pytest.mark.slow
def test_it_is_timed_and_reported_beside_lastbit(as_json, tmp_path):
    timed = as_json(0, "bench", "softmax", "--dtype", "f32", "--subject", "lastbit", *SUBJECT)
    assert {"lastbit", "onnxruntime"} <= {each["subject"] for each in timed["timings"]}
    flags = ("--dtype", "f32", "--family", "normal_1", "--out", tmp_path / "run")
    as_json(0, "run", "softmax", "--beside", "onnxruntime", *flags)
    assert "ONNX Runtime" in (tmp_path / "run/report/op-softmax.html").read_text()
