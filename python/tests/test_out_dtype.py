"""An output in another dtype than its inputs."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import torch

import lastbit
from lastbit._names import dtype_name
from lastbit.testing import assert_accurate

X = np.random.default_rng(0).normal(size=(3, 50)).astype(np.float16)

KERNELS = """
import ml_dtypes
import numpy as np

def widens_first(x):
    return np.exp(x.astype(np.float32))

def widens_last(x):
    return np.exp(x).astype(np.float32)

def to_double(x):
    return np.exp(x.astype(np.float64))

def quantizes(x):
    return np.minimum(np.exp(x.astype(np.float32)), 448).astype(ml_dtypes.float8_e4m3fn)

def skips_one(x, out):
    np.exp(x.astype(np.float32), out=out, where=x != 3)
"""

# Apart from the others, whose snippets run without lastbit.
DECLARED = """
import numpy as np

import lastbit

@lastbit.subject(dtypes=["f16", "e4m3"], out_dtype="f32")
def declared(x):
    return np.exp(x.astype(np.float32))
"""


@pytest.fixture
def hunt(execute, tmp_path):
    """Runs a command on one of the kernels, and returns its exit status and its JSON."""
    (tmp_path / "kernels.py").write_text(KERNELS)
    (tmp_path / "declared.py").write_text(DECLARED)

    def run(command, kernel, *flags):
        file = "declared.py" if kernel == "declared" else "kernels.py"
        done = execute(command, "exp", "--subject", f"{file}:{kernel}", *flags, "--json")
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)

    return run


@pytest.mark.parametrize("copies", [1, 100])
def test_a_wider_output_is_held_to_its_own_precision(copies):
    x = torch.from_numpy(np.tile(X, (copies, 1)))
    good = assert_accurate("softmax", x.softmax(1, dtype=torch.float32), x, 1, out_dtype="fp32")
    assert (good.max_ulp < 8, good.screened > 0) == (True, copies > 1)
    late = lastbit.grade("softmax", x.softmax(1).float(), x, 1, out_dtype=torch.float32)
    assert late.verdict == "failed"
    assert 2**11 < late.max_ulp < 2**13


def test_a_narrower_output_is_measured_in_its_own_ulp():
    x = X.astype(np.float32) / 3
    y = np.exp(x.astype(np.float64))
    for dtype in (np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn):
        found = assert_accurate("exp", y.astype(dtype), x, out_dtype=dtype, contract=True)
        assert 0.45 < found.max_ulp <= 0.5
        assert assert_accurate("amax", x.max(1).astype(dtype), x, 1, out_dtype=dtype, contract=True)


def test_terms_that_cancel_beyond_a_narrow_range_do_not_fail_an_honest_sum():
    x = np.float32([[1e30, 1e6, -1e30], [1, 2, 3]])
    found = assert_accurate("sum", x.sum(1).astype(np.float16), x, 1, out_dtype="float16")
    assert found.faults == {"shared_overflow": 1}


@pytest.mark.parametrize("row", [[1e-200, 2e-200], [1, 1 + 1e-12]])
def test_a_variance_over_no_count_may_lose_a_spread_that_float32_lacks(row):
    options = {"dim": 1, "correction": 2, "out_dtype": "float16"}
    x, nan = np.array([row, [1, 2]]), np.nan
    assert lastbit.grade("var", np.float16([nan, np.inf]), x, **options).faults == {
        "shared_overflow": 1
    }
    assert lastbit.grade("var", np.float16([np.inf, nan]), x, **options).faults == {
        "wrong_class": 1
    }


def test_a_dtype_that_was_not_announced_is_a_fault():
    y = np.exp(X.astype(np.float32))
    found = lastbit.grade("exp", y, X)
    assert found.faults == {"wrong_dtype": 1}
    assert "pass out_dtype='float32'" in found.explanation
    assert lastbit.grade("exp", y, X, out_dtype="float64").faults == {"wrong_dtype": 1}
    assert lastbit.grade("exp", np.exp(X), X, out_dtype="float32").faults == {"wrong_dtype": 1}
    with pytest.raises(ValueError, match="both must be real, or both complex"):
        lastbit.grade("exp", y + 0j, X, out_dtype="complex64")


def test_a_pair_has_a_name_and_a_budget_of_its_own(tmp_path):
    assert dtype_name("half_to_e4m3") == "float16_to_float8_e4m3fn"
    assert dtype_name("fp32_to_float32") == "float32"
    file = tmp_path / "budgets.toml"
    entries = (("f16", 1), ("f16_to_f32", 1e4), ("f32", 1))
    file.write_text("".join(f'[[budget]]\ndtype = "{d}"\nulps = {u}\n' for d, u in entries))
    late = np.exp(X).astype(np.float32)
    assert assert_accurate("exp", late, X, out_dtype="float32", budget=file).max_ulp > 1000


def test_saved_arrays(execute, refusal, tmp_path):
    y = np.exp(X.astype(np.float32))
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", y)
    y.astype(ml_dtypes.float8_e4m3fn).tofile(tmp_path / "y.bin")

    def grade(output, *flags, run=execute):
        return run("grade", "exp", "--input", "x.npy", "--output", output, *flags)

    assert json.loads(grade("y.npy", "--out-dtype", "f32", "--json").stdout)["dtype"] == (
        "float16_to_float32"
    )
    assert grade("y.bin", "--out-dtype", "e4m3", "--ulps", 0.51).returncode == 0
    assert grade("y.bin", "--out-dtype", "e5m2").returncode == 1
    assert grade("y.npy", "--out-dtype", "f64").returncode == 1
    unannounced = grade("y.npy")
    assert (unannounced.returncode, "give --out-dtype float32" in unannounced.stderr) == (1, True)
    assert "or give --out-dtype" in grade("y.npy", "--dtype", "f16", run=refusal)


@pytest.mark.parametrize(
    ("kernel", "dtype", "out_dtype", "points"),
    [
        ("widens_first", "f16", "f32", 65536),
        ("widens_first", "e5m2", "f32", 256),
        ("quantizes", "bf16", "e4m3", 65536),
        pytest.param("to_double", "f16", "f64", 65536, marks=pytest.mark.slow),
    ],
)
def test_a_sweep_passes_an_honest_kernel(hunt, kernel, dtype, out_dtype, points):
    status, found = hunt("sweep", kernel, "--dtype", dtype, "--out-dtype", out_dtype)
    assert (status, found["points"]) == (0, points)
    assert 0.45 < found["results"][0]["total"]["max_ulp"] < 4


def test_a_sweep_notices_an_output_that_was_not_written(hunt):
    status, found = hunt("sweep", "skips_one", "--dtype", "f16", "--out-dtype", "f32")
    assert (status, list(found["results"][0]["total"]["faults"])) == (1, ["unwritten"])


def test_a_check_takes_the_flag_or_a_declaration(hunt):
    def verdicts(kernel, *flags):
        found = hunt("check", kernel, "--family", "within_one", *flags)[1]["results"]
        return {each["dtype"]: list(each["total"]["faults"]) for each in found}

    half, pair = ("--dtype", "f16"), "float16_to_float32"
    assert verdicts("widens_first", *half) == {"float16": ["wrong_dtype"]}
    assert verdicts("widens_first", *half, "--out-dtype", "f32") == {pair: []}
    assert verdicts("widens_last", *half, "--out-dtype", "f32") == {pair: ["over_noise"]}
    assert verdicts("declared") == {pair: [], "float8_e4m3fn_to_float32": []}
    assert verdicts("declared", *half) == {pair: []}


@pytest.mark.slow
def test_a_search_takes_the_declared_output(hunt):
    status, found = hunt("search", "declared", "--dtype", "f16", "--points", 20000)
    assert (status, found["results"][0]["dtype"]) == (0, "float16_to_float32")


def test_what_cannot_give_another_dtype_is_not_offered(execute, refusal):
    for subject, flags in (("libm", "f32_to_f16"), ("lastbit", "f16_to_f32"), ("lastbit", "e4m3")):
        done = execute("check", "expm1", "--subject", subject, "--dtype", flags)
        assert (done.returncode, "does not offer expm1" in done.stderr) == (3, True)
    assert "--out-dtype needs --dtype" in refusal("check", "expm1", "--out-dtype", "f32")
    with pytest.raises(ValueError, match="out_dtype needs dtypes="):
        lastbit.subject(out_dtype="f32")


def test_a_finding_keeps_both_dtypes(hunt, execute, run_snippet):
    status, found = hunt("sweep", "widens_last", "--dtype", "f16_to_f32")
    (finding,) = (f for f in found["results"][0]["findings"] if f["kind"] == "over_noise")
    assert (status, finding["elements"]) == (1, 1)
    assert run_snippet(finding) == float.fromhex(finding["witness"]["got"])
    case = Path(found["cases"], finding["case"])
    assert case.name.startswith("exp-float16_to_float32-over_noise")
    assert execute("replay", case, "--subject", "kernels.py:widens_last").returncode == 1
    assert execute("replay", case, "--subject", "kernels.py:widens_first").returncode == 0
    assert execute("replay", case, "--subject", "libm").returncode != 0
