"""sweep, search, compare and replay."""

import platform
from pathlib import Path

import numpy as np
import pytest

from lastbit import _core
from lastbit._subjects.client import host_of

# The largest errors of glibc 2.36 on x86-64 with FMA, over all of float32.
GLIBC = [
    ("exp", 0.501637, "-0x1.ce651ep-8"),
    ("log", 0.817664, "0x1.060106p+0"),
    ("log1p", 1.293279, "0x1.a827b4p-2"),
    ("expm1", 0.812797, "0x1.738e06p-2"),
]
needs_that_glibc = pytest.mark.skipif(
    (platform.libc_ver(), platform.machine()) != (("glibc", "2.36"), "x86_64"),
    reason="the figures are those of glibc 2.36 on x86-64",
)


@needs_that_glibc
@pytest.mark.parametrize(("op", "ulps", "worst"), GLIBC)
def test_the_binades_around_glibcs_worst_case_give_its_figure(op, ulps, worst):
    """ci/check-libm sweeps all the others too."""

    middle = int(np.float32(float.fromhex(worst)).view(np.uint32)) // _core.SWEEP_BLOCK
    libm = host_of("libm").under_test("libm", None, 60)
    summary = _core.sweep(op, "float32", middle - 200, middle + 200, libm).record()
    assert round(summary["max_ulp"], 6) == ulps
    assert summary["witnesses"]["worst"]["inputs"] == {"input": [worst]}
    assert 0.999 * summary["outputs"] < summary["screened"] <= 400 * _core.SWEEP_BLOCK


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_sweeping_soft_margin_loss_covers_both_targets(as_json, dtype):
    found = as_json(0, "sweep", "soft_margin_loss", "--dtype", dtype)
    assert (found["passed"], found["points"]) == (True, 2 * 2**16)
    assert 0.499 < found["max_ulp"] <= 0.51


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("op", ["log1p", "expm1", "softplus", "logsigmoid"])
def test_our_functions_of_one_number_are_right_on_every_16_bit_input(as_json, op, dtype):
    found = as_json(0, "sweep", op, "--dtype", dtype)
    assert (found["passed"], found["points"]) == (True, 2**16)
    assert 0.49 < found["max_ulp"] <= 0.51


def test_a_sweep_finds_the_one_bad_input_and_saves_it(as_json, command, tmp_path):
    (tmp_path / "kernel.py").write_text(
        "import numpy as np\n"
        "def f(x):\n"
        "    return (np.exp(x.astype('f8')) * np.where(x == 1.2421875, 1.004, 1)).astype(x.dtype)"
    )
    arguments = ("sweep", "exp", "--subject", "kernel.py:f", "--dtype", "half")
    found = as_json(1, *arguments, "--ulps", 1, cwd=tmp_path)
    assert (found["worst_input"], found["points"]) == ("0x1.3ep+0", 2**16)
    assert found["results"][0]["total"]["faults"] == {"over_budget": 1}
    (saved,) = (tmp_path / "lastbit-cases").iterdir()
    replay = ("replay", saved, "--subject", f"{tmp_path}/kernel.py:f")
    assert as_json(1, *replay)["max_ulp"] == found["max_ulp"]
    assert as_json(0, *replay, "--ulps", 10)["passed"]
    assert "ULP at 0x1.3ep+0, as graded by MPFR" in command(*arguments, cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        pytest.param("crashes", "crash", marks=pytest.mark.slow),
        ("expm1_unwritten_output", "unwritten"),
    ],
)
def test_a_sweep_reports_a_failed_call(as_json, broken, name, kind):
    found = as_json(1, "sweep", "expm1", "--subject", broken(name), "--dtype", "bf16")
    (finding,) = found["results"][0]["findings"]
    assert (finding["kind"], found["points"]) == (kind, 0)
    assert finding["witness"]["inputs"]["input"] == ["-0x1p+1" if kind == "crash" else "nan"]


@pytest.mark.slow
@needs_that_glibc
def test_a_search_nears_glibcs_known_worst_case_where_sampling_does_not(as_json):
    arguments = ("search", "log1p", "--subject", "libm", "--points", 40_000_000, "--jobs", 2)
    guided, random = as_json(0, *arguments), as_json(0, *arguments, "--random")
    assert guided["max_ulp"] > 0.95 * 0.898172 > random["max_ulp"]
    assert -0.3 < float.fromhex(guided["worst_input"]) < -0.29


@pytest.mark.slow
def test_a_search_beats_sampling_on_softmax_and_repeats(as_json):
    arguments = ("search", "softmax", "--subject", "torch", "--dtype", "f32", "--points", 10**7)
    guided = as_json(0, *arguments)
    assert guided == as_json(0, *arguments)
    assert guided["max_ulp"] > as_json(0, *arguments, "--random")["max_ulp"]


@pytest.mark.parametrize(
    ("op", "dtype", "points"),
    [
        ("soft_margin_loss", "f64", 10**6),
        pytest.param("logcumsumexp", "f32", 10**6, marks=pytest.mark.slow),
        ("logsumexp", "c64", 20_000),
        ("segment_reduce", "f32", 20_000),
        ("logsumexp_backward", "f32", 20_000),
    ],
)
def test_a_search_finds_nothing_wrong_with_our_kernels_but_fails_a_naive_one(
    as_json, op, dtype, points
):
    arguments = ("search", op, "--dtype", dtype, "--points", points)
    assert as_json(0, *arguments)["results"][0]["total"]["max_budget_share"] > 0.5
    naive = next(each.name for each in _core.subjects(op) if each.name.startswith("naive"))
    assert not as_json(1, *arguments, "--subject", naive)["passed"]


def test_compare_says_where_each_subject_is_the_farther(as_json, broken, command):
    names = ("--subject", broken("right_expm1"), "--subject", broken("expm1_few_ulp_off"))
    arguments = ("compare", "expm1", *names, "--family", "within_one")
    (found,) = as_json(0, *arguments)["comparisons"]
    total = found["total"]
    assert total["farther"][0] == 0 < total["farther"][1] == 8000 - total["level"]
    assert [start for start, each in found["by_input"] if each["farther"][1]] == [-0.25, 0.0625]
    assert found["widest"][0] is None
    assert [round(witness["ulps"]) for witness in found["widest"][1]["witnesses"]] == [0, 3]
    assert "expm1_few_ulp_off is the farther by most" in command(*arguments).stdout


def test_compare_counts_a_wrong_class_as_farthest(as_json):
    names = ("--subject", "naive:log", "--subject", "lastbit")
    arguments = ("compare", "soft_margin_loss", *names, "--dtype", "f32", "--family", "normal_100")
    (found,) = as_json(0, *arguments)["comparisons"]
    assert found["first_failure"][0]["witnesses"][0]["got"] == "inf"
    assert found["first_failure"][1] is None


VERSION_1 = Path(__file__).with_name("case-version-1.json")


def test_any_family_replays_by_name_and_a_sweep_that_cannot_be_is_refused(as_json, refusal):
    assert as_json(0, "replay", "softmax/float32/normal_0.01/0/1")["passed"]
    assert "too many values to sweep" in refusal("replay", "log1p/float64/sweep/0/0")


def test_a_case_of_version_1_replays(as_json):
    found = as_json(1, "replay", VERSION_1)
    assert found["witnesses"]["over_budget"]["exact"] == "-0x1.1b48655a8p-29"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 5', "format version 5"),
        ('"ulps": 2', '"ulps": -2', "damaged at ulps"),
        ('"0x0p+0"', '"0.1"', "'0.1' is not a value of float32"),
        ('"shape": [2]', '"shape": [3]', "has 2 values, not 3"),
        ('"shape": [2]', '"shape": [4611686018427387904, 4, 0]', "more than 2^24 elements"),
        ('"dim": [0]', '"dim": [1]', "dim 1 is out of range"),
        ('"steps": [-2]', '"steps": [0]', "nonzero step"),
        ('"order": [0]', '"order": [9]', "order is not one of its dims"),
        ("}}", "", "not valid JSON"),
        pytest.param("[-2]", "[" * 100_000, "not valid JSON", id="nested"),
    ],
)
def test_a_damaged_case_is_refused(refusal, tmp_path, old, new, message):
    assert old in VERSION_1.read_text()
    (tmp_path / "case.json").write_text(VERSION_1.read_text().replace(old, new))
    said = refusal("replay", "case.json")
    assert "case.json" in said
    assert message in said
