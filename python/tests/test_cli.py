import json
import shutil

import pytest

from lastbit import _core
from lastbit._names import KERNELS, SIGNATURES, is_function
from lastbit._subjects.names import own_subjects_of
from lastbit_results import store

SMALL = ("--dtype", "float32", "--family", "dominant_logit")


@pytest.fixture(scope="module", params=["narrow", pytest.param("whole", marks=pytest.mark.slow)])
def dtypes(request):
    return ["float32"] if request.param == "narrow" else _core.dtypes()


@pytest.fixture(scope="module")
def finished_run(command, tmp_path_factory, without_jax, dtypes):
    folder = tmp_path_factory.mktemp("café runs") / "first run"
    narrowing = ("--dtype", "float32", "--family", "edge_cases") if len(dtypes) == 1 else ()
    return folder, command("run", *narrowing, "--out", folder, env=without_jax)


def test_run_grades_and_times_everything_and_prints_its_report(finished_run, dtypes):
    folder, done = finished_run
    assert done.returncode == 0, done.stdout
    assert done.stdout.splitlines()[-1] == f"Report: {folder}/report/index.html"
    assert "checks passed" in (folder / "report/index.html").read_text()

    run = store.load(folder)
    everything = {
        (op.name, dtype, subject)
        for op in _core.signatures()
        for dtype in filter(op.accepts, dtypes)
        for subject in own_subjects_of(op.name)
    }
    own = [result for result in run.accuracy["results"] if not result["is_external"]]
    assert {(r["op"], r["dtype"], r["subject"]) for r in own} == everything
    timed = {(t["op"], t["dtype"], t["subject"]) for t in run.timings}
    assert {subject for _, _, subject in everything - timed} == {"lastbit:cuda-emulated"}
    large = {(t["subject"], t["threads"]) for t in run.timings if t["elements"] == 10**7}
    for subject in ("lastbit", "naive:log", "naive:log1p", "copy"):
        assert {(subject, 1), (subject, _core.get_num_threads())} <= large


def test_run_grades_the_installed_libraries_without_counting_them(finished_run):
    folder, _ = finished_run
    run = store.load(folder)
    others = [result for result in run.accuracy["results"] if result["is_external"]]
    assert {r["subject"] for r in others} == {"torch", "numpy", "scipy", "libm", "boost"}
    assert {r["op"] for r in others} == {*KERNELS, *filter(is_function, SIGNATURES)}
    assert any(r["total"]["verdict"] == "failed" for r in others)
    assert not any(r["total"]["faults"].keys() & {"undecided", "crash", "time_out"} for r in others)
    assert list(run.accuracy["unavailable"]) == ["torch:cuda", "jax"]
    assert 'id="side-by-side"' in (folder / "report/index.html").read_text()
    saved = {finding["case"] for result in others for finding in result["findings"]}
    assert saved == {path.name for path in (folder / "cases").iterdir()}


def test_run_goes_on_without_a_gpu_and_says_so(finished_run):
    folder, done = finished_run
    assert "CUDA did not run" in done.stdout
    assert "CUDA did not run" in (folder / "report/index.html").read_text()
    for kernel in store.load(folder).info["cuda"]["kernels"].values():
        assert "passed in emulation on the CPU" in kernel["evidence"]


@pytest.mark.parametrize("verb", ["check", "bench"])
def test_naming_cuda_without_a_gpu_exits_3(command, verb):
    done = command(verb, "softmax", "--subject", "lastbit:cuda")
    assert (done.returncode, done.stdout) == (3, "")
    assert f"cannot run lastbit:cuda: {_core.cuda_unavailable_reason()}" in done.stderr


def test_run_never_replaces_a_run(command, finished_run):
    folder, _ = finished_run
    before = (folder / "run.json").read_bytes()
    done = command("run", "--out", folder)
    assert done.returncode == 2
    assert "is not an empty folder" in done.stderr
    assert (folder / "run.json").read_bytes() == before


def test_report_rebuilds_the_same_pages_from_the_files_alone(command, finished_run, tmp_path):
    folder, _ = finished_run
    shutil.copytree(folder, tmp_path / folder.name, ignore=shutil.ignore_patterns("report"))
    done = command("report", folder.name, "--out", "site", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["report"] == str(tmp_path / "site/index.html")
    for page in (folder / "report").glob("*.html"):
        assert (tmp_path / "site" / page.name).read_bytes() == page.read_bytes()


def test_check_passes_the_kernel(command):
    done = command("check", "log_softmax", *SMALL, "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["passed"]) == (0, True)
    assert 0.49 < found["max_ulp"] <= 0.51


def test_check_fails_a_naive_variant_and_shows_the_input(command):
    done = command("check", "log_softmax", "--subject", "naive:shifted", *SMALL)
    assert done.returncode == 1
    assert "found in    dominant_logit" in done.stdout
    assert "exact       -2.0611536204e-09  (-0x1.1b48655a8p-29)" in done.stdout


@pytest.mark.parametrize(("ulps", "status"), [(0.25, 1), (0.6, 0)])
def test_ulps_sets_the_budget(command, ulps, status):
    assert command("check", "softmax", *SMALL, "--ulps", ulps).returncode == status


def test_findings_depend_on_the_seed_but_not_on_the_jobs(command):
    def findings(*arguments):
        families = ("--family", "rising", "--family", "masked", "--subject", "naive")
        done = command("check", "softmax", *families, "--json", *arguments)
        return json.loads(done.stdout)["results"]

    assert findings("--jobs", 1) == findings("--jobs", 3) != findings("--seed", 2**64 - 1)


def test_bench_times_what_is_named_beside_a_copy(command):
    arguments = ("bench", "softmax", "--dtype", "bf16", "--subject", "lastbit")
    timings = json.loads(command(*arguments, "--json").stdout)["timings"]
    assert {(t["op"], t["dtype"], t["subject"], t["size"]) for t in timings} == {
        ("softmax", "bfloat16", subject, size)
        for subject in ("lastbit", "copy")
        for size in ("cache", "large")
    }
    assert "rows_of_1024" in command(*arguments).stdout


def test_bench_times_other_libraries_on_the_same_calls(command):
    arguments = ("bench", "sum", "--dtype", "f32", "--subject", "lastbit", "--subject", "torch")
    timings = json.loads(command(*arguments, "--json").stdout)["timings"]
    assert [timing["subject"] for timing in timings] == ["lastbit", "torch", "copy"]
    assert {(t["elements"], len(t["samples_ns"])) for t in timings} == {(9765 * 1024, 7)}
    header, _, row, *_ = command(*arguments).stdout.strip().splitlines()
    assert header.split()[-1] == "torch"
    assert row.split()[:3] == ["sum", "rows_of_1024", "float32"]


def test_list(command):
    listed = json.loads(command("list", "--json").stdout)["ops"]
    assert listed["logsumexp"]["arguments"] == ["input", "dim", "keepdim"]
    assert "complex64" not in listed["softmax"]["dtypes"]
    text = command("list").stdout
    assert all(
        name in text
        for name in ("logcumsumexp", "naive:log1p", "cancelling_phases", "gelu_tanh", "boost")
    )
    assert _core.cuda_unavailable_reason() in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check"], "Missing argument"),
        (["check", "sofmax"], "unknown op 'sofmax'; did you mean 'softmax'?"),
        (["check", "[/bold]"], "unknown op '[/bold]'"),
        (["check", "softmax", "--dtype", "int8"], "unknown dtype 'int8'"),
        (["check", "softmax", "--dtype", "complex64"], "softmax takes no complex64"),
        (["check", "softmax", "--subject", "naive:log"], "unknown subject for softmax"),
        (["check", "softmax", "--family", "huge_phases"], "unknown family for softmax"),
        (["check", "softmax", "--ulps", "nan"], "ulps is nan"),
        (["check", "softmax", "--seed", "-1"], "--seed"),
        (["check", "exp", "--subject", "pytorch"], "did you mean 'torch'?"),
        (["check", "exp", "--subject", "gone.py:f"], "there is no file gone.py"),
        (["check", "exp", "--subject", "gone:f"], "No module named 'gone'"),
        (["check", "exp", "--subject", "math:epx"], "did you mean 'exp'?"),
        (["check", "exp", "--subject", "math:pi"], "pi is a float, not a function"),
        (["check", "softmax", "--subject", "math:exp"], "needs a function of (input, dim)"),
        (["check", "exp", "--subject", "./gone.so:f"], "gone.so: cannot open"),
        (["check", "exp", "--subject", "libm.so.6:epx"], "undefined symbol: epx"),
        (["check", "exp", "--timeout", "0"], "--timeout"),
        (["sweep", "softmax"], "softmax is not pointwise"),
        (["sweep", "exp", "--dtype", "double"], "float64 has too many values"),
        (["search", "softmax", "--seconds", "nan"], "--seconds"),
        (["search", "softmax", "--subject", "naive"], "name one"),
        (["compare", "exp", "--subject", "libm"], "two single subjects"),
        (["replay", "gone.json"], "gone.json: No such file or directory; check the path"),
        (["replay", "."], ".: Is a directory; name a file"),
        (["bench", "exp"], "unknown op 'exp'"),
        (["bench", "softmax", "--subject", "lastbit:avx"], "did you mean 'lastbit:avx2'?"),
        (["bench", "--subject", "lastbit:cuda-emulated"], "is not timed"),
        (["bench", "prod", "--subject", "torch"], "does not time prod beside other libraries"),
        (["bench", "--subject", "naive", "--subject", "torch"], "name it apart"),
        (["run", "--profile", "weekly"], "weekly"),
        (["report", "missing"], "missing is not a folder"),
        (["report", "."], "holds no complete run"),
        (["frobnicate"], "No such command"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(refusal, tmp_path, arguments, message):
    assert message in refusal(*arguments)
    assert not any(tmp_path.iterdir())


def test_a_target_that_the_processor_lacks_is_not_a_pass(monkeypatch):
    monkeypatch.setattr(_core, "targets", lambda: {"scalar": True, "avx512": False})
    with pytest.raises(_core.Unavailable, match="cannot run lastbit:avx512"):
        own_subjects_of("softmax", ["lastbit:avx512"])
