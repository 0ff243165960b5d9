"""Ops, dtypes and subjects, as people spell and misspell them."""

import json

import ml_dtypes
import numpy as np
import pytest
import torch

import lastbit
import lastbit.torch
from lastbit._grading.budgets import BudgetEntry
from lastbit._names import dtype_name
from lastbit._subjects.declaration import ATTRIBUTE

SPELLINGS = {
    "float16": ["half", "FP16", "f16", "torch.half", torch.float16, np.half],
    "bfloat16": ["bf16", "BFloat16", "ml_dtypes.bfloat16", torch.bfloat16, ml_dtypes.bfloat16],
    "float32": ["fp32", "F32", "float", "Torch.Float32", "np.single", "jnp.float32"],
    "float64": ["double", "DOUBLE", "f64", float, np.dtype(">f8"), torch.double],
    "complex128": ["c128", "torch.cdouble", complex],
}


@pytest.mark.parametrize(
    ("dtype", "spelling"), [(dtype, each) for dtype, own in SPELLINGS.items() for each in own]
)
def test_python_and_budget_files_take_every_spelling(dtype, spelling):
    assert dtype_name(spelling) == dtype
    assert lastbit.ops.zeros(1, dtype=spelling).dtype.name == dtype
    declared = ("float32" if spelling is float else dtype,)
    for dtypes in (spelling, [spelling]):
        assert getattr(lastbit.subject(dtypes=dtypes)(lambda x: x), ATTRIBUTE).dtypes == declared
    if isinstance(spelling, str):
        assert BudgetEntry(dtype=spelling, ulps=1).dtype == dtype
    if isinstance(spelling, str) and dtype != "complex128":
        assert lastbit.torch.softmax(torch.ones(2), 0, spelling).dtype == getattr(torch, dtype)


@pytest.mark.parametrize(
    "line",
    [
        "check softmax --family edge_cases --dtype {}",
        "compare log1p --subject lastbit --subject lastbit:scalar --family edge_cases --dtype {}",
        "sweep log1p --dtype {}",
        "search log1p --points 100 --dtype {}",
        "replay softmax/{}/edge_cases/0/0",
        "grade log1p --input zeros.bin --output zeros.bin --dtype {}",
    ],
)
def test_commands_take_another_spelling(execute, tmp_path, line):
    (tmp_path / "zeros.bin").write_bytes(bytes(8))
    done = execute(*line.format("Torch.HALF").split(), "--json")
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert (found.get("results") or found.get("comparisons") or [found])[0]["dtype"] == "float16"


COMMANDS = [
    "run {op} --dtype {dtype} --subject {subject}",
    "check {op} --dtype {dtype} --subject {subject}",
    "sweep {op} --dtype {dtype} --subject {subject}",
    "search {op} --dtype {dtype} --subject {subject}",
    "compare {op} --dtype {dtype} --subject {subject} --subject libm",
    "bench {op} --dtype {dtype} --subject {subject}",
    "replay {op}/{dtype}/edge_cases/0/0 --subject {subject}",
    "grade {op} --dtype {dtype} --input x.bin --output y.bin",
]
RIGHT = {"op": "soft_margin_loss", "dtype": "float32", "subject": "lastbit"}
WRONG = {"op": "softmarginloss", "dtype": "flaot32", "subject": "lastbt"}


@pytest.mark.parametrize(
    ("line", "what"), [(line, what) for line in COMMANDS for what in WRONG if f"{{{what}}}" in line]
)
def test_every_command_suggests_the_nearest_name(refusal, tmp_path, line, what):
    said = refusal(*line.format(**RIGHT | {what: WRONG[what]}).split())
    assert f"unknown {what} {WRONG[what]!r}; did you mean {RIGHT[what]!r}?" in said
    assert not any(tmp_path.iterdir())
