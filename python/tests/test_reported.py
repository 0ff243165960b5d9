"""Faults that were reported against other libraries, in reported.json.

`source` names the report and `kind` the class of fault; the inputs are this project's own. Each
expected value is the exact result rounded to nearest. Numbers are hex floats, or pairs of them.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import lastbit

CASES = json.loads(Path(__file__).with_name("reported.json").read_text())


def number(value):
    return complex(*map(float.fromhex, value)) if isinstance(value, list) else float.fromhex(value)


def tensor(spec, dtype):
    if "fill" in spec:
        return np.full(spec["shape"], number(spec["fill"]), dtype)
    return np.array([number(value) for value in spec["values"]], dtype).reshape(spec["shape"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_gives_the_correctly_rounded_result(case, target):
    dtype = np.dtype(case["dtype"])
    expected = tensor(case["expect"], dtype)
    arguments = {
        name: tensor(value, dtype) if isinstance(value, dict) else value
        for name, value in case["args"].items()
    }
    out = None
    if strides := arguments.pop("out_strides", None):
        in_bytes = [stride * dtype.itemsize for stride in strides]
        out = np.ndarray(expected.shape, dtype, np.zeros(64, dtype), 0, in_bytes)

    got = getattr(lastbit.ops, case["op"])(**arguments, out=out)

    np.testing.assert_array_equal(got, expected, strict=True)
    graded = lastbit.grade(case["op"], expected, **arguments, contract=True)
    assert graded.passed
    assert graded.max_ulp <= 0.5
