"""How declared kernels are named on the command line."""

from collections.abc import Sequence

from lastbit._subjects.names import is_built_in, is_shared_library, split

KERNELBENCH = "ModelNew"
"""The kernel of a file in KernelBench's layout."""


def is_declared(subject: str, ops: Sequence[str]) -> bool:
    """A function that is named together with ops is a kernel for those."""
    source, name = split(subject)
    if not name:
        return source.endswith(".py")
    return not (ops or is_built_in(subject) or is_shared_library(source))
