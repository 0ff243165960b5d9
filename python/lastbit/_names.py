"""Turns the names that users type into ops, dtypes and subjects."""

import difflib
from collections.abc import Collection, Iterable

from lastbit import _core

SIGNATURES = {signature.name: signature for signature in _core.signatures()}

ON_GPU = "lastbit:cuda"
EMULATED = "lastbit:cuda-emulated"

_DTYPE_SPELLINGS = {
    "float16": ("half", "fp16", "f16"),
    "bfloat16": ("bf16",),
    "float32": ("float", "single", "fp32", "f32"),
    "float64": ("double", "fp64", "f64"),
    "complex64": ("cfloat", "c64"),
    "complex128": ("cdouble", "c128"),
}
_DTYPE_ALIASES = {alias: name for name, aliases in _DTYPE_SPELLINGS.items() for alias in aliases}


def choose(what: str, name: object, choices: Collection[str]) -> str:
    """Returns the name if it is a choice. Otherwise raises ValueError, suggesting the nearest."""
    if isinstance(name, str) and name in choices:
        return name
    nearest = difflib.get_close_matches(str(name).lower(), choices, n=1)
    hint = f"did you mean {nearest[0]!r}? Choose" if nearest else "choose"
    raise ValueError(f"unknown {what} {name!r}; {hint} from {', '.join(choices)}")


def unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def op_names(names: Iterable[str]) -> list[str]:
    """The named ops, or all if none is named."""
    return unique(choose("op", name, SIGNATURES) for name in names) or list(SIGNATURES)


def dtype_name(spelling: str) -> str:
    name = spelling.lower().removeprefix("torch.").removeprefix("numpy.").removeprefix("np.")
    return choose("dtype", _DTYPE_ALIASES.get(name, name), _core.dtypes())


def dtypes_of(op: str, spellings: Iterable[str] = ()) -> list[str]:
    """Those of the named dtypes that the op accepts, or all that it does if none is named."""
    accepted = [dtype for dtype in _core.dtypes() if SIGNATURES[op].accepts(dtype)]
    wanted = unique(map(dtype_name, spellings))
    chosen = [dtype for dtype in wanted if dtype in accepted]
    if wanted and not chosen:
        raise ValueError(f"{op} takes no {' or '.join(wanted)}; choose from {', '.join(accepted)}")
    return chosen if wanted else accepted


def lacking_subjects() -> dict[str, str]:
    """The subjects that exist but cannot run here, with the reason."""
    lacking = {
        f"lastbit:{target}": "this processor lacks the instructions"
        for target, usable in _core.targets().items()
        if not usable
    }
    if reason := _core.cuda_unavailable_reason():
        lacking |= {ON_GPU: reason, "naive:cuda": reason}
    return lacking


def subjects_of(op: str, names: Iterable[str] = ()) -> list[str]:
    """The named subjects, or all if none is named. "naive" stands for every naive variant."""
    offered = [subject.name for subject in _core.subjects(op)]
    lacking = lacking_subjects()
    chosen: list[str] = []
    for name in names:
        if name in lacking:
            raise _core.Unavailable(f"cannot run {name}: {lacking[name]}")
        if choose(f"subject for {op}:", name, [*offered, "naive"]) == "naive":
            chosen += [subject for subject in offered if is_naive(subject)]
        else:
            chosen.append(name)
    return unique(chosen) or offered


def is_naive(subject: str) -> bool:
    return subject.startswith("naive:")
