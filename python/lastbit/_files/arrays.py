"""Reads the arrays that other programs have saved. Nothing is ever unpickled."""

import io
import json
import math
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from numpy.lib import format as npy

from lastbit._files import text
from lastbit._kernels.libraries import ML_DTYPES, MOST_DIMS, numpy_dtype
from lastbit._names import FLOAT8_DTYPES, choose
from lastbit._system import memory
from lastbit_results import files

Array = np.ndarray[Any, Any]

MOST_PIPED_BYTES = 1 << 30

_CONTAINERS = (".npz", ".safetensors")
_PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".ckpt")
_SNIFFED_BYTES = 4096
_MAGIC = {
    rb"\x93NUMPY": "it is in NumPy's format; name it .npy",
    rb"PK\x03\x04": "it is a zip archive; if NumPy wrote it, name it .npz",
    rb'(?s:....)\0\0\0\0\{"': "it is in the safetensors format; name it .safetensors",
    rb"\x1f\x8b\x08[\0\x08]": "it is compressed with gzip; unpack it",
}
# ml_dtypes has NumPy save e5m2 under a name that NumPy then cannot load.
_E5M2_HEADER = re.compile(rb"(?s)\x93NUMPY.{4,6}\{'descr': '(<f1)'")
_SAFETENSORS_DTYPES = {
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "F16": "float16",
    "BF16": "bfloat16",
    "F32": "float32",
    "F64": "float64",
    "C64": "complex64",
    "I8": "int8",
    "U8": "uint8",
    "I16": "int16",
    "U16": "uint16",
    "I32": "int32",
    "I64": "int64",
}


@dataclass(frozen=True)
class RawFormat:
    """What a file without a header cannot say for itself."""

    dtype: str | None = None
    byte_order: Literal["little", "big"] = "little"
    order: Literal["C", "F"] = "C"
    is_out_dtype: bool = False
    """Whether --out-dtype gave the dtype. An output that has another is a fault, and no mistake."""


def _split(spec: str) -> tuple[Path, str | None]:
    """PATH, or PATH:NAME for one array of several."""
    for suffix in _CONTAINERS:
        end = spec.lower().find(f"{suffix}:") + len(suffix)
        if end >= len(suffix) and not Path(spec).exists():
            return Path(spec[:end]), spec[end + 1 :]
    return Path(spec), None


def is_text(spec: str) -> bool:
    return _split(spec)[0].suffix.lower() in text.SUFFIXES


def lacks_shape(spec: str) -> bool:
    """Whether the file cannot hold every shape, so that shaped() must give it one."""
    return is_raw(spec) or is_text(spec)


def is_raw(spec: str) -> bool:
    named = (".npy", *_CONTAINERS, *_PICKLES, *text.SUFFIXES)
    return _split(spec)[0].suffix.lower() not in named


def _pick(names: Collection[str], key: str | None, role: str) -> str:
    if key is not None:
        return choose("array", key, names)
    if len(names) == 1 or role in names:
        return role if role in names else next(iter(names))
    listed = ", ".join(sorted(names)[:20]) or "no arrays"
    raise ValueError(f"it holds {listed}; add :NAME to the path to say which is the {role}")


@contextmanager
def _parsing(is_shortage_damage: bool = False) -> Iterator[None]:
    """NumPy and zipfile meet a damaged header with exceptions of a dozen unrelated types."""
    try:
        yield
    except Exception as error:
        if isinstance(error, MemoryError) and not is_shortage_damage:
            raise
        if re.search("Python objects in dtype|allow_pickle=False", str(error)):
            raise ValueError(
                "it holds pickled objects, which could run any code; save plain numbers"
            ) from None
        reason = str(error).partition("\n")[0][:200].rstrip(".") or "it ends early"
        if re.match("mmap length|array is too big|Unable to allocate|cannot reshape", reason):
            reason = "it holds less than its header says"
        raise ValueError(
            f"{reason}; it is damaged or of another format, so save it again"
        ) from None


def _require_end(rest: bytes) -> None:
    """NumPy ignores whatever follows an array, such as others that np.save added to the file."""
    if rest == npy.MAGIC_PREFIX:
        raise ValueError(
            "it holds several arrays in a row; save each to its own file, or join them"
        )
    if rest:
        raise ValueError("it holds more than its header says; it is damaged, so save it again")


def _read_e5m2(stream: IO[bytes]) -> Array | None:
    """From the start of a .npy file. If that is of another dtype, it is left at its start."""
    with _parsing(is_shortage_damage=True):
        found = _E5M2_HEADER.match(stream.read(32))
        stream.seek(0)
        if not found:
            return None
        content = io.BytesIO(stream.read())
        content.getbuffer()[slice(*found.span(1))] = b"|u1"
        codes = np.asarray(npy.read_array(content, allow_pickle=False))
    _require_end(content.read(len(npy.MAGIC_PREFIX)))
    return codes.view(numpy_dtype("float8_e5m2"))


def _read_npy(path: Path) -> Array:
    with path.open("rb") as stream:
        if (e5m2 := _read_e5m2(stream)) is not None:
            return e5m2
    with _parsing():
        array = npy.open_memmap(path, "r")
    with path.open("rb") as stream:
        stream.seek(array.offset + array.nbytes)
        _require_end(stream.read(len(npy.MAGIC_PREFIX)))
    return np.asarray(array)


def _read_npz(path: Path, key: str | None, role: str) -> Array:
    with ExitStack() as stack:
        with _parsing():
            archive = stack.enter_context(zipfile.ZipFile(path))
        members = {each.filename.removesuffix(".npy"): each for each in archive.infolist()}
        member = members[_pick(members, key, role)]
        if archive.namelist().count(member.filename) > 1:
            raise ValueError(f"it holds several arrays named {member.filename}; save it again")
        with _parsing():
            stream = stack.enter_context(archive.open(member))
        memory.require(member.file_size, f"unpacking {member.filename} of {path}")
        if (e5m2 := _read_e5m2(stream)) is not None:
            return e5m2
        # Its size fits, so only a header that claims far more can run out of memory.
        with _parsing(is_shortage_damage=True):
            array = np.asarray(npy.read_array(stream, allow_pickle=False))
            rest = stream.read(len(npy.MAGIC_PREFIX))
        _require_end(rest)
        return array


def _mapped_bytes(path: Path, name: str) -> Array:
    """Of a tensor in a sound safetensors file. The library cannot give float8 to NumPy."""
    with path.open("rb") as stream:
        size = int.from_bytes(stream.read(8), "little")
        first, end = json.loads(stream.read(size))[name]["data_offsets"]
    return np.asarray(np.memmap(path, np.uint8, "r"))[8 + size :][first:end]


def _read_safetensors(path: Path, key: str | None, role: str) -> Array:
    from safetensors import safe_open

    with _parsing():
        file: Any = safe_open(path, "numpy")
    with file:
        name = _pick(file.keys(), key, role)
        stored = file.get_slice(name)
        if stored.get_dtype() not in _SAFETENSORS_DTYPES:
            raise ValueError(
                f"{name} has dtype {stored.get_dtype()}, which lastbit does not grade; save it as "
                "F8_E4M3, F8_E5M2, F16, BF16, F32, F64 or C64"
            )
        # The library finds bfloat16 only once NumPy has been taught it.
        dtype = numpy_dtype(_SAFETENSORS_DTYPES[stored.get_dtype()])
        memory.require(math.prod(stored.get_shape()) * dtype.itemsize, f"reading {name} of {path}")
        with _parsing():
            if dtype.name in FLOAT8_DTYPES:
                return _mapped_bytes(path, name).view(dtype).reshape(stored.get_shape())
            return np.asarray(file.get_tensor(name))


def _require_raw(start: bytes, dtype: str | None) -> None:
    """Any bytes would make values, and often ones so small that a wrong result passes."""
    for magic, problem in _MAGIC.items():
        if re.match(magic, start):
            raise ValueError(problem)
    if text.is_text(start, only_numbers=dtype in FLOAT8_DTYPES):
        raise ValueError(
            "it looks like text; name it .txt, .csv or .tsv, or save raw values as .npy"
        )


def _read_raw(path: Path, raw: RawFormat) -> Array:
    if path.stat().st_size:
        data: Array = np.memmap(path, np.uint8, "r")
    else:
        data = np.frombuffer(files.read(path, MOST_PIPED_BYTES, "a pipe"), np.uint8)
    _require_raw(data[:_SNIFFED_BYTES].tobytes(), raw.dtype)
    if raw.dtype is None:
        raise ValueError("its name is of no known format; to read it as raw, give --dtype")
    named = numpy_dtype(raw.dtype)
    stored = np.dtype(f"u{named.itemsize}") if raw.dtype in ML_DTYPES else named
    if data.size % stored.itemsize:
        raise ValueError(
            f"its {data.size:,} bytes are not a whole number of {raw.dtype} values; check --dtype"
        )
    return np.asarray(data).view(stored.newbyteorder(raw.byte_order))


def _read(path: Path, key: str | None, role: str, raw: RawFormat) -> Array:
    suffix = path.suffix.lower()
    if suffix in _PICKLES:
        raise ValueError(
            "it is a pickle, which could run any code; save it as .npy or .safetensors"
        )
    if suffix in text.SUFFIXES:
        return text.read(path, raw.dtype)
    # Every format after this one is mapped whole.
    if suffix == ".npz":
        return _read_npz(path, key, role)
    memory.require(path.stat().st_size, f"mapping {path}", is_mapped=True)
    if suffix == ".npy":
        return _read_npy(path)
    return _read_safetensors(path, key, role) if suffix == ".safetensors" else _read_raw(path, raw)


def _as_floats(array: Array, raw: RawFormat, role: str) -> Array:
    """NumPy saves bfloat16 and e4m3 as anonymous bytes, and other programs as integers."""
    dtype, option = raw.dtype, "--out-dtype" if raw.is_out_dtype else "--dtype"
    if array.dtype in (np.dtype("V1"), np.dtype("u1"), np.dtype("i1")):
        if dtype not in FLOAT8_DTYPES:
            raise ValueError(
                f"it holds single bytes; if they are float8, give {option} e4m3 or e5m2"
            )
        return array.view(numpy_dtype(dtype))
    is_anonymous = array.dtype == np.dtype("V2")
    holds_codes = array.dtype.kind in "iu" and array.itemsize == 2
    if is_anonymous or (holds_codes and dtype in ("bfloat16", "float16")):
        codes = array.astype(array.dtype.newbyteorder("="), copy=False)
        return codes.view(numpy_dtype("float16" if dtype == "float16" else "bfloat16"))
    if holds_codes:
        raise ValueError(f"it holds {array.dtype}; if that is bfloat16, give {option} bfloat16")
    if dtype not in (None, array.dtype.name) and not raw.is_out_dtype:
        advice = "leave it out, or give --out-dtype" if role == "output" else "leave it out"
        raise ValueError(f"it holds {array.dtype.name}, but --dtype says {dtype}; {advice}")
    return array


def read(spec: str, role: str, raw: RawFormat) -> Array:
    """A raw file comes back flat. Raises ValueError, OSError or MemoryError."""
    path, key = _split(spec)
    path.open("rb").close()
    try:
        return _as_floats(_read(path, key, role, raw), raw, role)
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def shaped(flat: Array, shape: tuple[int, ...], spec: str, raw: RawFormat) -> Array:
    """Of a raw or text file. A table keeps a shape that is at odds with this one, as .npy would."""
    if is_text(spec):
        is_matrix = flat.ndim == sum(size != 1 for size in shape) == 2
        fits = flat.size == math.prod(shape) and (
            not is_matrix or flat.shape == tuple(size for size in shape if size != 1)
        )
        return flat.reshape(shape) if fits else flat
    if flat.size != math.prod(shape):
        raise ValueError(
            f"{spec} holds {flat.size:,} {flat.dtype.name} values, but shape {shape} has "
            f"{math.prod(shape):,}; check --shape and --dtype"
        )
    try:
        return flat.reshape(shape, order=raw.order)
    except ValueError:
        raise ValueError(
            f"shape {shape} is past the limits of {MOST_DIMS} dims and 2^63 bytes, in which a size "
            "of 0 counts as 1; check --shape"
        ) from None
