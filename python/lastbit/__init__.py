"""Accurate tensor kernels, and a grader that measures anybody's against MPFR."""

import importlib
from types import ModuleType

from lastbit import _core, ops, testing
from lastbit._audit.interface import Audit, audit
from lastbit._core import Unavailable
from lastbit._declared.interface import Verification, verify
from lastbit._grading.arrays import Grade, Witness, grade
from lastbit._kernels import runtime as _runtime
from lastbit._kernels.runtime import (
    get_include,
    get_num_threads,
    get_target,
    set_num_threads,
    set_target,
)
from lastbit._subjects.declaration import subject

__version__ = _core.VERSION
_runtime.warn_of_another_processor()

__all__ = [
    "Audit",
    "Grade",
    "Unavailable",
    "Verification",
    "Witness",
    "audit",
    "get_include",
    "get_num_threads",
    "get_target",
    "grade",
    "ops",
    "set_num_threads",
    "set_target",
    "subject",
    "testing",
    "verify",
]


def __getattr__(name: str) -> ModuleType:
    """`lastbit.torch` loads on first use, since it needs PyTorch."""
    if name == "torch":
        return importlib.import_module("lastbit.torch")
    raise AttributeError(f"module 'lastbit' has no attribute {name!r}")
