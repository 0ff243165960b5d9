"""A call that is no named op: two nodes, with an integer input, two dtypes and two outputs."""

import json
import re

import numpy as np
import pytest

from lastbit._checks import cases

DENSE = {"order": [], "steps": [], "offset": 0}
KERNEL = """
import numpy as np

def fused(scores, counts, left, right):
    ends = np.cumsum(counts)
    totals = [scores[end - count : end].sum(dtype="f8") for count, end in zip(counts, ends)]
    return np.float16(totals), np.float32(np.float64(left) @ np.float64(right))

def drops_large_weights(scores, counts, left, right):
    return fused(scores, counts, left, np.where(right > 100, 0, right))

def skips_large_scores(scores, counts, left, right):
    return fused(np.where(scores > 100, 0, scores), counts, left, right)

def forgets_an_output(scores, counts, left, right):
    return fused(scores, counts, left, right)[0]

def changes_the_counts(scores, counts, left, right):
    outputs = fused(scores, counts, left, right)
    counts[0] += 1
    return outputs
"""


def array(name, values):
    flat = values.ravel().tolist()
    numbers = {"values": flat} if values.dtype.kind == "i" else {"real": [x.hex() for x in flat]}
    shape, dtype = list(values.shape), values.dtype.name
    return {"name": name, "dtype": dtype, "shape": shape, "layout": DENSE, **numbers}


@pytest.fixture
def case(tmp_path):
    random = np.random.default_rng(1)
    scores, right = random.normal(size=24), random.normal(size=(7, 5))
    scores[13] = right[4, 2] = 300
    call = {
        "name": "pooled_projection",
        "nodes": [
            {
                "op": "segment_reduce",
                "arguments": {"data": "scores", "lengths": "counts"},
                "attributes": {"reduce": "sum"},
                "output": "totals",
            },
            {
                "op": "matmul",
                "arguments": {"input": "left", "other": "right"},
                "attributes": {},
                "output": "product",
            },
        ],
        "inputs": [
            array("scores", np.float16(scores)),
            array("counts", np.int32([5, 0, 11, 8])),
            array("left", np.float32(random.normal(size=(6, 7)))),
            array("right", np.float32(right)),
        ],
        "output_layouts": [DENSE, DENSE],
    }
    (tmp_path / "kernel.py").write_text(KERNEL)
    content = {"version": 2, "subject": "kernel.py:fused", "ulps": 1, "kind": "worst", "call": call}
    (tmp_path / "case.json").write_text(json.dumps(content))
    return tmp_path / "case.json"


@pytest.fixture
def replay(execute):
    def run(status, path, function, *more):
        done = execute("replay", path, "--subject", f"kernel.py:{function}", "--json", *more)
        assert done.returncode == status, done.stderr + done.stdout
        return json.loads(done.stdout)

    return run


def test_every_output_is_graded(replay, case):
    summary = replay(0, case, "fused")
    assert summary["outputs"] == 4 + 6 * 5
    assert summary["max_ulp"] <= 0.5


@pytest.mark.parametrize(
    ("function", "output", "dtype", "culprit"),
    [
        ("drops_large_weights", "product", "float32", "right"),
        ("skips_large_scores", "totals", "float16", "scores"),
    ],
)
def test_a_fault_is_shrunk_saved_replayed_and_reported(
    replay, run_snippet, case, tmp_path, function, output, dtype, culprit
):
    witness = replay(1, case, function, "--out", "run")["witnesses"]["over_budget"]
    assert (witness["output"], witness["dtypes"][output]) == (output, dtype)

    (result,) = json.loads((tmp_path / "run/accuracy.json").read_text())["results"]
    (finding,) = result["findings"]
    saved = tmp_path / "run/cases" / finding["case"]
    inputs = {each["name"]: each for each in cases.encode(cases.load(saved).call)["inputs"]}
    assert [each["dtype"] for each in inputs.values()] == ["float16", "int32", "float32", "float32"]
    assert [float.fromhex(value) > 100 for value in inputs[culprit]["real"]] == [True]
    assert sum(np.prod(each["shape"]) for each in inputs.values()) <= 4

    assert replay(1, saved, function)["faults"] == {"over_budget": 1}
    replay(0, saved, "fused")
    assert run_snippet(finding) == 0

    page = (tmp_path / "run/report/op-pooled_projection.html").read_text()
    for text in (f"kernel.py:{function}", output, culprit, "int32", finding["case"]):
        assert text in page
    plots = re.findall(r'<img src="([^"]+)"', page)
    assert plots
    assert all((tmp_path / "run/report" / plot).exists() for plot in plots)


@pytest.mark.parametrize(
    ("function", "fault"),
    [("forgets_an_output", "wrong_shape"), ("changes_the_counts", "changed_input")],
)
def test_faults_of_the_whole_call_are_caught(replay, case, function, fault):
    assert fault in replay(1, case, function)["faults"]


def test_a_program_whose_shapes_do_not_fit_is_refused(refusal, case):
    content = json.loads(case.read_text())
    content["call"]["inputs"][3]["shape"] = [5, 7]
    case.write_text(json.dumps(content))
    assert re.search(r"damaged at call.*matmul", refusal("replay", case, "--subject", "lastbit"))
