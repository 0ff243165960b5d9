"""Grading float8. ml_dtypes is the second opinion on what its codes mean and how it rounds."""

import json
import math
from pathlib import Path

import jax
import ml_dtypes
import numpy as np
import pytest
import safetensors.torch
import torch

import lastbit
from lastbit import _core
from lastbit._files import arrays
from lastbit._names import FLOAT8_DTYPES, SIGNATURES, dtype_name, dtypes_of
from lastbit._subjects import adapter
from lastbit.testing import assert_accurate

E4M3, E5M2 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
each_format = pytest.mark.parametrize("dtype", FLOAT8_DTYPES)

KERNELS = """
import numpy as np

def exp_of_ten(x):
    return np.where(x == 1.25, 10, np.exp(x.astype(np.float32))).astype(x.dtype)

def exp_into(x, out):
    out[...] = np.exp(x.astype(np.float32))

def exp_but_for_nan(x, out):
    y = np.exp(x.astype(np.float32)).astype(x.dtype)
    np.copyto(out, y, where=~np.isnan(y))

def softmax(x, dim):
    terms = np.exp(x.astype(np.float32) - x.astype(np.float32).max(dim, keepdims=True))
    return (terms / terms.sum(dim, keepdims=True)).astype(x.dtype)
"""


@pytest.fixture
def kernels(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    return lambda name: f"{tmp_path}/kernels.py:{name}"


def every_code(dtype):
    return np.arange(256, dtype=np.uint8).view(dtype)


def graded_as(got, exact, **limits):
    """The maximum of one number is that number, so any exact result can be asked for."""
    exact = np.asarray(exact, np.float64)[..., None]
    return lastbit.grade("amax", got, exact, dim=-1, out_dtype=got.dtype, **limits)


@each_format
def test_every_code_means_what_it_does_to_ml_dtypes(dtype):
    codes = every_code(dtype)
    values = codes.astype(np.float64)
    assert graded_as(codes, values, ulps=0).passed
    assert lastbit.grade("amax", values, codes[:, None], dim=1, out_dtype=float, ulps=0).passed
    assert lastbit.ops.format_tensor(codes).split("dtype")[0].split() == (
        lastbit.ops.format_tensor(values).split("dtype")[0].split()
    )


@each_format
def test_rounds_as_ml_dtypes_does_at_and_around_every_tie(dtype):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = halves[~np.isnan(halves)]
    # A float16 has every tie, and values on both sides of each.
    exact = halves[(halves.view(np.uint16) + 1) % 64 <= 2]
    found = graded_as(exact.astype(np.float32).astype(dtype), exact, ulps=0.5)
    assert (found.verdict, found.faults, found.conventions) == ("passed", {}, {})
    assert (found.correctly_rounded, found.max_ulp) == (1, 0.5)


@each_format
def test_the_error_of_every_code_in_place_of_every_other(dtype):
    codes, about = every_code(dtype), ml_dtypes.finfo(dtype)
    finite = codes[np.isfinite(codes)]
    for exact in finite.astype(np.float64):
        spacing = 2.0 ** (math.frexp(max(abs(exact), about.tiny))[1] - 1 - about.nmant)
        # A zero for a subnormal result is counted apart.
        got = finite[finite != 0]
        errors = np.abs(got.astype(np.float64) - exact) / spacing
        found = graded_as(got, np.full(got.shape, exact), ulps=1)
        assert (found.max_ulp, found.faults["over_budget"]) == (errors.max(), sum(errors > 1))
        assert found.mean_ulp == pytest.approx(errors.mean())


@pytest.mark.parametrize(
    ("dtype", "exact", "got", "outcome"),
    [
        (E4M3, 464, 448, None),
        (E4M3, 465, math.nan, None),
        (E4M3, -math.inf, math.nan, None),
        (E4M3, math.nan, math.nan, None),
        (E4M3, 463.99, math.nan, None),
        (E4M3, 465, 448, "saturation"),
        (E4M3, -math.inf, -448, "saturation"),
        (E4M3, 448, math.nan, "wrong_class"),
        (E4M3, 1, math.nan, "wrong_class"),
        (E4M3, 1e6, -448, "wrong_class"),
        (E4M3, 1e6, 416, "wrong_class"),
        (E4M3, math.nan, 448, "wrong_class"),
        (E5M2, 61440, math.inf, None),
        (E5M2, 61440, 57344, "saturation"),
        (E5M2, 57344, math.inf, "wrong_class"),
        (E5M2, 1e6, math.nan, "wrong_class"),
    ],
)
def test_an_overflow_may_be_clamped_or_not(dtype, exact, got, outcome):
    for limits in ({}, {"ulps": 1}):
        found = graded_as(np.array([1, got], dtype), [1, exact], **limits)
        assert [*found.faults, *found.conventions] == ([outcome] if outcome else [])
        assert found.passed == (outcome != "wrong_class")


@each_format
@pytest.mark.parametrize("size", [2000, 20000])
def test_with_no_budget_a_neighbour_passes_and_one_step_more_fails(dtype, size):
    x = np.random.default_rng(0).uniform(-2, 4, size).astype(dtype)
    exact = np.exp(x.astype(np.float64))
    nearest = exact.astype(dtype)
    codes = nearest.view(np.uint8)
    truncated = codes - (nearest.astype(np.float64) > exact).astype(np.uint8)
    assert assert_accurate("exp", nearest, x).correctly_rounded == 1
    assert (lastbit.grade("exp", nearest, x).screened > 0) == (size > 8192)
    assert lastbit.grade("exp", truncated.view(dtype), x).passed
    assert list(lastbit.grade("exp", (codes + 1).view(dtype), x).faults) == ["rms_over_noise"]
    assert lastbit.grade("exp", np.zeros_like(x), x).verdict == "failed"


@pytest.mark.parametrize("size", [1000, 10000])
def test_results_that_rightly_round_to_zero_add_nothing_to_the_root_mean_square(size):
    x = np.array([1] + [-7] * size, E4M3)
    found = assert_accurate("exp", np.exp(x.astype(np.float32)).astype(E4M3), x)
    assert found.rms_over_noise == pytest.approx((2.75 - math.e) / 0.25 * 6, rel=1e-3)


@each_format
def test_the_screen_agrees_with_mpfr_on_overflows(dtype):
    x = np.linspace(5, 12, 100, dtype=np.float32)
    largest = float(ml_dtypes.finfo(dtype).max)
    for y in (np.exp(x), np.minimum(np.exp(x), largest), np.exp(x) * 1.5, np.exp(x) / 4):
        few = lastbit.grade("exp", y.astype(dtype), x, out_dtype=dtype, ulps=1)
        many = lastbit.grade(
            "exp", np.tile(y, 100).astype(dtype), np.tile(x, 100), out_dtype=dtype, ulps=1
        )
        assert many.screened > 9000
        assert many.faults == {fault: 100 * count for fault, count in few.faults.items()}
        assert many.conventions == {name: 100 * count for name, count in few.conventions.items()}


@each_format
def test_arrays_of_each_library(dtype):
    x = torch.linspace(-4, 2, 24).reshape(4, 6).to(getattr(torch, dtype)).t()
    y = x.float().softmax(1).to(x.dtype)
    plain = [each.float().numpy().astype(dtype) for each in (y, x)]
    for pair in ((y, x), plain, map(jax.numpy.asarray, plain)):
        assert assert_accurate("softmax", *pair, dim=1, ulps=0.51).measured == 24
    with pytest.raises(AssertionError, match=rf"(?s)over noise.*dtype={dtype}"):
        assert_accurate("softmax", y, x, dim=0)


@each_format
def test_a_subject_on_tensors_gets_and_returns_them_in_float8(dtype):
    class Transposing(adapter.PythonAdapter):
        refusal = recipe = None

        def bound(self, op, arrays, attributes, out):
            assert arrays["input"].dtype == getattr(torch, dtype)
            return lambda: arrays["input"][None].t()[:, 0]

    with np.errstate():
        returned = Transposing("torch").try_plain_call("exp", dtype)
    assert (returned.dtype.name, returned.tolist()) == (dtype, [0.5] * 4)


def test_lastbit_has_no_kernels_in_it_and_grades_it_only_by_name():
    with pytest.raises(TypeError, match="float8_e5m2, for which lastbit has no kernels"):
        lastbit.ops.softmax(np.ones(2, E5M2), 0)
    with pytest.raises(TypeError, match="cannot round values to float8_e4m3fn"):
        lastbit.ops.full(2, 1.0, dtype="e4m3")
    with pytest.raises(TypeError, match="float8_e4m3fnuz"):
        lastbit.grade("exp", *[np.ones(2, ml_dtypes.float8_e4m3fnuz)] * 2)
    assert dtypes_of("exp") == ["float16", "bfloat16", "float32", "float64"]
    assert dtypes_of("exp", ["E4M3", "fp8_e5m2"]) == list(FLOAT8_DTYPES)
    assert (dtype_name(torch.float8_e4m3fn), dtype_name(E5M2)) == FLOAT8_DTYPES


@each_format
def test_files_keep_every_code(tmp_path, dtype):
    codes = every_code(dtype).reshape(8, 32)
    np.save(tmp_path / "x.npy", np.asfortranarray(codes))
    np.save(tmp_path / "bytes.npy", codes.view(np.uint8))
    np.savez_compressed(tmp_path / "x.npz", other=np.ones(2), input=codes)
    tensor = torch.from_numpy(codes.view(np.uint8)).view(getattr(torch, dtype))
    safetensors.torch.save_file({"a": torch.ones(3), "input": tensor}, tmp_path / "x.safetensors")
    codes.tofile(tmp_path / "x.bin")
    np.savetxt(tmp_path / "x.txt", codes.astype(np.float64))
    for name in ("x.npy", "bytes.npy", "x.npz", "x.safetensors", "x.bin", "x.txt"):
        raw = arrays.RawFormat(None if name == "x.safetensors" else dtype, "big")
        found = arrays.read(str(tmp_path / name), "input", raw)
        assert (found.dtype.name, found.shape) == (dtype, (256,) if "bin" in name else (8, 32))
        np.testing.assert_array_equal(found.astype(float).ravel(), codes.astype(float).ravel())


def test_raw_values_that_are_printable_are_no_text(execute, tmp_path):
    x = np.linspace(0.2, 4, 200).astype(E4M3)
    x.tofile(tmp_path / "x.bin")
    np.exp(x).tofile(tmp_path / "y.bin")
    done = execute("grade", "exp", "--input", "x.bin", "--output", "y.bin", "--dtype", "e4m3")
    assert done.returncode == 0, done.stderr
    assert "float8_e4m3fn" in done.stdout


def test_files_that_cannot_be_read_as_float8(refusal, tmp_path):
    np.save(tmp_path / "e4m3.npy", np.ones(4, E4M3))
    np.save(tmp_path / "cut.npy", np.ones(4, E5M2))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:-1])
    (tmp_path / "inf.txt").write_text("1.5\ninf\n")
    (tmp_path / "text.bin").write_text("1.5 2.5\n")
    for name, flags, message in (
        ("e4m3.npy", (), "give --dtype e4m3 or e5m2"),
        ("cut.npy", (), "it is damaged"),
        ("inf.txt", ("--dtype", "e4m3"), "line 2 has inf, which overflows float8_e4m3fn"),
        ("text.bin", ("--dtype", "e4m3"), "it looks like text"),
    ):
        assert message in refusal("grade", "exp", "--input", name, "--output", name, *flags)


@pytest.mark.parametrize("dtype", ["e4m3", pytest.param("e5m2", marks=pytest.mark.slow)])
def test_a_sweep_finds_the_one_wrong_input(execute, kernels, run_snippet, dtype):
    done = execute("sweep", "exp", "--subject", kernels("exp_of_ten"), "--dtype", dtype, "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["points"], found["worst_input"]) == (1, 256, "0x1.4p+0")
    (result,) = found["results"]
    assert result["total"]["faults"] == {"over_noise": 1}
    assert run_snippet(result["findings"][0]) == 10
    case = Path(found["cases"], result["findings"][0]["case"])
    assert json.loads(case.read_text())["version"] == 4
    assert execute("replay", case, "--subject", kernels("exp_of_ten")).returncode == 1
    assert execute("replay", case, "--subject", "numpy").returncode == 0


@pytest.mark.parametrize(
    "hunt",
    [("sweep", "--dtype", "e4m3"), ("check", "--dtype", "e5m2", "--family", "edge_cases")],
)
def test_a_nan_that_was_not_written_is_told_from_one_that_was(execute, kernels, hunt):
    for kernel, faults in (("exp_into", []), ("exp_but_for_nan", ["unwritten"])):
        done = execute(*hunt, "exp", "--subject", kernels(kernel), "--json")
        assert list(json.loads(done.stdout)["results"][0]["total"]["faults"]) == faults
        assert done.returncode == len(faults)


def test_a_check_passes_an_honest_kernel_and_fails_arithmetic_in_float8(execute, kernels):
    flags = ("--dtype", "e4m3", "--family", "normal_1", "--json")
    done = execute("check", "softmax", "--subject", kernels("softmax"), *flags)
    assert done.returncode == 0, done.stdout
    assert json.loads(done.stdout)["results"][0]["total"]["max_ulp"] < 0.51
    done = execute("check", "logsumexp", "--subject", "numpy", *flags)
    assert done.returncode == 1
    assert "over_noise" in json.loads(done.stdout)["results"][0]["total"]["faults"]


@each_format
@pytest.mark.parametrize("step", [23, pytest.param(1, marks=pytest.mark.slow)])
def test_every_family_makes_values_of_the_format(dtype, step):
    """A case is validated as it is read back."""
    for op in list(SIGNATURES)[:: 1 if step == 1 else 3]:
        for family in _core.families(op, dtype):
            for index in range(
                0, 0 if family.is_costly else _core.case_count(op, family, False), step
            ):
                case = _core.make_test_case(op, dtype, family.name, 0, index)
                if step == 1 or case.placements()[0]["size"] < 2000:
                    assert _core.TestCase(case.record()).dtype == dtype
