"""`lastbit.audit` and what it returns. PyTorch loads only when it is called."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lastbit._verify.explained import ExplainedVerdict
from lastbit._verify.needs import require_torch

if TYPE_CHECKING:
    from lastbit_results.audits import AuditedCall, AuditedModule


@dataclass(frozen=True)
class Audit(ExplainedVerdict):
    """Its verdict is "passed" only if every call passed."""

    calls: Sequence[AuditedCall] = field(repr=False)
    """In the order in which they ran."""
    modules: Mapping[str, AuditedModule] = field(repr=False)
    """Those that ran, by name."""
    worst: AuditedCall | None = field(repr=False)
    """The failed call that is furthest off, or else the passed one."""
    worst_arguments: Mapping[str, Any] | None = field(repr=False, compare=False)
    """Copies of what the worst call got, if it failed."""
    output: Any = field(repr=False, compare=False)
    """What the model returned."""
    _page: Callable[[], Any] = field(repr=False, compare=False)

    def write_report(self, folder: str | PathLike[str]) -> Path:
        """Writes the tree of modules into a folder that is new, empty or an earlier report."""
        from lastbit_reports import audit

        return audit.write(self._page(), Path(folder))


def audit(
    model: Callable[..., Any],
    inputs: Any,
    *,
    references: Mapping[Any, Callable[..., Any]] | None = None,
    precision: str | Mapping[str, str] | None = None,
    seconds: float = 60,
    progress: bool = True,
) -> Audit:
    """Runs a model once, and judges each floating call on the inputs that it really got.

    `inputs` is a tensor, a tuple of arguments or a dict of keywords. `references` gives the plain
    PyTorch that each of your own kernels stands for. `seconds` is the limit for one call.
    """
    require_torch()
    from lastbit._audit import running

    return Audit(**running.run(model, inputs, references or {}, precision, seconds, progress))
