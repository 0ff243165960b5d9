"""`lastbit grade`, on tables as people and spreadsheets save them."""

import json

import ml_dtypes
import numpy as np
import pytest

import lastbit
from lastbit._files import arrays, text

TABLE = [[0.5, -2.0, 0.125], [1.0, np.inf, 3.0]]


def read(folder, content, name="x.csv", dtype="float32"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return arrays.read(str(folder / name), "input", arrays.RawFormat(dtype))


@pytest.mark.parametrize("name", ["x.csv", "x.tsv", "X.TXT"])
@pytest.mark.parametrize(
    "content",
    [
        "0.5,-2,0.125\n1,inf,3",
        "0.5;-2;0.125\r1;Inf;3\r",
        "0.5\t-2\t0.125\n1\tinf\t3\n",
        "  0.5   -2  1.25E-01 \n  1.0  inf  0x1.8p+1\n",
        '\ufeff"a","b","c"\r\n"0.5","-2","0.125"\r\n"1","inf","3"\r\n',
        "# made by a; b\n\n0.5, -2, 0.125,\n,,,\n1, inf, 3,\n\n",
        "logits of layer 1;;\n;;\nx (µm);y;z\n0.5;-2;0.125\n1;inf;3\n",
    ],
)
def test_a_table_is_read_however_it_was_saved(tmp_path, name, content):
    found = read(tmp_path, content, name)
    assert (found.dtype, found.tolist()) == (np.float32, TABLE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,5;1,5\n", "line 1 has '0,5', which is no float32 value; write a decimal point"),
        ("0,5\n-1\n1,25E-03\n", "line 1 may be two values or the one number 0,5"),
        ('"1,234.5",2.5\n', "line 1 has '1,234.5'"),
        ("0,1,2\n0.5,1.5,2.5\n", "line 1 may be values or, as pandas writes it, a header"),
        (",0,1\n0,0.5,1.5\n", "line 1 has an empty cell"),
        ("0.5\n#DIV/0!\n", "line 2 has '#DIV/0!'"),
        ("N/A\n0.5\n", "line 1 has 'N/A'"),
        ("0.5,1\n\n2.5\n", "the first row has 2 values, but line 3 has 1"),
        ("0.5\nx\n1.5\n", "line 2 has 'x'"),
        ("0.5\n1e39\n", "line 2 has 1e39, which overflows float32"),
        ('0.5,"1\n', "line 1 is not a row of a table"),
        ("0.5".encode("utf-16"), "it is not UTF-8 text"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=r"cannot read .*x\.csv") as error:
        read(tmp_path, content)
    assert message in str(error.value)


def test_text_needs_a_dtype_and_has_a_limit(tmp_path):
    with pytest.raises(ValueError, match="give --dtype"):
        read(tmp_path, "0.5", dtype=None)
    with (tmp_path / "x.csv").open("wb") as file:
        file.truncate(text.MOST_BYTES + 1)
    with pytest.raises(ValueError, match="over 64 MiB, the limit for a text file"):
        arrays.read(str(tmp_path / "x.csv"), "input", arrays.RawFormat("float32"))


@pytest.mark.parametrize(
    ("op", "dtype", "shape", "options", "flags"),
    [
        ("softmax", np.float32, (3, 5), {"dim": -1}, []),
        ("softmax", ml_dtypes.bfloat16, (5,), {"dim": -1}, []),
        ("softmax", np.float64, (2, 3, 5), {"dim": 1}, ["--dim", 1, "--shape", "2,3,5"]),
        ("logsumexp", np.complex64, (3, 5), {"dim": 1, "keepdim": True}, ["--keepdim"]),
        ("sum", np.float16, (3, 5), {}, []),
        ("segment_reduce", np.float32, (5,), {"reduce": "max", "lengths": [2, 3]},
         ["--reduce", "max", "--lengths", "lengths.csv"]),
    ],
)  # fmt: skip
def test_text_grades_as_the_arrays_do(execute, tmp_path, op, dtype, shape, options, flags):
    x = np.random.default_rng(0).normal(size=shape).astype(dtype)
    y = getattr(lastbit.ops, op)(x, **options)
    (tmp_path / "lengths.csv").write_text("2,3\n")

    def save(name, array):
        wide = array.astype(complex if array.dtype.kind == "c" else float)
        rows = wide.reshape(-1, shape[-1]) if wide.ndim > 2 else np.atleast_1d(wide)
        np.savetxt(tmp_path / name, rows, "%.17g", delimiter=",")

    save("x.csv", x)
    files = ("--input", "x.csv", "--output", "y.txt", "--dtype", x.dtype.name, "--json")
    for status, output in enumerate([y, y + y]):
        save("y.txt", output)
        done = execute("grade", op, *files, *flags)
        expected = lastbit.grade(op, output, x, **options).max_ulp
        assert (done.returncode, json.loads(done.stdout)["max_ulp"]) == (status, expected)


def test_a_table_of_the_wrong_shape_is_a_fault(execute, tmp_path):
    (tmp_path / "x.csv").write_text("0.0,0,0\n0,0,0\n")
    (tmp_path / "y.csv").write_text("1.0,1\n1,1\n1,1\n")
    done = execute("grade", "exp", "--input", "x.csv", "--output", "y.csv", "--dtype", "f32")
    assert (done.returncode, "shape (3, 2), not (2, 3)" in done.stdout) == (1, True)
