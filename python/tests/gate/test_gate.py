"""`lastbit gate` on real programs and repositories, whose times are given and not measured."""

import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

SOURCE = Path(__file__).with_name("scripted_benchmarks.cpp")
HOSTILE = "<img src=x> | `a` [b](c) *d* \\ (e+) &amp; é"
# The gate stops once all is clear, so this only keeps a busy machine from running out of time.
AMPLE = ("--seconds", 300)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Makes a program from each benchmark's name and time."""
    folder = tmp_path_factory.mktemp("café programs")
    subprocess.run(["c++", SOURCE, "-o", folder / "scripted", "-lbenchmark"], check=True)

    def make(**times):
        path = folder / f"program-{len(list(folder.iterdir()))}"
        words = [str(folder / "scripted"), *(f"{name}={time}" for name, time in times.items())]
        path.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        path.chmod(0o755)
        return path

    return make


def verdicts(found):
    return {each["name"].split("/")[0]: each["verdict"] for each in found["benchmarks"]}


def test_each_verdict(as_json, program):
    base = program(faster=2, same=1, slower=1, removed=1, errored=1)
    head = program(faster=1, same=1.02, slower=1.04, added=1, errored="error")
    found = as_json(1, "gate", base, head, *AMPLE)
    kinds = ("faster", "same", "slower", "added", "removed", "errored")
    assert verdicts(found) == {kind: kind for kind in kinds}
    assert found["benchmarks"][2]["series"]["ratio"] == pytest.approx(1.04)


def test_a_cost_that_is_seldom_paid_is_slower(as_json, program):
    base = program(new=1.04e-7, old="1.04e-7+0.02")
    head = program(new="1.04e-7+0.02", old="1.04e-7+0.02")
    found = as_json(1, "gate", base, head, *AMPLE)
    assert verdicts(found) == {"new": "slower", "old": "same"}
    new = found["benchmarks"][0]
    assert new["series"]["ratio"] == pytest.approx(1)
    assert new["stretches"]["ratio"] == pytest.approx(2, rel=0.2)


def test_the_threshold_and_the_filter(command, program):
    base, head = program(a=1, b=1), program(a=1.04, b=2)
    done = command("gate", base, head, "--filter", "^a", "--threshold", 5, *AMPLE)
    assert done.returncode == 0
    assert done.stdout.startswith("PASSED: nothing in HEAD is slower.\n")
    assert "+4.0%" in done.stdout
    assert "Speed: 1 same." in done.stdout


@pytest.mark.parametrize(
    ("base", "head", "status", "message"),
    [
        (1, "crash", 1, "died of signal 6"),
        (1, "hang", 1, "did not end within 2 seconds"),
        ("error", "error", 1, "in HEAD: <b>no</b>"),
        ("error", 1, 3, "in BASE: <b>no</b>"),
    ],
)
def test_an_error_is_never_a_pass(as_json, program, base, head, status, message):
    pair = program(good=1, bad=base), program(good=1, bad=head)
    found = as_json(status, "gate", *pair, "--timeout", 2, *AMPLE)
    assert verdicts(found) == {"good": "same", "bad": "errored"}
    assert message in found["benchmarks"][1]["message"]


def test_comparing_nothing_is_never_a_pass(command, program, tmp_path):
    junit = tmp_path / "gate.xml"
    assert command("gate", program(old=1), program(new=1), "--junit", junit).returncode == 3
    assert ElementTree.parse(junit).getroot().get("errors") == "1"

    done = command("gate", program(a=1), program(a=1), "--filter", "b", "--junit", junit)
    assert (done.returncode, junit.read_text()) == (2, "")
    assert "no benchmark of either side matches 'b'" in done.stderr
    assert command("gate", program(a=1), program(a=1), "--seconds", 1e-6).returncode == 3


def test_names_and_messages_stay_text(command, program, tmp_path):
    pair = program(**{HOSTILE: 1, "bad": 1}), program(**{HOSTILE: 2, "bad": "error"})
    files = ("--markdown", tmp_path / "gate.md", "--junit", tmp_path / "gate.xml")
    assert command("gate", *pair, *files, *AMPLE).returncode == 1
    name, message = f"{HOSTILE}/manual_time", "in HEAD: <b>no</b> `input` | \\x01 @you"

    html = MarkdownIt("commonmark").enable("table").render((tmp_path / "gate.md").read_text())
    page = ElementTree.fromstring(f"<body>{html}</body>")
    rows = [["".join(cell.itertext()) for cell in row] for row in page.findall(".//tbody/tr")]
    assert [(row[0], row[1], row[-1]) for row in rows] == [
        (name, "slower", ""),
        ("bad/manual_time", "errored", message),
    ]
    assert not {element.tag for element in page.iter()} & {"img", "a", "b", "em"}

    root = ElementTree.parse(tmp_path / "gate.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["2", "1", "1"]
    assert root.find(".//testcase[failure]").get("name") == name
    assert root.find(".//error").get("message") == f"errored: {message}"


def test_bad_usage(command, program, tmp_path):
    good = program(a=1)
    for arguments, message in [
        ([good], "give either BASE and HEAD, or --calibrate"),
        ([good, "gone"], "gone is no program, and no revision"),
        ([good, SOURCE], "is not executable"),
        ([good, shutil.which("true")], "is not a Google Benchmark program"),
        ([good, good, "--filter", "("], "not a POSIX extended regular expression"),
        ([good, good, "--threshold", "nan"], "--threshold"),
        ([good, good, "--build", "make"], "are for revisions"),
        ([good, good, "--accuracy-only"], "are for revisions"),
        ([good, good, "--junit", "/proc/gate.xml"], "/proc/gate.xml"),
    ]:
        done = command("gate", *arguments, cwd=tmp_path)
        assert (done.returncode, done.stdout) == (2, "")
        assert message in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--load", "--python"])
def test_calibration_runs_both_methods(as_json, option):
    found = as_json(
        0, "gate", "--calibrate", "--trials", 1, "--seconds", 0.3, "--stretch", 0.001, option
    )
    for rates in (found["gate"], found["mann_whitney"]):
        assert rates["caught"] + rates["inconclusive_planted"] + rates["missed"] == 1


@pytest.fixture(scope="module")
def repository(new_folder):
    """A stranger's project. Its tags say how each revision differs from `first`."""
    made = new_folder()
    folder = made.path
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(theirs CXX)\n"
        "add_executable(bench bench.cpp)\ntarget_link_libraries(bench benchmark)\n"
        "add_library(kernel SHARED kernel.cpp)\n"
    )
    for tag, seconds, formula in [
        ("first", 1, "expm1f(x)"),
        ("slower", 2, "expm1f(x)"),
        ("sloppy", 0.5, "fabsf(x) < 0.1f ? expm1f(x) : expf(x) - 1"),
        ("broken", 1, "nonsense"),
    ]:
        (folder / "bench.cpp").write_text(
            "#include <benchmark/benchmark.h>\nvoid work(benchmark::State& state) {\n"
            f"for (auto _ : state) state.SetIterationTime({seconds}); }}\n"
            "BENCHMARK(work)->UseManualTime();\nBENCHMARK_MAIN();\n"
        )
        (folder / "kernel.cpp").write_text(
            f'#include <math.h>\nextern "C" float f(float x) {{ return {formula}; }}\n'
        )
        made.commit(tag, {})
    (folder / "kernel.cpp").write_text("work in progress")
    return made


@pytest.fixture
def untouched(repository):
    before = repository.state()
    yield repository.path
    assert repository.state() == before


SUBJECT = ("--subject", "build/libkernel.so:f", "--op", "expm1")


def test_revisions_are_built_apart_and_their_benchmarks_found(as_json, untouched):
    found = as_json(1, "gate", "first", "slower", *SUBJECT, *AMPLE, cwd=untouched)
    assert verdicts(found) == {"work": "slower"}
    assert [each["verdict"] for each in found["accuracy"]] == ["same"]


def test_speed_that_is_bought_with_error_fails(as_json, untouched):
    found = as_json(1, "gate", "first", "sloppy", *SUBJECT, *AMPLE, cwd=untouched)
    assert verdicts(found) == {"work": "faster"}
    (accuracy,) = found["accuracy"]
    assert accuracy["verdict"] == "worse"
    assert accuracy["base_ulps"] < 1 < 4 < accuracy["head_ulps"]


def test_accuracy_alone_needs_no_benchmark(as_json, untouched):
    build = ("--build", "mkdir build && c++ -shared -fPIC kernel.cpp -o build/libkernel.so")
    found = as_json(
        0, "gate", "first", "slower", *SUBJECT, *build, "--accuracy-only", cwd=untouched
    )
    assert (found["benchmarks"], found["accuracy"][0]["verdict"]) == ([], "same")
    assert found["notes"] == ["Speed was not compared: --accuracy-only was given."]


def test_a_revision_that_does_not_build_is_undecided(command, untouched):
    done = command("gate", "first", "broken", "--build", "c++ -c kernel.cpp", cwd=untouched)
    assert done.returncode == 3
    assert "the build of broken" in done.stderr
    assert "nonsense" in done.stderr
