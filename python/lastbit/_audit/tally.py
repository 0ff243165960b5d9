"""What the calls of an audit add up to. Only the worst keeps more than its record."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import Tensor

from lastbit._audit.judge import Finding
from lastbit._verify.judging import Judged
from lastbit._verify.kernel import dtype_name
from lastbit_results.audits import AuditedCall, AuditedModule

_MOST_SHAPES = 5


def _shapes(tensors: Sequence[Tensor]) -> str:
    listed = [
        f"{dtype_name(x.dtype)}{'[nested]' if x.is_nested else list(x.shape)}" for x in tensors
    ]
    return ", ".join(listed[:_MOST_SHAPES] + ["..."] * (len(listed) > _MOST_SHAPES))


def _overflowed(output: Judged) -> int:
    if not output.counts["overflow"] or not output.got.is_floating_point():
        return 0
    is_infinite = np.isinf(output.got.double().numpy().ravel())
    return int(np.count_nonzero(is_infinite & np.isfinite(output.exact)))


def severity(call: AuditedCall) -> tuple[bool, float]:
    """A wrong shape, which has no figure, is as bad as a call can be."""
    is_failed = call.verdict == "failed"
    return is_failed, call.worst if call.worst is not None else np.inf if is_failed else -1


@dataclass
class Tally:
    calls: list[AuditedCall] = field(default_factory=list)
    modules: dict[str, AuditedModule] = field(default_factory=dict)
    worst: AuditedCall | None = None
    worst_output: Judged | None = None
    worst_arguments: dict[str, Any] | None = None

    def add(
        self,
        place: tuple[str, str],
        op: str,
        tensors: Sequence[Tensor],
        finding: Finding,
        arguments: dict[str, Any] | None = None,
    ) -> None:
        """`place` is the module and the line."""
        outputs, figures = finding.outputs, finding.worst.figures if finding.worst else None
        call = AuditedCall(
            index=len(self.calls),
            module=place[0],
            op=op,
            inputs=_shapes(tensors),
            line=place[1],
            verdict=finding.verdict,
            reason=finding.reason,
            worst=figures.worst if figures else None,
            rms=figures.rms if figures else None,
            judged=sum(each.counts["judged"] for each in outputs),
            outputs=sum(each.got.numel() for each in outputs),
            overflowed=sum(map(_overflowed, outputs)),
        )
        self.calls.append(call)
        if call.verdict != "undecided" and (
            not self.worst or severity(call) > severity(self.worst)
        ):
            self.worst, self.worst_output = call, finding.worst
            self.worst_arguments = arguments if call.verdict == "failed" else None
