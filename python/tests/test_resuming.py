"""A run resumes only what is whole and still true, and leaves no process behind."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

RUN = ("run", "expm1", "--subject", "kernel.py:f", "--dtype", "f32", "--family", "moderate")
HELPER = "import numpy as np\ndef g(x): return (np.expm1(x.astype('f8')) * {}).astype(x.dtype)\n"
KILLER = """
import os, signal, sys
def kill(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("accuracy.json"):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill)
"""
KERNELS = {
    "imported": "from helper import g as f",
    "imported by a call": (
        "import lastbit\n@lastbit.subject(dtypes=['f32'])\n"
        "def f(x):\n    import helper\n    return helper.g(x)"
    ),
    "read and run": "exec(open('helper.py').read())\nf = g",
}


@pytest.fixture
def killed(command, tmp_path):
    """Runs a command until all its shards are in the journal."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(KILLER)
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    (tmp_path / "kernel.py").write_text(KERNELS["imported"])

    def run(*arguments):
        killing = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        assert command(*arguments, cwd=tmp_path, env=killing).returncode == -signal.SIGKILL

    return run


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_a_module_that_changed_ends_the_resuming(killed, execute, tmp_path, kernel):
    (tmp_path / "kernel.py").write_text(kernel)
    killed(*RUN)
    (tmp_path / "helper.py").write_text(HELPER.format(1.5))
    done = execute(*RUN)
    assert (done.returncode, "Resuming" in done.stderr) == (1, False)


def test_so_does_a_library_that_the_subject_links(killed, refusal, tmp_path):
    def build(name, code, *flags):
        command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", name, *flags]
        subprocess.run(command, input=code, text=True, cwd=tmp_path, check=True)

    inner = "#include <math.h>\nfloat g(float x) {{ return {} * expm1f(x); }}"
    build("libinner.so", inner.format(1), "-lm")
    outer = "float g(float); float f(float x) { return g(x); }"
    build("outer.so", outer, "-L.", "-linner", "-Wl,-rpath,$ORIGIN")
    arguments = (*RUN[:3], "outer.so:f", *RUN[4:], "--out", "run")
    killed(*arguments)
    build("libinner.so", inner.format(2), "-lm")
    assert "libinner.so, which a subject loaded, has changed" in refusal(*arguments)


@pytest.mark.parametrize("name", ["shard-0", "timing-0", "code"])
def test_a_damaged_piece_is_done_again(killed, execute, tmp_path, name):
    killed(*RUN, "--out", "run")
    (tmp_path / f"run/journal/{name}.json").write_bytes(b"")
    # The same contents, saved again, are no change.
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    done = execute(*RUN, "--out", "run", "--json")
    assert (done.returncode, "Resuming" in done.stderr) == (0, True)
    assert all(did == planned for did, planned in json.loads(done.stdout)["work"].values())


def test_a_part_must_be_whole_and_of_the_same_code(killed, execute, refusal, tmp_path):
    part = (*RUN, "--shard", "1/1", "--out", "part")
    assert execute(*part).returncode == 0
    (tmp_path / "part/journal/shard-0.json").write_bytes(b"")
    done = execute("merge", "part")
    assert (done.returncode, "run it again" in done.stderr) == (3, True)
    assert execute(*part).returncode == 0

    (tmp_path / "helper.py").write_text(HELPER.format(1.5))
    assert "helper.py has changed" in refusal("merge", "part")
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    assert execute("merge", "part").returncode == 0


FORKS = """
import os, time
import numpy as np

def f(x):
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            open(f"child-{os.getpid()}", "w").close()
        time.sleep(600)
    while not any(name.startswith("child-") for name in os.listdir()):
        time.sleep(0.01)
    return THEN
"""
FORKING = ("replay", "expm1/float32/moderate/0/0", "--subject", "kernel.py:f", "--timeout", "100")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def children_have_ended(folder):
    children = [path.name.removeprefix("child-") for path in folder.glob("child-*")]
    return children and not any(Path("/proc", pid).exists() for pid in children)


@pytest.mark.parametrize(("then", "faults"), [("os.abort()", {"crash": 1}), ("np.expm1(x)", {})])
def test_a_subjects_children_end_with_it_and_hide_no_crash(execute, tmp_path, then, faults):
    (tmp_path / "kernel.py").write_text(FORKS.replace("THEN", then))
    assert json.loads(execute(*FORKING, "--json").stdout)["faults"] == faults
    assert children_have_ended(tmp_path)


def test_they_end_too_if_the_command_is_killed(tmp_path):
    (tmp_path / "kernel.py").write_text(FORKS.replace("THEN", "time.sleep(600)"))
    with subprocess.Popen([sys.executable, "-m", "lastbit", *FORKING], cwd=tmp_path) as process:
        wait_for(lambda: any(tmp_path.glob("child-*")))
        process.kill()
    wait_for(lambda: children_have_ended(tmp_path))
