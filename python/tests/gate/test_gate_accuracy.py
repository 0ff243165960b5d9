"""What the gate calls a loss of accuracy."""

import pytest

from lastbit._gate import accuracy
from lastbit._grading.budgets import Policy
from lastbit._system import workers

KERNELS = """
import os
import numpy as np
import lastbit

def spoiled(x, factor, outlier):
    y = np.asarray(np.tanh(x.astype("f8")) * factor).astype(x.dtype)
    if x.size > 500:
        y.flat[0] = outlier
    return y

def base(x): return spoiled(x, 1, 3e38)
def scaled(x): return spoiled(x, 1.0002, 3e38)
def a_few_off(x): return spoiled(x, np.where(x.view("i4") % 256 == 0, 1.0002, 1), 0.5)
def more_off(x): return spoiled(x, np.where(x.view("i4") % 128 == 0, 1.0002, 1), 0.5)
def crashes(x): return os.abort() if x.size == 70_001 else base(x)

@lastbit.subject(dtypes=["float32"])
def only_float32(x): return base(x)
"""


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    file = tmp_path_factory.mktemp("gate") / "k.py"
    file.write_text(KERNELS)
    with workers.local(1) as pool:

        def compare(base, head, dtypes=("float32",)):
            settings = accuracy.Settings(["tanh"], dtypes, Policy(), 1, 0)
            return accuracy.compare(f"{file}:{base}", f"{file}:{head}", settings, pool)

        yield compare


def test_one_bad_output_hides_no_error_in_the_others(gate):
    (found,) = gate("base", "scaled")
    assert (found.verdict, found.base_ulps) == ("worse", found.head_ulps)
    assert any(each.startswith("within_one: a 99th percentile of 3,") for each in found.reasons)
    assert gate("scaled", "base")[0].verdict == "better"


def test_the_mean_shows_errors_that_are_too_few_for_the_percentile(gate):
    (found,) = gate("a_few_off", "more_off")
    assert any(each.startswith("long_rows: a mean of") for each in found.reasons)


def test_what_neither_side_ran_is_not_the_same(gate):
    assert [each.verdict for each in gate("crashes", "crashes")] == ["inconclusive"]
    found = gate("only_float32", "only_float32", ["float32", "float16"])
    assert {each.dtype: each.verdict for each in found} == {
        "float32": "same",
        "float16": "inconclusive",
    }
