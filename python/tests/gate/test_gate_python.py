"""`lastbit gate` on kernels for named ops, in a repository that has only Python."""

import importlib
from contextlib import nullcontext
from functools import partial

import pytest

from lastbit._declared.finding import Terms
from lastbit._gate import calls, rounds, subjects, terms
from lastbit._subjects import limits
from lastbit._timing import forks

KERNEL = """
import time
import numpy as np
import lastbit
from helper import total

@lastbit.subject(dtypes=["float32"])
def sum(x, dim, keepdim):
    return total(np.asarray(x), dim if x.ndim else None, keepdim)
"""
TOTAL = """import numpy as np
def total(x, dim, keepdim):
    return np.asarray({}.sum(dim, keepdims=keepdim)).astype("f4")
"""
LOG1P = "\n@lastbit.subject(dtypes=['float32'])\ndef log1p(x): return np.log(1 + x)"
SUM = ("--subject", "k.py", "--op", "sum")


@pytest.fixture(scope="module")
def repository(new_folder):
    """Its tags say how each revision differs from `first`."""
    folder = new_folder()
    for tag, kernel, summed in [
        ("first", KERNEL, "x.astype('f8')"),
        ("reordered", KERNEL, "np.flip(x, dim)"),
        ("sloppy", KERNEL + LOG1P, "x.astype('f2')"),
        ("narrowed", KERNEL.replace("dtypes=", "values=(-1, 1), dtypes="), "x"),
        ("renamed", KERNEL.replace("def sum", "def add"), "x"),
        ("broken", KERNEL, "nonsense nonsense"),
        ("slower", KERNEL.replace("    return", "    time.sleep(0.005)\n    return"), "x"),
    ]:
        folder.commit(tag, {"k.py": kernel, "helper.py": TOTAL.format(summed)})
    return folder


@pytest.fixture
def gate(execute, repository):
    """Returns the exit status and the output, once it has seen that nothing is left behind."""

    def run(*arguments):
        before = repository.state()
        done = execute("gate", *arguments, "--seed", 0, cwd=repository.path)
        assert repository.state() == before
        return done.returncode, done.stdout or done.stderr

    return run


def test_another_order_of_summation_passes(gate):
    status, text = gate("first", "reordered", *SUM, "--accuracy-only")
    assert (status, text.splitlines()[0]) == (0, "PASSED: nothing in HEAD is less accurate.")
    assert "Speed was not compared: --accuracy-only was given." in text


def test_a_fault_in_a_sibling_and_a_new_kernel_that_fails_are_caught(gate):
    status, text = gate("first", "sloppy", *SUM, "--op", "log1p", "--accuracy-only")
    assert status == 1
    assert text.startswith("FAILED: k.py:sum float32 is less accurate (and 1 more).\n")
    assert "k.py:log1p float32: it is new, and fails" in text


def test_a_failure_that_base_has_too_passes_and_is_named(gate):
    status, text = gate("sloppy", "sloppy", "--subject", "k.py", "--op", "log1p", "--accuracy-only")
    assert status == 0
    assert "it fails, but no worse than in BASE" in text
    assert "BASE and HEAD have the same files." in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "head", "status", "words"),
    [
        ("first", "narrowed", 1, "it takes fewer values"),
        ("first", "renamed", 1, "k.py:sum float32: it is no longer offered"),
        ("broken", "first", 3, "BASE cannot load it: SyntaxError"),
    ],
)
def test_what_would_go_unchecked_must_be_accepted(gate, base, head, status, words):
    found, text = gate(base, head, *SUM, "--accuracy-only")
    assert (found, words in text, "give --accept-changes" in text) == (status, True, True)
    # With its only kernel gone, there is nothing left to pass.
    accepted = 3 if head == "renamed" else 0
    assert gate(base, head, *SUM, "--accuracy-only", "--accept-changes")[0] == accepted


@pytest.mark.slow
def test_a_tolerance_in_ulp_is_stricter(gate):
    assert gate("first", "reordered", *SUM, "--accuracy-only", "--ulp-tolerance", 1)[0] == 1


@pytest.mark.slow
def test_a_kernel_that_sleeps_is_slower(gate):
    status, text = gate("first", "slower", *SUM, "--seconds", 300)
    assert (status, text.splitlines()[0]) == (1, "FAILED: k.py:sum float32 is slower.")


def test_a_head_that_does_not_load_fails(gate):
    status, text = gate("first", "broken", *SUM, "--accept-changes")
    assert status == 1
    assert text.startswith("FAILED: k.py:sum: HEAD cannot load it: SyntaxError")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name Python kernels with --subject"),
        (["--subject", "gone.py", "--op", "sum"], "neither has that file"),
        (["--subject", "../k.py", "--op", "sum"], "is not in the worktree"),
        (["--subject", "torch", "--op", "sum"], "is not a file.py"),
        ([*SUM, "--filter", "sum"], "--filter is for benchmark programs"),
        (["--subject", "k.so:f"], "needs --op"),
        (["--build", "true", "--accuracy-only"], "needs a --subject"),
        ([*SUM, *SUM, "--op", "exp"], "give one --op for each --subject"),
    ],
)
def test_bad_usage(gate, arguments, message):
    status, text = gate("first", "reordered", *arguments)
    assert (status, message in text) == (2, True)


def test_subjects_pair_up_with_ops():
    def parsed(given, ops):
        return [(str(each), *each.ops) for each in subjects.parse(given, ops)]

    assert parsed(["a.py:f", "b.py"], ["exp", "log"]) == [("a.py:f", "exp"), ("b.py:log", "log")]
    assert parsed(["a.so:f"], ["exp", "log"]) == [("a.so:f", "exp", "log")]
    assert parsed(["a.py:f", "a.py", "b.py:g"], []) == [("a.py",), ("b.py:g",)]


@pytest.mark.parametrize(
    ("wide", "narrow", "what"),
    [
        ({}, {"ranks": 2}, "ranks"),
        ({"sizes": range(1, 10**9)}, {"sizes": range(1, 10**6)}, "sizes"),
        ({"multiples": {"n": 8}}, {"multiples": {"n": 16}}, "sizes"),
        ({"multiples": 8}, {"sizes": [8, 16]}, "sizes"),
        ({"layouts": ["contiguous", "strided"]}, {"layouts": "contiguous"}, "layouts"),
        ({"devices": ["cuda", "cpu"]}, {"devices": "cuda"}, "devices"),
        ({"values": (0, 2)}, {"values": {"x": (0, 1), "": (0, 2)}}, "values"),
        ({}, {"dim": -1}, "dims"),
    ],
)
def test_a_limit_may_widen_but_not_narrow(wide, narrow, what):
    before, after = (Terms(limits.parse(**each)) for each in (wide, narrow))
    assert terms.narrowings(before, after) == [f"it takes fewer {what}"]
    assert terms.narrowings(after, before) == []


SCRIPTED = """
import os, time
from lastbit._timing.forks import NotTimedError

def call(nanoseconds):
    if nanoseconds == "crash": os.abort()
    if nanoseconds == "hang": time.sleep(1000)
    if nanoseconds == "interpreted": raise NotTimedError("no GPU")
    return lambda _seconds: os.getpid() if nanoseconds == "pid" else nanoseconds
"""


def test_calls_are_compared_in_fresh_processes(tmp_path, monkeypatch):
    """Their times are given, and not measured."""
    (tmp_path / "scripted_calls.py").write_text(SCRIPTED)
    monkeypatch.syspath_prepend(tmp_path)
    scripted = importlib.import_module("scripted_calls").call
    times = {
        "same": (100, 101),
        "slower": (100, 110),
        "crashes": (100, "crash"),
        "was broken": ("crash", 100),
        "interpreted": ("interpreted", "interpreted"),
    }
    pairs = [
        calls.Pair(name, partial(scripted, base), partial(scripted, head), name == "was broken")
        for name, (base, head) in times.items()
    ]
    settings, plan = rounds.Settings(seconds=300, seed=0), forks.Plan(1, 0, False, 60, 0)
    with forks.server() as timer:
        found, not_timed = calls.compare(
            pairs, settings, 60, timer, lambda _: nullcontext(lambda *_: None)
        )
        pids = [
            each.nanoseconds[0]
            for _ in "12"
            for each in timer([partial(scripted, "pid")] * 2, plan)
        ]
        (hung,) = timer([partial(scripted, "hang")], forks.Plan(1, 0, False, 0.2, 0))
    verdicts = {each.name: each.verdict for each in found}
    assert verdicts == {"same": "same", "slower": "slower", "crashes": "errored"}
    assert "in HEAD: the process died of signal 6" in found[2].message
    assert not_timed == {"was broken": "it fails in BASE", "interpreted": "no GPU"}
    assert len(set(pids)) == 4
    assert hung.error == "it did not end within 0.2 seconds"
