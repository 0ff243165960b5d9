"""Judges the calls that the observer sees, and keeps the wider runs and the ledger in step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from lastbit._audit import invocations, judge, ops
from lastbit._audit.drift import Drift, Wide
from lastbit._audit.invocations import Invocation
from lastbit._audit.ledger import Ledger
from lastbit._audit.tally import Tally
from lastbit._verify import moves
from lastbit._verify.calls import tensors_of
from lastbit._verify.precision import Precision
from lastbit._verify.symbols import TooLarge
from lastbit_results.audits import AuditedModule

UNSEEN = "unseen kernel"
COMPILED = "torch.compile"
NO_REFERENCE = "has no reference"
RANDOM = "draws random numbers"
RAN_EAGERLY = "ran eagerly, so its compiled code was not judged"


@dataclass
class Pending:
    """A call that has begun."""

    call: Invocation
    line: str
    before: Invocation | None = None
    wide: list[Wide] | None = None
    refusal: str | None = None
    """Why it cannot be judged."""


class Auditor:
    def __init__(
        self,
        ledger: Ledger,
        precision: Precision,
        seconds: float,
        show: Callable[[Tally, str], None],
    ) -> None:
        self.tally = Tally()
        self._ledger, self._drift = ledger, Drift()
        self._precision, self._seconds, self._show = precision, seconds, show
        self._running: list[str] = []

    def add_undecided(self, op: str, tensors: Sequence[Tensor], line: str, reason: str) -> None:
        self.tally.add((self._running[-1], line), op, tensors, judge.undecided(reason))

    def check(self, tensors: Sequence[Tensor], are_read: bool) -> None:
        """Records a call for whatever wrote to them unseen."""
        if found := self._ledger.unseen(tensors, are_read):
            self.add_undecided(UNSEEN, found, "", "wrote values that no ATen call shows")
            self._drift.restart(found, is_loss=True)

    def enter(self, name: str, kind: str, inputs: Sequence[Tensor]) -> None:
        if self._running:
            self.check(inputs, are_read=False)
        self._running.append(name)
        self.tally.modules.setdefault(name, AuditedModule(name, kind))
        self._drift.enter()

    def leave(self, outputs: Sequence[Tensor], others: Sequence[Tensor]) -> None:
        """`others` are those that the module may have written to in place."""
        self.check(outputs, are_read=True)
        self.check(others, are_read=False)
        name = self._running.pop()
        self.tally.modules[name] = self._drift.leave(self.tally.modules[name], outputs)
        self._show(self.tally, name)

    def note_given(self, tensors: Sequence[Tensor], is_blank: bool = False) -> None:
        """For values that nothing computed."""
        self._ledger.note_writes(tensors, is_blank)
        self._drift.restart(tensors, is_loss=False)

    def note_hidden(self, tensors: Sequence[Tensor]) -> None:
        """For what is written within a kernel that is judged as a whole."""
        self._ledger.note_writes(tensors)

    def begin(self, call: Invocation, line: str, refusal: str | None = None) -> Pending:
        tensors = list(call.tensors.values())
        # Any other op may take blank memory for its results or its scratch.
        read = [x for name, x in call.arguments.items() if name not in call.written]
        self.check(tensors_of(read) if call.aten_name else [], are_read=True)
        self.check(tensors, are_read=False)
        if not all(map(ops.is_plain, tensors)):
            refusal = "takes a tensor that is sparse, nested, quantized or without values"
        if refusal:
            return Pending(call, line, refusal=refusal)
        try:
            narrowed = invocations.narrowed(call)
            judge.require_memory(narrowed)
        except TooLarge as error:
            return Pending(call, line, refusal=f"is too large: {error}")
        wide = self._drift.compute(narrowed)
        return Pending(call, line, narrowed.copied(), wide)

    def _follow(self, pending: Pending, made: list[Tensor]) -> None:
        """Brings the ledger and the wider runs up to date with what a call made or wrote."""
        call, tensors = pending.call, list(pending.call.tensors.values())
        self._ledger.note_writes(made)
        # A function has no schema, and a batch norm's leaves out its running statistics.
        if call.stated or "batch_norm" in call.op:
            also = self._ledger.unseen(tensors, are_read=False)
            self._drift.restart(also, is_loss=bool(also and call.stated))
        if pending.wide is not None:
            self._drift.store(made, pending.wide)
        elif any(map(ops.is_floating, made)):
            is_drawn = pending.refusal == RANDOM and len(tensors) <= len(call.written)
            self._drift.restart(made, is_loss=not is_drawn)

    def end(self, pending: Pending, returned: Any) -> None:
        call, before = pending.call, pending.before
        tensors, results = list(call.tensors.values()), call.results(call.arguments, returned)
        made = results + tensors_of([call.arguments.get(name) for name in call.written])
        self._follow(pending, made)
        has_effect = call.stated or any(x.numel() for x in made)
        if not (has_effect and any(map(ops.is_floating, tensors + results))):
            return
        if pending.refusal or before is None:
            finding = judge.undecided(pending.refusal or NO_REFERENCE)
        elif not all(map(ops.is_plain, results)):
            finding = judge.undecided("gives a tensor that is sparse, nested or quantized")
        else:
            finding = judge.judge(before, call, results, self._precision, self._seconds)
        place = self._running[-1], pending.line
        self.tally.add(place, call.op, tensors, finding, before.arguments if before else None)
        self._show(self.tally, "")


def refusal_of(op: Any, call: Invocation) -> str | None:
    """Why a call of this op cannot be judged, if that is clear beforehand."""
    if call.stated:
        return None
    if op.namespace not in ("aten", "prims"):
        return NO_REFERENCE
    if call.is_replaced and call.aten_name in moves.MOVED.keys() | moves.UNMOVED:
        # The trace of such an op would ask this same kernel where each element goes.
        return NO_REFERENCE
    is_random = torch.Tag.nondeterministic_seeded in op.tags
    if "attention" in call.aten_name:
        is_random = bool(call.arguments.get("dropout_p"))
    return RANDOM if is_random else None
