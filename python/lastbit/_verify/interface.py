"""`lastbit.verify`. PyTorch loads only when it is called."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lastbit._core import Unavailable

if TYPE_CHECKING:
    # These load pydantic, which `import lastbit` must not need.
    from lastbit_results.formats import Document
    from lastbit_results.schema import Verdict


@dataclass(frozen=True)
class Verification:
    verdict: "Verdict"
    """"passed", "failed" or "undecided"."""
    explanation: str
    case: Path | None = None
    """Where a failure was saved, for `lastbit replay`."""
    snippet: Path | None = None
    """A script that shows a failure without lastbit."""
    _page: Callable[[], Any] = field(default=dict, repr=False, compare=False)

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    def __bool__(self) -> bool:
        """So that `assert verify(...)` cannot pass a failure."""
        return self.passed

    def __str__(self) -> str:
        return self.explanation

    def write_report(self, folder: str | PathLike[str]) -> Path:
        """Writes a page of plots into a folder that is new, empty or an earlier report."""
        from lastbit_reports import verification

        return verification.write(self._page(), Path(folder))


def _require_torch() -> None:
    if find_spec("torch") is None:
        raise Unavailable("verify needs PyTorch; install it with: pip install torch")


def replay_formula(path: Path, document: "Document", subject: str | None) -> Verification:
    _require_torch()
    from lastbit._verify import replaying

    return Verification(**replaying.replay(path, document, subject))


def verify(
    kernel: Callable[..., Any],
    reference: Callable[..., Any],
    inputs: Any,
    *,
    backward: bool = False,
    precision: str | Mapping[str, str] | None = None,
    fixed: Any = (),
    sizes: Mapping[str, Collection[int]] | None = None,
    seed: int = 0,
    seconds: float = 60,
    out: str | PathLike[str] | None = "lastbit-cases",
) -> Verification:
    """Whether a kernel is as accurate as its reference's formula can be expected to be.

    `inputs` is a tuple of example arguments, or a function of sizes that returns one. A failure is
    saved in the folder `out`, unless that is None. docs/verify.md describes the other options.
    """
    _require_torch()
    from lastbit._verify import verdicts

    options = verdicts.Options(backward, precision, fixed, sizes or {}, seed, seconds, out)
    return Verification(**verdicts.decide(kernel, reference, inputs, options))
