"""Lists the kernels that a file declares."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from lastbit._declared.client import LOADING_SECONDS, Lost, Process
from lastbit._subjects.limits import Limits


@dataclass(frozen=True)
class Terms:
    """What a declaration promises, in a form in which two can be ranked."""

    takes: Limits = field(default_factory=Limits)
    roundoffs: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The unit roundoff and the least number that `precision` allows for each kind of step."""
    backward: bool = False
    fixed: int = 0
    """How many inputs are."""
    varied_sizes: int = 0


@dataclass(frozen=True)
class Declared:
    subject: str
    name: str
    dtypes: list[str]
    limits_dtypes: bool
    """If not, `dtypes` has that of its example, and it may be asked for others."""
    terms: Terms
    description: dict[str, str]
    """What it is held to, in words. "formula" is a fingerprint of the reference's steps."""

    def dtypes_among(self, wanted: Sequence[str]) -> list[str]:
        """Its own, if none is wanted."""
        return [
            each for each in wanted or self.dtypes if each in self.dtypes or not self.limits_dtypes
        ]


def find(
    subject: str, timeout: float = LOADING_SECONDS, *, wants_terms: bool = True
) -> list[Declared]:
    """Of "file.py" or "file.py:name". Raises ValueError if there are none, or it does not load."""
    with closing(Process()) as process:
        try:
            found: list[Declared] = process.ask(timeout, "list_kernels", subject, wants_terms)
        except (Lost, ValueError) as error:
            raise ValueError(f"cannot load {subject}: {error}") from None
    return found


def require_dtypes(found: Sequence[Declared], wanted: Sequence[str]) -> None:
    for dtype in wanted if found else ():
        if not any(each.dtypes_among([dtype]) for each in found):
            known = ", ".join(dict.fromkeys(name for each in found for name in each.dtypes))
            raise ValueError(f"no kernel is declared for {dtype}; they have {known}")
