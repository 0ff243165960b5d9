"""Turns the names that users type into ops, dtypes and families."""

import difflib
import re
from collections.abc import Collection, Iterable
from enum import StrEnum

from lastbit import _core

SIGNATURES = {signature.name: signature for signature in _core.gradable_ops()}
"""Every op that can be graded."""
KERNELS = [signature.name for signature in _core.signatures()]
"""The ops for which lastbit has a kernel of its own."""

INTEGRAL_DTYPES = ("bool", "uint8", "int8", "int16", "int32", "int64")
FLOAT8_DTYPES = ("float8_e4m3fn", "float8_e5m2")
"""They are graded only where they are named, and lastbit's own kernels lack them."""

_TO = "_to_"
"""Joins the dtypes of an op's inputs and output where they differ, as in "float16_to_float32".
Such a pair stands wherever a check has a dtype: in results, budgets and the names of files."""

_DTYPE_SPELLINGS = {
    "float8_e4m3fn": ("e4m3", "e4m3fn", "fp8_e4m3", "fp8_e4m3fn", "f8_e4m3", "fp8e4nv"),
    "float8_e5m2": ("e5m2", "fp8_e5m2", "f8_e5m2", "fp8e5"),
    "float16": ("half", "fp16", "f16"),
    "bfloat16": ("bf16",),
    "float32": ("float", "single", "fp32", "f32"),
    "float64": ("double", "fp64", "f64"),
    "complex64": ("cfloat", "c64"),
    "complex128": ("cdouble", "c128"),
}
_DTYPE_ALIASES = {alias: name for name, aliases in _DTYPE_SPELLINGS.items() for alias in aliases}
# As NumPy and PyTorch read them. The word "float" is C's and PyTorch's name for float32.
_PYTHON_TYPES: dict[type, str] = {float: "float64", complex: "complex128", int: "int64"}


class Profile(StrEnum):
    QUICK = "quick"
    NIGHTLY = "nightly"


def choose(what: str, name: object, choices: Collection[str]) -> str:
    """Returns the name if it is a choice. Otherwise raises ValueError, suggesting the nearest."""
    if isinstance(name, str) and name in choices:
        return name
    nearest = difflib.get_close_matches(str(name).lower(), choices, n=1)
    hint = f"did you mean {nearest[0]!r}? Choose" if nearest else "choose"
    raise ValueError(f"unknown {what} {name!r}; {hint} from {', '.join(choices)}")


def unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def op_names(names: Iterable[str], choices: Collection[str] = SIGNATURES) -> list[str]:
    """The named ops, or all if none is named."""
    return unique(choose("op", name, choices) for name in names) or list(choices)


def signature_of(op: str) -> _core.Signature:
    """Also of an op that has no families, and so occurs only in saved programs."""
    return SIGNATURES.get(op) or _core.signature(op)


def is_function(op: str) -> bool:
    """Whether the op is a function of one number, and takes nothing else."""
    return len(signature_of(op).inputs) == 1 and not signature_of(op).options


def case_count(op: str, family: _core.Family, profile: Profile) -> int:
    return _core.case_count(op, family, profile == Profile.NIGHTLY)


def family_names(ops: Iterable[str]) -> list[str]:
    """Of any of these ops, in any dtype."""
    pairs = ((op, dtype) for op in ops for dtype in dtypes_of(op))
    return unique(family.name for pair in pairs for family in _core.families(*pair))


def _spelling(dtype: object) -> str:
    if isinstance(dtype, type):
        return _PYTHON_TYPES.get(dtype, dtype.__name__)
    return str(getattr(dtype, "name", dtype))


def single_dtype(dtype: object, others: Collection[str] = ()) -> str:
    """A floating-point dtype, or one of the others, from its name or any library's object."""
    name = re.sub(r"^(torch|numpy|np|jax\.numpy|jnp|ml_dtypes)\.", "", _spelling(dtype).lower())
    choices = [*_core.dtypes(), *FLOAT8_DTYPES, *others]
    return choose("dtype", _DTYPE_ALIASES.get(name, name), choices)


def split_dtypes(dtype: str) -> tuple[str, str]:
    """That of the inputs, and that of the output."""
    first, _, second = dtype.partition(_TO)
    return first, second or first


def with_output(dtype: str, out_dtype: object) -> str:
    """The pair of this dtype and the output's, unless that is None or the same."""
    if out_dtype is None:
        return dtype
    (first, second), output = split_dtypes(dtype), single_dtype(out_dtype)
    if second not in (first, output):
        raise ValueError(f"{dtype} has its output in {second}, so it cannot be in {output}")
    if first.startswith("complex") != output.startswith("complex"):
        raise ValueError(
            f"an input in {first} cannot give an output in {output}; both must be real, or both "
            "complex"
        )
    return first if first == output else f"{first}{_TO}{output}"


def dtype_name(dtype: object) -> str:
    """As single_dtype(), but it may also be a pair, such as "fp16_to_fp32"."""
    if isinstance(dtype, str) and _TO in dtype:
        first, _, second = dtype.partition(_TO)
        return with_output(single_dtype(first), second)
    return single_dtype(dtype)


def dtypes_of(op: str, spellings: Iterable[str] = ()) -> list[str]:
    """Those of the named dtypes that the op accepts, or its usual ones if none is named."""
    accepted = [dtype for dtype in _core.dtypes() if SIGNATURES[op].accepts(dtype)]
    wanted = unique(map(dtype_name, spellings))
    chosen = [dtype for dtype in wanted if SIGNATURES[op].accepts(dtype)]
    if wanted and not chosen:
        raise ValueError(f"{op} takes no {' or '.join(wanted)}; choose from {', '.join(accepted)}")
    return chosen if wanted else accepted
