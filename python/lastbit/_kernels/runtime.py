"""The installation, and settings for the whole process. None of them changes a result."""

import os
import warnings
from pathlib import Path

from lastbit import _core
from lastbit._kernels.calls import integer
from lastbit._names import choose


def warn_of_another_processor() -> None:
    """Once for this process and all that it starts."""
    if (mismatch := _core.processor_mismatch()) and "_LASTBIT_WARNED" not in os.environ:
        os.environ["_LASTBIT_WARNED"] = "1"
        warnings.warn(mismatch, RuntimeWarning, stacklevel=3)


def get_include() -> str:
    """The folder that holds lastbit/subject.h, for a compiler's -I."""
    return str(Path(_core.__file__).with_name("include"))


def get_num_threads() -> int:
    """The most threads that a kernel uses."""
    return _core.get_num_threads()


def set_num_threads(count: int) -> None:
    """Sets the most threads that a kernel uses, from 1 to 1024. The default is one per core."""
    _core.set_num_threads(integer("count", count))


def get_target() -> str:
    """The instruction set that the CPU kernels use."""
    return _core.get_target()


def set_target(target: str) -> None:
    """Forces "scalar", "avx2" or "avx512". Raises Unavailable if it cannot run here."""
    _core.set_target(choose("target", target, _core.targets()))
