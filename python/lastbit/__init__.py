"""Accurate tensor kernels, and a grader that measures anybody's against MPFR."""

from lastbit import _core, ops, testing
from lastbit._core import Unavailable
from lastbit._grading import Grade, Witness, grade
from lastbit._runtime import get_include, get_num_threads, get_target, set_num_threads, set_target
from lastbit._subjects.declaration import subject

__version__ = _core.VERSION

__all__ = [
    "Grade",
    "Unavailable",
    "Witness",
    "get_include",
    "get_num_threads",
    "get_target",
    "grade",
    "ops",
    "set_num_threads",
    "set_target",
    "subject",
    "testing",
]
