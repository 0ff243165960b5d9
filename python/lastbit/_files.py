"""Reads the arrays that other programs have saved. Nothing is ever unpickled."""

import math
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lastbit._libraries import numpy_dtype
from lastbit._names import choose

Array = np.ndarray[Any, Any]

_CONTAINERS = (".npz", ".safetensors")
_PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".ckpt")
_SAFETENSORS_DTYPES = ("F16", "BF16", "F32", "F64", "C64", "I16", "U16")


@dataclass(frozen=True)
class RawFormat:
    """What a file without a header cannot say for itself."""

    dtype: str | None = None
    byte_order: Literal["little", "big"] = "little"
    order: Literal["C", "F"] = "C"


def _split(spec: str) -> tuple[Path, str | None]:
    """PATH, or PATH:NAME for one array of several."""
    for suffix in _CONTAINERS:
        end = spec.lower().find(f"{suffix}:") + len(suffix)
        if end >= len(suffix) and not Path(spec).exists():
            return Path(spec[:end]), spec[end + 1 :]
    return Path(spec), None


def is_raw(spec: str) -> bool:
    return _split(spec)[0].suffix.lower() not in (".npy", *_CONTAINERS, *_PICKLES)


def _pick(names: Collection[str], key: str | None, role: str) -> str:
    if key is not None:
        return choose("array", key, names)
    if len(names) == 1 or role in names:
        return role if role in names else next(iter(names))
    listed = ", ".join(sorted(names)[:20]) or "no arrays"
    raise ValueError(f"it holds {listed}; add :NAME to the path to say which is the {role}")


def _read_safetensors(path: Path, key: str | None, role: str) -> Array:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            name = _pick(file.keys(), key, role)
            stored = file.get_slice(name).get_dtype()
            if stored not in _SAFETENSORS_DTYPES:
                raise ValueError(f"{name} has dtype {stored}, which lastbit does not grade")
            # The library finds bfloat16 only once NumPy has been taught it.
            numpy_dtype("bfloat16" if stored == "BF16" else "float32")
            return np.asarray(file.get_tensor(name))
    except SafetensorError as error:
        raise ValueError(str(error)) from None


def _read_raw(path: Path, raw: RawFormat) -> Array:
    if raw.dtype is None:
        raise ValueError("it is not .npy, .npz or .safetensors; to read it as raw, give --dtype")
    is_bfloat16 = raw.dtype == "bfloat16"
    stored = np.dtype("uint16" if is_bfloat16 else raw.dtype).newbyteorder(raw.byte_order)
    data = path.read_bytes()
    if len(data) % stored.itemsize:
        raise ValueError(f"its {len(data):,} bytes are not a whole number of {raw.dtype} values")
    return np.frombuffer(data, stored)


def _read(path: Path, key: str | None, role: str, raw: RawFormat) -> Array:
    suffix = path.suffix.lower()
    if suffix in _PICKLES:
        raise ValueError(
            "it is a pickle, which could run any code; save it as .npy or .safetensors"
        )
    if suffix == ".npy":
        # Mapped, so that a header that claims too much is an error and not an allocation.
        return np.asarray(np.lib.format.open_memmap(path, "r"))
    if suffix == ".npz":
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
            return np.asarray(file[_pick(file.files, key, role)])
    return _read_safetensors(path, key, role) if suffix == ".safetensors" else _read_raw(path, raw)


def _as_floats(array: Array, dtype: str | None) -> Array:
    """NumPy saves bfloat16 as two anonymous bytes, and other programs as 16-bit integers."""
    is_anonymous = array.dtype == np.dtype("V2")
    holds_codes = array.dtype.kind in "iu" and array.itemsize == 2
    if is_anonymous or (holds_codes and dtype in ("bfloat16", "float16")):
        codes = array.astype(array.dtype.newbyteorder("="), copy=False)
        return codes.view(numpy_dtype("float16" if dtype == "float16" else "bfloat16"))
    if holds_codes:
        raise ValueError(f"it holds {array.dtype}; if that is bfloat16, give --dtype bfloat16")
    if dtype not in (None, array.dtype.name):
        raise ValueError(f"it holds {array.dtype.name}, but --dtype says {dtype}")
    return array


def read(spec: str, role: str, raw: RawFormat) -> Array:
    """A raw file comes back flat. Raises ValueError or OSError."""
    path, key = _split(spec)
    path.open("rb").close()
    try:
        return _as_floats(_read(path, key, role, raw), raw.dtype)
    except (
        ValueError,
        EOFError,
        MemoryError,
        OverflowError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def shaped(flat: Array, shape: tuple[int, ...], spec: str, raw: RawFormat) -> Array:
    if flat.size != math.prod(shape):
        raise ValueError(
            f"{spec} holds {flat.size:,} {flat.dtype.name} values, but shape {shape} has "
            f"{math.prod(shape):,}"
        )
    return flat.reshape(shape, order=raw.order)
