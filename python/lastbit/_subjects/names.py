"""Turns the subjects that users name into the ones that run."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from lastbit import _core
from lastbit._names import KERNELS, choose, unique

ON_GPU = "lastbit:cuda"
EMULATED = "lastbit:cuda-emulated"
NO_SUCH_OP = "it has no such op"
"""Why a subject refuses an op in every dtype."""
NO_SUCH_DTYPE = "it lacks this dtype"

LIBRARIES = {
    "torch": "PyTorch on the CPU",
    "torch:cuda": "PyTorch on a GPU",
    "jax": "JAX on the CPU, compiled with jit",
    "numpy": "NumPy",
    "scipy": "scipy.special",
    "onnxruntime": "ONNX Runtime on the CPU",
    "libm": "the C library",
    "boost": "Boost.Math",
}
USERS_FORMS = {
    "file.py:function": "a Python function in a file",
    "module:function": "a Python function in a module",
    "library.so:symbol": "a lastbit_subject, or a plain float f(float), in a shared library",
}


def is_naive(subject: str) -> bool:
    return subject.startswith("naive:")


def is_own(subject: str) -> bool:
    """Whether it is one of lastbit's kernels or naive variants."""
    return subject.partition(":")[0] in ("lastbit", "naive")


def is_built_in(subject: str) -> bool:
    """Whether running it loads no file or module that its name chooses."""
    return is_own(subject) or subject in LIBRARIES


def split(subject: str) -> tuple[str, str]:
    """The file or module, and the name in it, which is empty for all."""
    source, _, name = subject.rpartition(":")
    return (subject, "") if subject.endswith(".py") or not source else (source, name)


def is_shared_library(source: str) -> bool:
    suffixes = Path(source).suffixes
    return ".so" in suffixes and suffixes[-1] != ".py"


def lacking_subjects() -> dict[str, str]:
    """Those of lastbit's own subjects that cannot run here, with the reason."""
    lacking = {f"lastbit:{target}": why for target, why in _core.targets().items() if why}
    if EMULATED not in own_subjects(KERNELS[0]):
        lacking[EMULATED] = "this build has no emulator; build with -DLASTBIT_EMULATOR=ON"
    if reason := _core.cuda_unavailable_reason():
        lacking |= {ON_GPU: reason, "naive:cuda": reason}
    return lacking


def untuned_subjects() -> list[str]:
    """The CPU targets that this build compiled only to check their bits. Their speed misleads."""
    return [f"lastbit:{target}" for target in _core.targets() if not _core.is_tuned(target)]


def own_subjects(op: str) -> dict[str, str]:
    """With their descriptions."""
    return {each.name: each.description for each in _core.subjects(op)} if op in KERNELS else {}


def own_subjects_of(op: str, names: Iterable[str] = ()) -> list[str]:
    """Those named, or all, for an op with a kernel. "naive" stands for every naive variant."""
    offered = list(own_subjects(op))
    lacking = lacking_subjects()
    chosen: list[str] = []
    for name in names:
        if name in lacking:
            raise _core.Unavailable(f"cannot run {name}: {lacking[name]}")
        if choose(f"subject for {op}:", name, [*offered, "naive"]) == "naive":
            chosen += filter(is_naive, offered)
        else:
            chosen.append(name)
    return unique(chosen) or offered


def known_subject(name: str) -> str:
    """Raises ValueError unless it is built in, or has the form SOURCE:NAME."""
    if all(name.rpartition(":")):
        return name
    return choose("subject", name, ["lastbit", "naive", *LIBRARIES, *USERS_FORMS])


def subjects_of(op: str, names: Iterable[str]) -> list[str]:
    """Any subjects. Whether one exists and offers the op shows only once it is loaded."""
    chosen: list[str] = []
    for name in names:
        if is_own(name) and op in KERNELS:
            chosen += own_subjects_of(op, [name])
        elif is_own(name):
            everyone = unique(each for kernel in KERNELS for each in own_subjects(kernel))
            chosen.append(choose("subject", name, [*everyone, *lacking_subjects(), "naive"]))
        else:
            chosen.append(known_subject(name))
    return unique(chosen)


def only_one(name: str, subjects: Sequence[str]) -> str:
    """Of the subjects that the name stands for."""
    if len(subjects) > 1:
        raise ValueError(f"{name} stands for {', '.join(subjects)}; name one")
    return subjects[0]


def anchored(subject: str) -> str:
    """The name with any file's path made absolute, so that it holds in other folders."""
    source, _, symbol = subject.rpartition(":")
    is_file = (source.endswith(".py") or is_shared_library(source)) and Path(source).is_file()
    return f"{Path(source).absolute()}:{symbol}" if is_file else subject
