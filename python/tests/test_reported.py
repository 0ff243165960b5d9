"""Faults that were reported against other libraries, in reported.json.

`source` names the report and `kind` the class of fault; the inputs are this project's own. Each
expected value is the exact result rounded to nearest. Numbers are hex floats, or pairs of them.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import lastbit
from lastbit._kernels.libraries import numpy_dtype
from lastbit._names import KERNELS

CASES = json.loads(Path(__file__).with_name("reported.json").read_text())


def number(value):
    if isinstance(value, list):
        return complex(*map(float.fromhex, value))
    return float.fromhex(value) if isinstance(value, str) else value


def tensor(spec, dtype):
    if "fill" in spec:
        return np.full(spec["shape"], number(spec["fill"]), dtype)
    return np.array([number(value) for value in spec["values"]], dtype).reshape(spec["shape"])


def arguments_of(case):
    dtype = numpy_dtype(case["dtype"])
    arguments = {
        name: tensor(value, np.int64 if name == "offsets" else dtype)
        if isinstance(value, dict)
        else value
        for name, value in case["args"].items()
    }
    if case["args"].get("other") == "same-as-input":
        arguments["other"] = arguments["input"]
    return arguments


def having(condition):
    return pytest.mark.parametrize(
        "case", list(filter(condition, CASES)), ids=lambda case: case["id"]
    )


@having(lambda case: case["op"] in KERNELS and "error" not in case["expect"])
def test_gives_the_correctly_rounded_result(case, target):
    dtype = numpy_dtype(case["dtype"])
    expected, arguments = tensor(case["expect"], dtype), arguments_of(case)
    out = None
    if strides := arguments.pop("out_strides", None):
        in_bytes = [stride * dtype.itemsize for stride in strides]
        out = np.ndarray(expected.shape, dtype, np.zeros(64, dtype), 0, in_bytes)

    got = getattr(lastbit.ops, case["op"])(**arguments, out=out)

    np.testing.assert_array_equal(got, expected, strict=True)
    graded = lastbit.grade(case["op"], expected, **arguments, contract=True)
    assert graded.passed
    assert graded.max_ulp <= 0.5


@having(lambda case: case["op"] not in KERNELS)
def test_gives_the_right_answer_about_a_tensor(case):
    got = getattr(lastbit.ops, case["op"])(**arguments_of(case))
    expected = tensor(case["expect"], case["dtype"] if case["op"] == "squeeze" else bool)
    np.testing.assert_array_equal(got, expected, strict=True)


@having(lambda case: "error" in case["expect"])
def test_is_refused_with_the_reason(case):
    with pytest.raises(ValueError, match=case["expect"]["error"].rpartition("; ")[2]):
        getattr(lastbit.ops, case["op"])(**arguments_of(case))
