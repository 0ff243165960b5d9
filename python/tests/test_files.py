"""`lastbit grade`, on arrays as other programs save them."""

import contextlib
import gzip
import importlib.metadata
import io
import pickle
import zipfile

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch

import lastbit
from lastbit._files import arrays

X = np.random.default_rng(1).normal(size=(3, 5)).astype(np.float32)
Y = lastbit.ops.softmax(X, 0)
HALVES = X.astype(ml_dtypes.bfloat16)
AS_SAVED = arrays.RawFormat()


def read(path, raw=AS_SAVED):
    return arrays.read(str(path), "input", raw)


@pytest.mark.parametrize(
    "array", [X, np.asfortranarray(X), X.astype(">f4"), HALVES, X[:0], X[0, 0], X + 1j]
)
def test_numpy_files_keep_their_values(tmp_path, array):
    np.save(tmp_path / "x.npy", array)
    np.savez_compressed(tmp_path / "x.npz", input=array, other=Y)
    for spec in ("x.npy", "x.npz", "x.npz:input"):
        found = read(tmp_path / spec)
        assert (found.dtype.name, found.shape) == (array.dtype.name, array.shape)
        assert found.tolist() == array.tolist()


@pytest.mark.parametrize("order", ["<", ">"])
def test_bfloat16_may_be_saved_as_integers(tmp_path, order):
    codes = HALVES.view(np.uint16).astype(f"{order}u2")
    np.save(tmp_path / "x.npy", codes)
    codes.tofile(tmp_path / "x.bin")
    raw = arrays.RawFormat("bfloat16", "little" if order == "<" else "big")
    assert read(tmp_path / "x.npy", raw).tolist() == HALVES.tolist()
    assert read(tmp_path / "x.bin", raw).tolist() == HALVES.ravel().tolist()


def test_the_command_gives_one_result_for_every_format(as_json, tmp_path):
    np.save(tmp_path / "my x.npy", np.asfortranarray(X))
    np.savez(tmp_path / "both.npz", input=X, output=Y.astype(">f4"))
    safetensors.numpy.save_file({"a:b": X, "y": Y}, tmp_path / "é.safetensors")
    X.T.astype(">f4").tofile(tmp_path / "x.bin")
    Y.T.astype(">f4").tofile(tmp_path / "y.bin")
    raw = ("--dtype", "fp32", "--shape", "(3, 5)", "--byte-order", "big", "--order", "F")
    expected = lastbit.grade("softmax", Y, X, 0).max_ulp
    for x, y, *more in (
        ("my x.npy", "both.npz"),
        ("é.safetensors:a:b", "é.safetensors:y"),
        ("x.bin", "y.bin", *raw),
    ):
        arguments = ("grade", "softmax", "--input", x, "--output", y, "--dim", 0, *more)
        assert as_json(0, *arguments, "--ulps", 1, cwd=tmp_path)["max_ulp"] == expected
    assert not as_json(
        1,
        "grade",
        "softmax",
        "--input",
        "both.npz",
        "--output",
        "both.npz",
        "--ulps",
        1,
        cwd=tmp_path,
    )["passed"]


def test_a_loss_saved_by_pytorch_in_bfloat16(as_json, tmp_path):
    x = torch.from_numpy(X).bfloat16()
    each, mean = (lastbit.ops.soft_margin_loss(x, x.sign(), how) for how in ("none", "mean"))
    tensors = {"input": x, "target": x.sign(), "each": each, "mean": mean}
    safetensors.torch.save_file(tensors, tmp_path / "a.safetensors")
    for name, count in (("each", 15), ("mean", 1)):
        files = (
            "--input",
            "a.safetensors",
            "--target",
            "a.safetensors",
            "--output",
            f"a.safetensors:{name}",
        )
        found = as_json(0, "grade", "soft_margin_loss", *files, "--ulps", 0.51, cwd=tmp_path)
        assert (found["dtype"], found["outputs"]) == ("bfloat16", count)


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def npy_with(descr, shape):
    """X's bytes, under any header."""
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": descr, "fortran_order": False, "shape": shape}
    )
    return file.getvalue() + X.tobytes()


@pytest.fixture(scope="module")
def bad_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    np.save(folder / "x.npy", X)
    np.save(folder / "ints.npy", np.arange(3))
    np.save(folder / "object.npy", np.array([Trap()]))
    np.savez(folder / "object.npz", np.array([Trap()]))
    np.savez(folder / "two.npz", a=X, b=X)
    X.tofile(folder / "x.bin")
    whole = (folder / "x.npy").read_bytes()
    lies = {
        "lying": npy_with("<f4", (3 * 10**12, 5)),
        "overflowing": npy_with("<f4", (2**62, 2**62)),
        "modest": npy_with("<f2", (3, 5)),
        "negative": npy_with("<f4", (-3, -5)),
        "unclosed": whole.replace(b"}", b" "),
    }
    for name, content in lies.items():
        (folder / f"{name}.npy").write_bytes(content)
        with zipfile.ZipFile(folder / f"{name}.npz", "w") as archive:
            archive.writestr("x.npy", content)
    tensors = safetensors.numpy.save({"x": X})
    contents = {
        "pickle.npy": pickle.dumps(Trap()),
        "pickle.pt": pickle.dumps(Trap()),
        "cut.npy": whole[:-4],
        "empty.npy": b"",
        "empty.bin": b"",
        "cut.npz": (folder / "two.npz").read_bytes()[:-30],
        "cut.safetensors": tensors[:-4],
        "lying.safetensors": tensors.replace(b"[3,5]", b"[9,9]"),
        "endless.safetensors": b"\xff" * 8 + tensors[8:],
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(([name], "so save it again") for name in (
            "pickle.npy", "empty.npy", "negative.npy", "negative.npz", "unclosed.npy",
            "unclosed.npz", "cut.npz", "cut.safetensors", "lying.safetensors",
            "endless.safetensors",
        )),
        *(([f"{name}.{suffix}"], message) for suffix in ("npy", "npz") for name, message in (
            ("object", "it holds pickled objects"),
            ("lying", "it holds less than its header says"),
            ("overflowing", "it holds less than its header says"),
            ("modest", "it holds more than its header says"),
        )),
        (["cut.npy"], "cannot read cut.npy: it holds less than its header says"),
        (["x.bin", "--dtype", "f32", "--shape", f"{2**64},{2**64}"], "check --shape"),
        (["empty.bin", "--dtype", "f32", "--shape", f"0,{2**64}"], "past the limits"),
        (["x.bin", "--dtype", "f32", "--shape", "1," * 64 + "15"], "past the limits of 64 dims"),
        (["x.npy", "--lengths", 2**70], "does not fit 64 bits"),
        (["pickle.pt"], "it is a pickle"),
        (["gone.npy"], "No such file"),
        (["ints.npy"], "input has dtype int64"),
        (["two.npz"], "it holds a, b; add :NAME"),
        (["two.npz:c"], "unknown array 'c'"),
        (["x.bin"], "give --dtype"),
        (["x.bin", "--dtype", "f32"], "give its --shape"),
        (["x.bin", "--dtype", "f32", "--shape", "4x4"], "15 float32 values, but shape (4, 4)"),
        (["x.bin", "--dtype", "f32", "--shape", "-1"], "--shape is '-1'"),
        (["x.npy", "--dtype", "f64"], "it holds float32, but --dtype says float64"),
        (["x.npy", "--dim", "2"], "dim 2 is out of range"),
        (["x.npy", "--keepdim"], "softmax takes no --keepdim"),
        (["x.npy", "--input", "x.npy"], "one --input for each of: input"),
    ],
)  # fmt: skip
def test_bad_files_exit_2_and_nothing_is_unpickled(refusal, bad_files, arguments, message):
    said = refusal("grade", "softmax", "--output", "x.npy", "--input", *arguments, cwd=bad_files)
    assert message in said
    assert not (bad_files / "sprung").exists()


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.safetensors"])
def test_a_file_that_is_cut_or_changed_anywhere_is_read_or_refused(tmp_path, name):
    np.save(tmp_path / "x.npy", X)
    np.savez_compressed(tmp_path / "x.npz", X)
    safetensors.numpy.save_file({"x": X}, tmp_path / "x.safetensors")
    path = tmp_path / name
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at])
        with pytest.raises(ValueError, match=f"cannot read .*{name}"):
            read(path)
        for bit in (1, 64):
            path.write_bytes(whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :])
            with contextlib.suppress(ValueError):
                assert read(path).shape == X.shape


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_arrays_that_were_appended_to_a_file_are_refused(tmp_path):
    with (
        (tmp_path / "x.npy").open("wb") as file,
        zipfile.ZipFile(tmp_path / "x.npz", "w") as zipped,
    ):
        for array in (X, Y):
            np.save(file, array)
            with zipped.open("x.npy", "w") as member:
                np.save(member, array)
    for name in ("x.npy", "x.npz"):
        with pytest.raises(ValueError, match="it holds several arrays"):
            read(tmp_path / name)


@pytest.mark.parametrize("name", ["x.bin", "x.csv", "x.npy"])
def test_two_empty_files_are_no_pass(refusal, tmp_path, name):
    np.save(tmp_path / "x.npy", X[:0])
    (tmp_path / "x.bin").touch()
    (tmp_path / "x.csv").write_text("x\n\n")
    assert "holds no " in refusal(
        "grade", "exp", "--input", name, "--output", name, "--dtype", "f32"
    )


def test_safetensors_hold_complex_numbers(tmp_path):
    # Earlier releases call such a file damaged.
    assert "safetensors>=0.7" in importlib.metadata.requires("lastbit")
    safetensors.numpy.save_file({"z": X + 1j}, tmp_path / "z.safetensors")
    assert read(tmp_path / "z.safetensors").tolist() == (X + 1j).tolist()


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


TEXT = saved(lambda file: np.savetxt(file, X, delimiter=",")).decode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(lambda file: np.save(file, X)), "name it .npy"),
        (saved(lambda file: np.savez(file, X)), "name it .npz"),
        (safetensors.numpy.save({"x": X}), "name it .safetensors"),
        (gzip.compress(TEXT.encode()), "unpack it"),
        *((TEXT.encode(name), "looks like text") for name in ("utf-8-sig", "utf-16", "utf-16-be")),
        (f"größe in µm\n{TEXT}".encode("latin-1"), "looks like text"),
        (b"0.25", "looks like text"),
        (b"nan\nnan\n", "looks like text"),
        (b"error: the kernel did not launch", "looks like text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_never_read_as_raw(tmp_path, content, message):
    (tmp_path / "x.bin").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "x.bin", arrays.RawFormat("float32"))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_raw_values_are_not_taken_for_text(tmp_path, dtype):
    random = np.random.default_rng(0)
    constants = [np.full(64, value) for value in (0, 0.225, 0.7, 0.75, 1, 2, 40)]
    close = [random.uniform(low, 1, size) for low in (0, 0.63) for size in (16, 999) * 20]
    for values in (*constants, *close):
        values.astype(dtype).tofile(tmp_path / "x.bin")
        found = read(tmp_path / "x.bin", arrays.RawFormat(dtype))
        assert found.tolist() == values.astype(dtype).tolist()


def test_mismatched_shapes_are_named(execute, refusal, tmp_path):
    np.savez(tmp_path / "a.npz", input=X, target=X.T, output=Y.T)
    arrays = ("--input", "a.npz", "--output", "a.npz")
    said = refusal("grade", "soft_margin_loss", *arrays, "--target", "a.npz")
    assert "target of shape (5, 3) does not broadcast to input of shape (3, 5)" in said
    # The output's shape is the kernel's doing, so it is a fault and not bad usage.
    done = execute("grade", "softmax", *arrays)
    assert done.returncode == 1
    assert "the output has shape (5, 3), not (3, 5)" in done.stdout


@pytest.mark.parametrize(
    ("op", "flags", "arguments"),
    [
        ("var", ["--dim", 0, "--correction", 0], {"dim": 0, "correction": 0}),
        ("sum", [], {}),
        ("softplus", ["--beta", 2.5], {"beta": 2.5}),
        ("segment_reduce", ["--reduce", "mean", "--lengths", "2,0,1", "--initial", 1],
         {"reduce": "mean", "lengths": [2, 0, 1], "initial": 1}),
        ("segment_reduce", ["--reduce", "max", "--offsets", "offsets.npy"],
         {"reduce": "max", "offsets": [0, 1, 3]}),
        ("segment_reduce", ["--reduce", "min", "--lengths", "a.safetensors"],
         {"reduce": "min", "lengths": [1, 2]}),
    ],
)  # fmt: skip
def test_flags_give_an_op_its_options(execute, tmp_path, op, flags, arguments):
    right = getattr(lastbit.ops, op)(X, **arguments)
    np.save(tmp_path / "offsets.npy", np.int32([0, 1, 3]))
    safetensors.numpy.save_file({"lengths": np.int64([1, 2])}, tmp_path / "a.safetensors")
    np.save(tmp_path / "x.npy", X)
    for status, output in enumerate([right, right * np.float32(1.001)]):
        np.save(tmp_path / "y.npy", output)
        files = ("--input", "x.npy", "--output", "y.npy")
        assert execute("grade", op, *files, *flags, "--ulps", 1).returncode == status
