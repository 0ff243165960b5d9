"""What lies past the limits of docs/limits.md is refused before it takes time or memory."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import lastbit
from lastbit import _core, ops
from lastbit._checks import cases

HEADROOM = 200 << 20
HUGE = 1 << 32
# The cap is on what is added to the loaded program, whose own size depends on the machine.
CAPPED = f"""
import resource, sys
import numpy as np
import safetensors
import lastbit.cli

lastbit.set_num_threads(1)
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + {HEADROOM},) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
"""


def capped(code, *arguments, cwd=None):
    line = [sys.executable, "-c", CAPPED + code, *arguments]
    done = subprocess.run(line, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done


def write_sparse(path, header, size):
    with path.open("wb") as file:
        file.write(header)
        file.truncate(len(header) + size)


def write_safetensors(path, size):
    entry = {"dtype": "F32", "shape": [size // 4], "data_offsets": [0, size]}
    header = json.dumps({"x": entry}).encode()
    write_sparse(path, len(header).to_bytes(8, "little") + header, size)


def test_files_that_are_too_large_exit_2(tmp_path):
    np.lib.format.open_memmap(tmp_path / "huge.npy", "w+", "f8", (HUGE // 8,))
    np.lib.format.open_memmap(tmp_path / "long.npy", "w+", "f8", (HEADROOM // 32,))
    write_sparse(tmp_path / "huge.bin", b"", HUGE)
    write_safetensors(tmp_path / "huge.safetensors", HUGE)
    write_safetensors(tmp_path / "large.safetensors", HEADROOM * 3 // 5)
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w") as archive:
        archive.writestr("x.npy", b"")
        archive.getinfo("x.npy").file_size = HUGE
    grade = "grade softmax --input {0} --output {0}".format
    expected = {
        grade("huge.npy"): "mapping huge.npy takes at least 4,096 MiB",
        grade("huge.bin --dtype f32"): "mapping huge.bin takes at least 4,096 MiB",
        grade("huge.safetensors"): "mapping huge.safetensors takes at least 4,096 MiB",
        grade("large.safetensors"): "reading x of large.safetensors takes at least 120 MiB",
        grade("bomb.npz"): "unpacking x.npy of bomb.npz takes at least 4,096 MiB",
        grade("long.npy"): "grading softmax of float64 in shape (6553600,) takes at least",
        grade("/dev/zero --dtype f32"): "there is not enough memory",
        "check softmax --budget huge.bin": "huge.bin is over 16 MiB, the limit for a budget file",
        "check softmax --budget /dev/zero": "/dev/zero is over 16 MiB",
        "replay huge.bin": "huge.bin is over 1,024 MiB, the limit for a result or a case",
    }
    code = """
for line in sys.argv[1:]:
    try:
        lastbit.cli.execute(line.split())
    except SystemExit as end:
        print(end.code)
"""
    done = capped(code, *expected, cwd=tmp_path)
    assert done.stdout.split() == ["2"] * len(expected)
    for said, message in zip(done.stderr.splitlines(), expected.values(), strict=True):
        assert message in said


def test_grading_that_cannot_fit_raises_memory_error():
    code = """
for op, dtype, shape in [
    ("softmax", "f4", (2**30,)),
    ("softmax", "f8", (2**20, 2**10)),
    ("cumsum", "f2", (2**20, 2**10)),
    ("logcumsumexp", "c8", (2**20, 2**10)),
    ("softmax", "f4", (2_500_000,)),
]:
    x = np.broadcast_to(np.zeros((), dtype), shape)
    try:
        lastbit.grade(op, x, x, dim=-1)
    except MemoryError as error:
        print(error)
"""
    said = capped(code).stdout.splitlines()
    # The last passes the estimate, and runs out on the way.
    assert ["at least" in line for line in said] == [True, True, True, True, False]
    assert all(line.endswith("grade fewer or shorter rows at a time") for line in said)


def test_screened_grading_needs_no_memory_for_more_rows():
    code = """
x = np.broadcast_to(np.linspace(-3, 3, 1024, dtype="f4"), (2**13, 1024))
y = np.broadcast_to(lastbit.ops.softmax(x[0], 0), x.shape)
print(lastbit.grade("softmax", y, x, dim=1, contract=True).passed)
"""
    assert capped(code).stdout == "True\n"


def test_64_dims_are_the_most_in_numpy():
    x = ops.zeros([1] * 63 + [2])
    assert lastbit.grade("softmax", ops.softmax(x, 63), x, 63, contract=True).passed
    with pytest.raises(ValueError, match="has 65 dims, but NumPy allows 64; merge"):
        ops.zeros([1] * 65)


def test_a_case_may_have_no_more_dims_than_that(refusal, tmp_path):
    call = _core.make_test_case("log1p", "float32", "edge_cases", 0, 0)
    case = cases.SavedCase("lastbit", None, "worst", call).content
    case["call"]["inputs"][0]["shape"] += [1] * 64
    (tmp_path / "case.json").write_text(json.dumps({"version": 1, **case}))
    assert "more than 64 dims" in refusal("replay", "case.json")


@pytest.mark.parametrize(
    "call",
    [
        lambda: ops.zeros([2**40, 2**40]),
        lambda: ops.full([0, 2**40, 2**40], 1.0),
        lambda: ops.logaddexp(*(np.broadcast_to(1.0, s) for s in ((2**40, 1), (2**40,)))),
    ],
)
def test_a_shape_whose_size_overflows(call):
    with pytest.raises(ValueError, match=r"needs 2\^63 bytes or more|array is too big"):
        call()


def test_a_wider_format_is_refused_with_the_choices():
    with pytest.raises(TypeError, match=r"must be a dense array of float16, .* or complex128"):
        lastbit.grade("log1p", np.longdouble([1]), np.longdouble([1]))
    with pytest.raises(ValueError, match=", ".join(_core.dtypes())):
        ops.zeros(1, dtype="float128")
