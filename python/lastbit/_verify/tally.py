"""What the trials of one verification add up to."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor

from lastbit._verify.budget import Budget
from lastbit._verify.calls import Input, have_same_bits, tensors_of
from lastbit._verify.judging import Figures
from lastbit._verify.kernel import Fault
from lastbit._verify.limiting import layout_of
from lastbit._verify.trials import Trial
from lastbit_results.faults import FATAL

BINS = 2.0 ** np.arange(-8, 12.5, 0.5)
"""The edges of the histogram of error over noise. The outer bins take all that lies beyond."""

_SAMPLES = 5
_LEAST_TELLING = 3
_INACCURATE = ("worst", "rms", "bias")


@dataclass(frozen=True)
class Row:
    words: str
    family: str
    state: str
    """passed, failed, known, remark or unjudged."""
    fault: str | None
    figures: Figures
    judged: int
    outputs: int
    cause: str


def _is_only_remark(trial: Trial) -> bool:
    """-inf is a mask only to a formula that takes exponentials and sums them."""
    if trial.kind in FATAL:
        return False
    ops = trial.expected.program.ops
    takes_masks = bool(ops & {"nearby", "scan_logaddexp"}) or {"exp", "reduce_sum"} <= ops
    return trial.given.is_extreme or (trial.given.has_masks and not takes_masks)


@dataclass
class Tally:
    budget: Budget = field(default_factory=Budget)
    is_replay: bool = False
    """A saved input has already told a fault from an honest result."""
    rows: list[Row] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    histogram: np.ndarray = field(default_factory=lambda: np.zeros(len(BINS) - 1, np.int64))
    shown: Trial | None = None
    """The first that failed, or else the worst."""
    has_failed: bool = False
    samples: list[tuple[Input, list[Tensor]]] = field(default_factory=list)
    """The first few inputs, with the kernel's outputs."""
    rejected: list[str] = field(default_factory=list)
    """The inputs that the reference itself refused."""
    left_out: list[str] = field(default_factory=list)
    """Sentences on what was not tried."""
    sizes: dict[str, set[int]] = field(default_factory=dict)
    """The values that each size had."""
    forms: dict[str, None] = field(default_factory=dict)
    """The layouts and the devices of the inputs."""
    too_slow: list[str] = field(default_factory=list)
    """The inputs on which Triton's interpreter was stopped."""
    smaller: tuple[str, bool] | None = None
    """The shapes that were varied in place of the example's, and whether that was judged too."""
    is_cut_short: bool = False
    """By the loss of the kernel's process."""
    _last: Trial | None = None
    _names: dict[str, None] = field(default_factory=dict)
    _telling: Counter[str] = field(default_factory=Counter)
    _zero: set[str] = field(default_factory=set)

    def _find_cache(self, trial: Trial) -> None:
        last, self._last = self._last, trial
        if not last or last.kind or trial.kind not in _INACCURATE or not (worst := trial.worst):
            return
        before = {each.name: each.got for each in last.outputs}.get(worst.name)
        if before is not None and before.double().any() and have_same_bits(before, worst.got):
            cause = f"returns a cached result: its {worst.name} is that of the call before"
            trial.fault, trial.earlier = Fault("cache", cause), last

    def add(self, trial: Trial) -> None:
        self._find_cache(trial)
        for name, size in trial.given.sizes.items():
            self.sizes.setdefault(name, set()).add(size)
        for x in tensors_of(trial.given.arguments):
            self.forms |= {x.device.type: None, layout_of(x): None}
        counts = sum((each.counts for each in trial.outputs), Counter[str]())
        is_remark = _is_only_remark(trial)
        state = "passed" if counts["judged"] else "unjudged"
        state = state if not trial.kind else "remark" if is_remark else "failed"
        family, fault = trial.given.family, trial.fault_name
        state = "known" if state == "failed" and (family, fault) in self.budget.known else state
        figures = trial.worst.figures if trial.worst else Figures()
        outputs = sum(each.got.numel() for each in trial.outputs)
        cause = trial.fault.cause if trial.fault else ""
        words, judged = trial.given.words, counts["judged"]
        self.rows.append(Row(words, family, state, fault, figures, judged, outputs, cause))
        if is_remark or state == "known":
            return
        self.counts += counts
        if trial.outputs and len(self.samples) < _SAMPLES:
            self.samples.append((trial.given, [each.got for each in trial.outputs]))
        for each in trial.outputs:
            ratios = each.ratios[~np.isnan(each.ratios)].clip(BINS[0], BINS[-1] * 0.99)
            self.histogram += np.bincount(
                (2 * np.log2(ratios / BINS[0])).astype(int), minlength=len(self.histogram)
            )
            self._names |= {each.name: None} if each.got.numel() else {}
            self._telling[each.name] += each.is_telling
            self._zero |= {each.name} if each.is_zero and trial.given.is_ordinary else set()
        if not self.has_failed and (trial.kind or not self.shown or trial.ratio > self.shown.ratio):
            self.shown, self.has_failed = trial, bool(trial.kind)

    def with_state(self, *states: str) -> list[Row]:
        return [row for row in self.rows if row.state in states]

    @property
    def always_zero(self) -> list[str]:
        return [name for name in self._names if name in self._zero and not self._telling[name]]

    @property
    def unproven(self) -> list[str]:
        """The outputs that too few inputs told anything about, other than those that are zero."""
        if self.is_replay and self.counts["judged"]:
            return []
        if not self._telling.total():
            return list(self._names) or ["output"]
        least, zero = min(_LEAST_TELLING, len(self.rows)), self.always_zero
        return [name for name in self._names if self._telling[name] < least and name not in zero]
