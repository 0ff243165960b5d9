"""Lists the kernels that a file declares."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

from lastbit._declared import timing
from lastbit._declared.client import LOADING_SECONDS, Lost, Process


@dataclass(frozen=True)
class Declared:
    subject: str
    name: str
    dtypes: list[str]
    limits_dtypes: bool
    """If not, `dtypes` has that of its example, and it may be asked for others."""
    terms: dict[str, str]
    """What it is held to, in words. "formula" is a fingerprint of the reference's steps."""

    def dtypes_among(self, wanted: Sequence[str]) -> list[str]:
        """Its own, if none is wanted."""
        return [
            each for each in wanted or self.dtypes if each in self.dtypes or not self.limits_dtypes
        ]

    @cached_property
    def is_interpreted(self) -> bool:
        """Whether Triton's interpreter runs it. This calls it once."""
        try:
            with closing(timing.Stopwatch(self.subject, self.dtypes[0], 0)) as stopwatch:
                return stopwatch.is_interpreted
        except ValueError:
            return False


def find(
    subject: str, timeout: float = LOADING_SECONDS, *, wants_terms: bool = True
) -> list[Declared]:
    """Of "file.py" or "file.py:name". Raises ValueError if there are none, or it does not load."""
    with closing(Process()) as process:
        try:
            found = process.ask(timeout, "list_kernels", subject, wants_terms)
        except (Lost, ValueError) as error:
            raise ValueError(f"cannot load {subject}: {error}") from None
    return [Declared(**fields) for fields in found]


def require_dtypes(found: Sequence[Declared], wanted: Sequence[str]) -> None:
    for dtype in wanted if found else ():
        if not any(each.dtypes_among([dtype]) for each in found):
            known = ", ".join(dict.fromkeys(name for each in found for name in each.dtypes))
            raise ValueError(f"no kernel is declared for {dtype}; they have {known}")
