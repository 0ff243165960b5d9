"""`lastbit grade`, on arrays as other programs save them."""

import pickle

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch

import lastbit
from lastbit import _files

X = np.random.default_rng(1).normal(size=(3, 5)).astype(np.float32)
Y = lastbit.ops.softmax(X, 0)
HALVES = X.astype(ml_dtypes.bfloat16)
AS_SAVED = _files.RawFormat()


def read(path, raw=AS_SAVED):
    return _files.read(str(path), "input", raw)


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
    raw = _files.RawFormat("bfloat16", "little" if order == "<" else "big")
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
    contents = {
        "pickle.npy": pickle.dumps(Trap()),
        "pickle.pt": pickle.dumps(Trap()),
        "cut.npy": whole[:-4],
        "empty.npy": b"",
        "lying.npy": whole.replace(b"(3, 5), }" + b" " * 12, b"(3000000000000, 5), }"),
        "cut.npz": (folder / "two.npz").read_bytes()[:-30],
        "cut.safetensors": safetensors.numpy.save({"x": X})[:-4],
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(([name], f"cannot read {name}") for name in (
            "object.npy", "object.npz", "pickle.npy", "cut.npy", "empty.npy", "lying.npy",
            "cut.npz", "cut.safetensors",
        )),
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
def test_bad_files_exit_2_and_nothing_is_unpickled(command, bad_files, arguments, message):
    done = command("grade", "softmax", "--output", "x.npy", "--input", *arguments, cwd=bad_files)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert not (bad_files / "sprung").exists()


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
    ],
)  # fmt: skip
def test_flags_give_an_op_its_options(as_json, tmp_path, op, flags, arguments):
    right = getattr(lastbit.ops, op)(X, **arguments)
    np.save(tmp_path / "offsets.npy", np.int32([0, 1, 3]))
    np.save(tmp_path / "x.npy", X)
    for status, output in enumerate([right, right * np.float32(1.001)]):
        np.save(tmp_path / "y.npy", output)
        files = ("--input", "x.npy", "--output", "y.npy")
        as_json(status, "grade", op, *files, *flags, "--ulps", 1, cwd=tmp_path)
