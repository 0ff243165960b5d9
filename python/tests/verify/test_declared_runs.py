"""Declared kernels in runs, histories and their site."""

import json
import shutil
from pathlib import Path

import pytest

from lastbit_results import store

KERNELS = """
import torch

import lastbit
from factors import FACTOR


@lastbit.subject(reference={reference}, inputs=(torch.randn(4, 8),), dtypes=["fp32", "bf16"])
def double(x):
    return {result}
"""
RUN = ["run", "--subject", "kernels.py"]
NIGHT = [*RUN, "--dtype", "float32", "--profile", "nightly", "--history", "nights", "--json"]


def write(result="x * FACTOR", reference="lambda x: 2 * x", factor=2):
    Path("kernels.py").write_text(KERNELS.format(result=result, reference=reference))
    Path("factors.py").write_text(f"FACTOR = {factor}")
    shutil.rmtree("__pycache__", ignore_errors=True)


def test_a_run_times_each_kernel_beside_its_reference(execute):
    write("[x.exp() for _ in range(300)] and x * FACTOR")
    done = execute(*RUN, "--out", "run")
    assert (done.returncode, done.stdout[:7]) == (0, "PASSED:")
    run = store.load(Path("run"))
    assert [(each["name"], each["dtype"]) for each in run.kernels] == [
        ("double", "float32"),
        ("double", "bfloat16"),
    ]
    subjects = ["kernels.py:double", "reference:kernels.py:double"]
    assert [each["subject"] for each in run.timings] == subjects * 2
    # An older release would read such a run as if it had no kernels.
    assert json.loads(Path("run/run.json").read_text())["version"] == 2
    assert "All 2 checks passed" in Path("run/report/index.html").read_text()


def test_a_history_fails_on_what_is_new_and_replays_it(execute):
    def night(status):
        done = execute(*NIGHT)
        assert done.returncode == status, done.stdout + done.stderr
        found = json.loads(done.stdout)
        (result,) = store.load(Path(found["run"])).kernels
        return found["new_failures"], [row["family"] for row in result["inputs"]]

    write("x.view(-1).view(4, 8) * FACTOR")
    assert night(1)[0] == [{"op": "double", "dtype": "float32", "subject": "kernels.py:double"}]
    new, families = night(0)
    assert (new, "replay" in families) == ([], True)
    write("x.view(-1).view(4, 8).clamp(max=1000) * FACTOR")
    assert night(1)[0]
    page = next(Path("nights/report").glob("kernel-*.html")).read_text()
    assert "lastbit replay cases/kernel-double-float32-" in page
    assert str(Path.cwd()) not in page
    # The saved inputs are judged by today's reference.
    write(reference="lambda x: 3 * x", factor=3)
    assert "replay" in night(0)[1]
    assert ">fixed<" in Path("nights/report/index.html").read_text()
    assert Path("nights/report/history-double.html").exists()


def test_parts_merge_unless_what_a_kernel_imports_has_changed(execute, refusal):
    write("x * FACTOR + (x.dtype == torch.bfloat16)")
    for part in (1, 2):
        assert execute(*RUN, "--shard", f"{part}/2", "--out", f"part-{part}").returncode == 0
    Path("factors.py").write_text("FACTOR = 3")
    assert "factors.py has changed" in refusal("merge", "part-1", "part-2", "--out", "run")
    Path("factors.py").write_text("FACTOR = 2")
    assert execute("merge", "part-1", "part-2", "--out", "run").returncode == 1
    passed, failed = store.load(Path("run")).kernels
    assert (passed["verdict"], failed["verdict"]) == ("passed", "failed")
    case = Path("run/cases", failed["case"])
    assert execute("replay", case, "--subject", "kernels.py:double").returncode == 1


def test_a_run_that_had_no_time_does_not_pass(execute):
    write()
    assert execute(*RUN, "--seconds", 0.001, "--out", "run").returncode == 3
    assert [each["verdict"] for each in store.load(Path("run")).kernels] == ["undecided"] * 2


def test_a_failing_kernel_fails_a_run_of_named_ops(execute):
    write(factor=2.5)
    named = ["exp", "--subject", "numpy", "--dtype", "float32", "--family", "special_values"]
    assert execute(*RUN, *named, "--out", "run").returncode == 1
    assert "1 of 2 checks failed" in Path("run/report/index.html").read_text()


@pytest.mark.parametrize("more", [["--ulps", 2], ["--beside", "torch"], ["softmax"]])
def test_options_for_named_ops_are_refused(refusal, more):
    write()
    assert "declared kernels" in refusal(*RUN, *more)
