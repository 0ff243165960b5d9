"""`lastbit gate` on declared kernels."""

import json

import pytest

from lastbit._declared.verifying import without_inputs
from lastbit._gate import declared

FILE = """
import torch
import lastbit

def declare(epsilon=1e-6, **options):
    def reference(x):
        return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + epsilon)
    return lastbit.subject(reference=reference, inputs=(torch.randn(4, 64),), **options)

def kernel(epsilon=1e-6, order=lambda x: x):
    def run(x):
        y = x.float()
        return (y / (order(y * y).mean(-1, keepdim=True) + epsilon).sqrt()).to(x.dtype)
    return run
"""
HONEST, FAULTY = "declare()(kernel())", "declare()(kernel(1e-5))"
TRITON = """
import torch
import triton
import triton.language as tl
import lastbit

@triton.jit
def _double(x, y, n):
    at = tl.arange(0, 64)
    tl.store(y + at, tl.load(x + at, at < n) * 2, at < n)

@lastbit.subject(reference=lambda x: x + x, inputs=(torch.randn(50),), layouts="contiguous")
def double(x):
    y = torch.empty_like(x)
    _double[(1,)](x, y, x.numel())
    return y
"""


@pytest.fixture
def gate(execute, new_folder):
    """Takes each kernel's definition in BASE and in HEAD."""

    def run(kernels, *options, start=FILE):
        folder = new_folder()
        for at, tag in enumerate(("base", "head")):
            lines = [f"{name} = {own[at]}" for name, own in kernels.items() if own[at]]
            folder.commit(tag, {"k.py": "\n".join([start, *lines])})
        arguments = ("base", "head", "--subject", "k.py", "--seed", 0, "--json", *options)
        done = execute("gate", *arguments, cwd=folder.path)
        assert done.stdout, done.stderr
        found = json.loads(done.stdout)
        rows = {
            each["subject"].removeprefix("k.py:"): (each["verdict"], "; ".join(each["reasons"]))
            for each in found["accuracy"]
        }
        return done.returncode, rows, found

    return run


def test_a_reference_that_changes_with_its_kernel_hides_no_fault(gate):
    kernels = {
        "reordered": (HONEST, "declare()(kernel(order=lambda x: x.flip(-1)))"),
        "matched": (HONEST, "declare(1e-5)(kernel(1e-5))"),
        "removed": (HONEST, None),
    }
    status, rows, _ = gate(kernels, "--accuracy-only")
    assert (status, rows["reordered"]) == (1, ("same", ""))
    assert rows["removed"] == ("worse", "it is no longer offered")
    verdict, reasons = rows["matched"]
    assert verdict == "worse"
    assert reasons.startswith("by BASE's declaration, it is off by")
    assert reasons.endswith("its reference has changed")


CHANGES = {
    "loosened": (HONEST, "declare(precision='bfloat16')(kernel())"),
    "forward": ("declare(backward=True)(kernel())", HONEST),
    "dtype": ("declare(dtypes=['float16', 'float32'])(kernel())", HONEST),
    "matched": (HONEST, "declare(1e-5)(kernel(1e-5))"),
}


@pytest.mark.slow
def test_each_verdict(gate):
    kernels = CHANGES | {
        "tightened": CHANGES["loosened"][::-1],
        "wrong_reference": (HONEST, "declare(1e-5)(kernel())"),
        "spoiled": (HONEST, FAULTY),
        "mended": (FAULTY, HONEST),
        "known": (FAULTY, "declare()(kernel(1e-5, lambda x: x.flip(-1)))"),
        "worsened": (FAULTY, "declare()(kernel(1e-4))"),
        "new": (None, HONEST),
        "new_and_faulty": (None, FAULTY),
    }
    status, rows, found = gate(kernels, "--accuracy-only")
    dtypes = [each["verdict"] for each in found["accuracy"] if each["subject"] == "k.py:dtype"]
    assert (status, dtypes) == (1, ["worse", "same"])
    assert {name: verdict for name, (verdict, _) in rows.items() if name != "dtype"} == {
        **dict.fromkeys(("loosened", "forward"), "narrowed"),
        **dict.fromkeys(("matched", "wrong_reference", "spoiled", "worsened"), "worse"),
        **dict.fromkeys(("tightened", "known"), "same"),
        "mended": "better",
        "new": "added",
        "new_and_faulty": "worse",
    }
    assert rows["wrong_reference"][1].startswith("by its new declaration")
    assert rows["known"][1].startswith("it fails, but no worse than in BASE")


@pytest.mark.slow
def test_changes_that_are_accepted_pass(gate):
    status, rows, _ = gate(CHANGES, "--accuracy-only", "--accept-changes")
    assert (status, rows["loosened"]) == (0, ("same", "its precision is looser"))


@pytest.mark.slow
def test_a_kernel_that_sleeps_is_slower(gate):
    sleepy = "declare()(kernel(order=lambda x: __import__('time').sleep(0.005) or x))"
    status, rows, found = gate({"f": (HONEST, sleepy)}, "--seconds", 300)
    assert (status, rows["f"][0], found["benchmarks"][0]["verdict"]) == (1, "same", "slower")


@pytest.mark.slow
def test_tritons_interpreter_is_not_timed(gate):
    status, rows, found = gate({"unused": (1, 2)}, start=TRITON)
    assert (status, rows, found["benchmarks"]) == (0, {"double": ("same", "")}, [])
    assert found["notes"] == [
        "Speed was not compared: times of Triton's interpreter say nothing of a GPU."
    ]


def result(*errors):
    """Of a verification with these errors over noise on its inputs, or faults in their place."""
    rows = []
    for at, error in enumerate(errors):
        is_number = not isinstance(error, str)
        fault, size = ("over_noise" if error > 16 else None, error) if is_number else (error, 0)
        state = "failed" if fault else "passed"
        figures = {"worst": size, "rms": size / 4, "judged": 100 * is_number}
        rows.append(
            {"words": f"input {at}", "state": state, "fault": fault, "cause": "", **figures}
        )
    fault = next((row["fault"] for row in rows if row["fault"]), None)
    empty = without_inputs("k.py:f", "f", "float32", "failed" if fault else "passed", "")
    return empty | {"inputs": rows, "fault": fault, "judged": sum(row["judged"] for row in rows)}


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        ([0.5, 0.5], [3.8, 0.5], "same"),
        ([0.5, 0.5], [9, 0.5], "worse"),
        ([15, 1], [17, 1], "worse"),
        ([20, 15], [15, 20], "same"),
        ([1e6, 1], [1e6, 20], "worse"),
        ([20, 1], [20, "exception"], "worse"),
        ([1, 20], [1, "exception"], "worse"),
        ([1, "exception"], [1, "exception"], "same"),
        ([1, "exception"], [1, 1], "better"),
        (["exception"], ["exception"], "inconclusive"),
        ([1, "crash"], [1, "crash"], "inconclusive"),
        ([20, 1, "crash"], [20, 1, "crash"], "inconclusive"),
    ],
)
def test_what_counts_as_worse(base, head, verdict):
    assert declared.judge(result(*base), result(*head))[0] == verdict
