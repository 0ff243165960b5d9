import json
import shutil
from dataclasses import replace

import pytest

from lastbit import _core
from lastbit._names import KERNELS, SIGNATURES, Profile, case_count, is_function
from lastbit._runs import plan, stages
from lastbit._subjects.names import own_subjects_of, untuned_subjects
from lastbit._system import workers
from lastbit_results import store

SMALL = ("--dtype", "float32", "--family", "dominant_logit")
LIBRARIES = ("torch", "numpy", "scipy", "libm", "boost")


@pytest.fixture(scope="module")
def finished_run(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("café runs") / "named run"
    named = ("soft_margin_loss", "expm1", "--dtype", "float32", "--family", "edge_cases")
    beside = [word for name in LIBRARIES for word in ("--beside", name)]
    return folder, command("run", *named, *beside, "--out", folder)


@pytest.mark.parametrize(
    "ops", [["amax", "softmax"], pytest.param(KERNELS, marks=pytest.mark.slow)]
)
def test_a_first_run_covers_every_op_and_dtype_and_no_library(execute, monkeypatch, tmp_path, ops):
    monkeypatch.setattr(plan, "_ops", lambda _: [*ops, "exp"])
    folder = tmp_path / "café runs"
    done = execute("run", "--out", folder)
    assert done.returncode == 0, done.stdout
    assert done.stdout.splitlines()[-1] == f"Report: {folder}/report/index.html"
    for text in (done.stdout, (folder / "report/index.html").read_text()):
        assert "a sample of the quick" in text

    run = store.load(folder)
    everything = {
        (op, dtype, subject)
        for op in ops
        for dtype in filter(SIGNATURES[op].accepts, _core.dtypes())
        for subject in own_subjects_of(op)
    }
    assert {(r["op"], r["dtype"], r["subject"]) for r in run.accuracy["results"]} == everything
    timed = {(t["op"], t["dtype"], t["subject"]) for t in run.timings}
    assert all(subject.startswith("lastbit:") for _, _, subject in everything - timed)
    for op, dtype, _ in everything:
        for plot in ("input", "histogram", "speed"):
            assert (folder / f"report/plots/{op}.{dtype}.{plot}.svg").exists()


@pytest.mark.parametrize(
    "named", [{"ops": ["sum"]}, {"dtypes": ["float32"]}, {"subjects": ["lastbit"]}, {"ulps": 0}]
)
def test_a_run_that_names_anything_takes_every_quick_case(named):
    bare = plan.Request(Profile.QUICK, [], [], [], [], [], None, None, 9, 9, 0)
    assert bare.is_survey
    with workers.local(1) as pool:
        made = plan.make(plan.set_up(replace(bare, **named), "commit", pool), None, "machine", None)
    sums = [each for each in stages.shards_of(made) if (each.op, each.dtype) == ("sum", "float32")]
    assert {shard.family: shard.indices for shard in sums} == {
        family.name: range(case_count("sum", family, Profile.QUICK))
        for family in _core.families("sum", "float32")
    }


def test_a_named_run_times_large_inputs_on_one_thread_and_on_all(finished_run):
    folder, done = finished_run
    assert done.returncode == 0, done.stdout
    timings = store.load(folder).timings
    large = {(t["subject"], t["threads"]) for t in timings if t["elements"] == 10**7}
    for subject in ("lastbit", "naive:log", "naive:log1p", "copy"):
        assert {(subject, 1), (subject, _core.get_num_threads())} <= large
    assert not {timing["subject"] for timing in timings} & set(untuned_subjects())


def test_libraries_beside_the_kernels_are_graded_and_timed_but_do_not_count(finished_run):
    folder, _ = finished_run
    run = store.load(folder)
    others = [result for result in run.accuracy["results"] if result["is_external"]]
    assert {r["subject"] for r in others} == set(LIBRARIES)
    assert {timing["subject"] for timing in run.timings} >= set(LIBRARIES)
    assert any(r["total"]["verdict"] == "failed" for r in others)
    assert not any(r["total"]["faults"].keys() & {"undecided", "crash", "time_out"} for r in others)
    assert 'id="side-by-side"' in (folder / "report/index.html").read_text()
    saved = {finding["case"] for result in others for finding in result["findings"]}
    assert saved == {path.name for path in (folder / "cases").iterdir()}


@pytest.mark.slow
def test_a_library_beside_a_first_run_brings_the_ops_that_have_no_kernel(as_json, tmp_path):
    as_json(0, "run", "--beside", "torch", "--beside", "libm", "--out", tmp_path / "run")
    results = store.load(tmp_path / "run").accuracy["results"]
    ops = {result["op"] for result in results if result["is_external"]}
    assert ops == {*KERNELS, *filter(is_function, SIGNATURES)}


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


@pytest.mark.slow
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
        (["bench", "amax", "--subject", "torch"], "does not time amax beside other libraries"),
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
    monkeypatch.setattr(_core, "targets", lambda: {"scalar": None, "avx512": "it is too old"})
    with pytest.raises(_core.Unavailable, match="cannot run lastbit:avx512: it is too old"):
        own_subjects_of("softmax", ["lastbit:avx512"])
