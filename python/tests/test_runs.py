"""Nightly runs that are killed, run out of room or time, share a history, or are split up."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from lastbit._checks import scheduler
from lastbit._names import Profile
from lastbit._runs import cluster as dask_cluster
from lastbit._runs import plan, stages
from lastbit._system import workers
from lastbit_results import figures, history, store

LASTBIT = str(Path(sys.executable).with_name("lastbit"))
FRESH = ("run", "expm1", "--subject", "kernel.py:f", "--dtype", "float16", "--dtype", "float64")
FRESH += ("--profile", "nightly", "--points", "4000", "--ulps", "2")
FRESH += ("--family", "any_binade", "--family", "special_values")
NIGHTLY = (*FRESH, "--seed", "7")

KERNEL = """
import os, pathlib, time
import numpy as np

def f(x):
    if marker := os.environ.get("STALL"):
        pathlib.Path(marker).touch()
        time.sleep(600)
    y = np.expm1(x.astype(np.float64)).astype(x.dtype)
    return np.where(x == WRONG_AT, -y, y)

WRONG_AT = np.float64("nan")
"""
KILLER = """
import os, re, signal, sys

def kill_before_the_file_appears(event, arguments):
    if event == "os.rename" and re.search(os.environ["KILL_AT"], str(arguments[1])):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill_before_the_file_appears)
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    return tmp_path


def findings(folder):
    """All but the files of the cases, whose names depend on where the subject is."""
    results = store.load(Path(folder)).accuracy["results"]
    for result in results:
        for witness in result["total"]["witnesses"].values():
            witness.pop("case", None)
        result["findings"] = [finding["witness"] for finding in result["findings"]]
    return results


@pytest.fixture(scope="module")
def undisturbed(as_json, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "kernel.py").write_text(KERNEL)
    return Path(as_json(0, *NIGHTLY, "--out", "run", cwd=folder)["run"])


def test_a_nightly_run_checks_sweeps_searches_and_times(undisturbed):
    run = store.load(undisturbed)
    half, double = run.accuracy["results"]
    assert half["families"]["sweep"]["outputs"] == 2**16
    assert double["families"]["search"]["outputs"] > 1000
    assert all(done == planned > 0 for done, planned in run.info["work"].values())
    assert {timing["subject"] for timing in run.timings} == {
        "kernel.py:f",
        "naive:textbook",
        "copy",
    }
    assert not (undisturbed / store.JOURNAL).exists()


def test_killed_at_each_stage_it_resumes_to_the_same_results(command, project, undisturbed):
    (project / "sitecustomize.py").write_text(KILLER)
    arguments = (*NIGHTLY, "--jobs", 2, "--history", "history")
    kept = {}
    for stage in ("plan", "shard-5", "timing-1", "cases/.*", "/run", "index.html"):
        killing = {**os.environ, "PYTHONPATH": str(project), "KILL_AT": rf"{stage}(\.json)?$"}
        assert command(*arguments, cwd=project, env=killing).returncode == -signal.SIGKILL
        pieces = {p: p.stat().st_mtime_ns for p in project.glob("history/*/journal/*-*.json")}
        assert kept.items() <= pieces.items()
        kept = pieces
        if stage == "/run":
            refused = command("report", "history", cwd=project)
            assert (refused.returncode, "unfinished" in refused.stderr) == (2, True)

    done = command(*arguments, cwd=project)
    assert (done.returncode, "Resuming" in done.stderr) == (0, True)
    past = history.load(project / "history")
    assert (len(past.nights), past.left_out) == (1, {})
    assert findings(past.latest_folder) == findings(undisturbed)
    assert not list(project.rglob("*.partial"))


def test_on_a_full_disk_it_is_undecided_and_then_resumes(project, undisturbed):
    nightly = shlex.join([LASTBIT, *NIGHTLY, "--history", "disk"])
    script = f"""mkdir disk && mount -t tmpfs -o size=64k none disk || exit
        {nightly}; echo "full $?"
        mount --options-mode ignore -o remount,size=64m disk
        {nightly} >/dev/null; echo "roomy $?"
        cp -r disk copy"""
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
    if not done.stdout:
        pytest.skip(f"a small disk needs user namespaces: {done.stderr}")
    assert done.stdout.splitlines() == ["full 3", "roomy 0"]
    assert "unfinished: No space left on device" in done.stderr
    assert "Resuming" in done.stderr
    assert findings(history.load(project / "copy").latest_folder) == findings(undisturbed)


def test_another_run_cannot_resume_an_unfinished_one(command, project):
    assert command(*NIGHTLY, "--shard", "2/9", "--out", "run", cwd=project).returncode == 0
    (project / "kernel.py").write_text(KERNEL + "# changed")
    done = command(*NIGHTLY, "--shard", "2/9", "--out", "run", cwd=project)
    assert done.returncode == 2
    assert "cannot resume: subject kernel.py:f" in done.stderr


def test_out_of_time_is_no_pass(as_json, project):
    found = as_json(3, *NIGHTLY, "--seconds", 0.01, "--history", "history", cwd=project)
    assert found["work"]["timings"][0] == 0
    assert "The run is incomplete" in Path(found["report"]).read_text()


@pytest.mark.parametrize("dtype", ["e4m3", "f16_to_f32"])
def test_dtypes_that_our_kernels_lack_are_graded_and_not_timed(as_json, tmp_path, dtype):
    (tmp_path / "kernel.py").write_text(
        "import numpy as np\ndef f(x, out):\n    out[...] = np.expm1(x.astype(np.float32))"
    )
    flags = ("--subject", "kernel.py:f", "--dtype", dtype, "--family", "moderate", "--out", "run")
    run = store.load(Path(as_json(0, "run", "expm1", *flags, cwd=tmp_path)["run"]))
    assert [result["total"]["verdict"] for result in run.accuracy["results"]] == ["passed"]
    assert not run.timings


def test_a_run_that_is_cut_short_has_begun_every_op_and_dtype():
    request = plan.Request(Profile.NIGHTLY, [], [], [], ["lastbit"], ["libm"], None, None, 9, 9, 7)
    with workers.local(1) as pool:
        planned = plan.make(plan.set_up(request, "commit", pool), None, "machine", None)
    every = dict(enumerate(stages.shards_of(planned)))
    order = [every[index] for index in scheduler.by_urgency(every, planned.policy)]
    held = {(entry.op, entry.dtype) for entry in planned.setup.entries if entry.held}
    assert {(shard.op, shard.dtype) for shard in order[: len(held)]} == held
    counts = ["lastbit" in shard.allowances for shard in order]
    assert counts == sorted(counts, reverse=True)
    assert not counts[-1]


def test_two_runs_share_a_history_and_each_has_a_fresh_seed(project):
    command = [LASTBIT, *FRESH, "--history", "history"]
    both = [subprocess.Popen(command, cwd=project, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    nights = history.load(project / "history").nights
    assert len({night.info["seed"] for night in nights}) == 2
    assert "2 complete runs" in (project / "history/report/runs.html").read_text()


def test_only_a_new_failure_fails_and_earlier_cases_are_replayed(as_json, command, project):
    arguments = (*FRESH, "--history", "history")
    first = Path(as_json(0, *arguments, cwd=project)["run"])
    saved = max(first.glob("cases/expm1-float64-*"))
    (worst,) = json.loads(saved.read_text())["call"]["inputs"]

    # No seed will meet this one float64 input again.
    (project / "kernel.py").write_text(
        f"{KERNEL}WRONG_AT = np.float64.fromhex({worst['real'][0]!r})"
    )
    second = as_json(1, *arguments, cwd=project)
    assert {"op": "expm1", "dtype": "float64", "subject": "kernel.py:f"} in second["new_failures"]
    double = store.load(Path(second["run"])).accuracy["results"][1]
    assert double["families"]["replay"]["verdict"] == "failed"
    case = Path(second["run"], "cases", double["total"]["witnesses"]["worst"]["case"])
    assert command("replay", case, "--subject", "kernel.py:f", cwd=project).returncode == 1

    third = as_json(0, *arguments, cwd=project)
    assert (third["verdict"], third["new_failures"]) == ("failed", [])


def test_parts_merge_to_the_same_results(as_json, command, project, undisturbed):
    for part in (1, 2, 3):
        found = as_json(0, *NIGHTLY, "--shard", f"{part}/3", "--out", part, cwd=project)
        assert found["passed"] is False
    as_json(0, *FRESH, "--seed", 8, "--shard", "3/3", "--out", "other", cwd=project)
    for parts, status, message in [
        ((1, 3), 3, "part 2/3 is missing"),
        ((1, 2, 2, 3), 2, "part 2/3 is given twice"),
        ((1, 2, "other"), 2, "other is no part of the same run"),
    ]:
        done = command("merge", *parts, cwd=project)
        assert (done.returncode, message in done.stderr) == (status, True)

    merged = as_json(0, "merge", 3, 1, 2, "--history", "history", cwd=project)
    assert findings(merged["run"]) == findings(undisturbed)
    again = command("merge", 1, 2, 3, "--history", "history", cwd=project)
    assert (again.returncode, "already merged" in again.stderr) == (2, True)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def started(command, folder, **environment):
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | environment, process_group=0
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


class Cluster:
    def __init__(self, stack, folder):
        self._stack, file = stack, folder / "scheduler.json"
        self._start("scheduler", folder, "--port", "0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def _start(self, role, folder, *arguments, **environment):
        loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        command = [Path(LASTBIT).with_name("dask"), role, *loopback, *arguments]
        return self._stack.enter_context(started(command, folder, **environment))

    def add_worker(self, folder, *arguments, **environment):
        alone = ("--nthreads", "1", "--no-nanny", *arguments)
        return self._start("worker", folder, self.address, *alone, **environment)


@pytest.fixture
def cluster(project):
    with ExitStack() as stack:
        yield Cluster(stack, project)


def test_a_cluster_that_loses_a_worker_gives_the_same_results(cluster, project, undisturbed):
    doomed = cluster.add_worker(project, STALL=str(project / "stalled"))
    command = [LASTBIT, *NIGHTLY, "--scheduler", cluster.address, "--out", "run"]
    with started(command, project) as run:
        wait_for((project / "stalled").exists)
        cluster.add_worker(project)
        wait_for(lambda: any(project.glob("run/journal/shard-*.json")))
        os.killpg(doomed.pid, signal.SIGKILL)
        assert run.wait() == 0
    assert findings(project / "run") == findings(undisturbed)


@pytest.mark.slow
def test_a_cluster_verifies_declared_kernels(cluster, command, project):
    (project / "declared.py").write_text(
        "import lastbit, torch\n"
        "declare = lastbit.subject(reference=torch.expm1, inputs=(torch.randn(64),))\n"
        "f = declare(lambda x: x.exp() - 1)"
    )
    cluster.add_worker(project)
    arguments = ("--subject", "declared.py", "--scheduler", cluster.address, "--out", "run")
    assert command("run", *arguments, cwd=project).returncode == 1
    (result,) = store.load(project / "run").kernels
    assert (project / "run/cases" / result["case"]).exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("open('kernel.py', 'a').write('# older')", "subject kernel.py:f"),
        ("import lastbit; lastbit._core.build_info = lambda: {'compiler': 'old'}", "compiler: old"),
    ],
)
def test_a_worker_with_a_different_build_is_refused(cluster, command, project, change, message):
    (elsewhere := project / "elsewhere").mkdir()
    (elsewhere / "kernel.py").write_text(KERNEL)
    (elsewhere / "change.py").write_text(change)
    cluster.add_worker(elsewhere, "--preload", "change.py")
    done = command(*NIGHTLY, "--scheduler", cluster.address, "--out", "run", cwd=project)
    assert done.returncode == 3
    assert "has a different build" in done.stderr
    assert message in done.stderr
    assert not list(project.glob("run/journal/shard-*"))


def test_a_worker_whose_subject_imports_other_code_is_refused(cluster, command, project):
    (elsewhere := project / "elsewhere").mkdir()
    for folder in (project, elsewhere):
        (folder / "kernel.py").write_text("from helper import f")
        (folder / "helper.py").write_text(f"{KERNEL}# in {folder.name}")
    cluster.add_worker(elsewhere)
    done = command(*NIGHTLY, "--scheduler", cluster.address, "--out", "run", cwd=project)
    assert (done.returncode, "its helper.py is not the one here" in done.stderr) == (3, True)
    assert not list(project.glob("run/journal/shard-*"))


@pytest.mark.slow
def test_at_the_deadline_a_cluster_ends_what_is_under_way_and_begins_no_more(cluster, project):
    def outlast(deadline):
        time.sleep(max(deadline - time.time(), 0) + 0.2)
        return "done"

    cluster.add_worker(project)
    with dask_cluster.connect(cluster.address, None) as pool:
        # The worker has then loaded all that a task needs.
        assert pool.map(outlast, [0]) == ["done"]
        tasks, deadline = [time.time() + 5] * 3, time.monotonic() + 5
        assert [result for _, result in pool.each(outlast, tasks, deadline=deadline)] == ["done"]


def test_past_the_deadline_a_cluster_with_no_worker_is_not_waited_for():
    class Deserted(Executor):
        def submit(self, *arguments):
            return Future()

    pool = workers.Workers(Deserted(), 1, None, has_any=lambda: False)
    assert list(pool.each(abs, [1], deadline=time.monotonic())) == []


def test_a_loss_of_accuracy_within_the_budget_fails_a_run_once(execute, project):
    arguments = (*FRESH[:4], "--dtype", "f32", "--family", "within_one", "--ulps", 1e6)
    for error, status in ((4e-6, 0), (5e-6, 0), (1e-2, 1), (1e-2, 0)):
        (project / "kernel.py").write_text(
            KERNEL.replace(".astype(x.dtype)", f".astype(x.dtype) * {1 + error}")
        )
        done = execute(*arguments, "--history", "history", "--json")
        found = json.loads(done.stdout)
        assert (done.returncode, found["passed"]) == (status, not status)
        assert ("Accuracy has fallen" in Path(found["report"]).read_text()) == bool(status)


@pytest.mark.parametrize("more", [(), ("--profile", "nightly", "--points", 1000)])
def test_subjects_are_compared_on_equal_inputs(as_json, project, more):
    (project / "twin.py").write_text(KERNEL)
    pair = ("--subject", "kernel.py:f", "--beside", "twin.py:f", "--dtype", "f64")
    families = ("--family", "within_one", "--family", "tall_and_wide")
    run = store.load(Path(as_json(0, "run", "expm1", *pair, *families, *more, cwd=project)["run"]))
    ours, theirs = (
        each["total"] for each in figures.side_by_side(run).rows["expm1", "float64"].values()
    )
    for figure in ("outputs", "correctly_rounded", "max_ulp", "histogram"):
        assert ours[figure] == theirs[figure]
    assert (run.held[0]["total"]["outputs"] > ours["outputs"]) == bool(more)
