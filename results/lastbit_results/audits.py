"""What an audit keeps of each call and module. None of it holds a tensor."""

from collections.abc import Mapping
from dataclasses import dataclass

from lastbit_results.schema import Verdict


@dataclass(frozen=True, slots=True)
class AuditedCall:
    index: int
    module: str
    """The innermost that was running, as `named_modules` has it. The model itself is ""."""
    op: str
    """Such as "aten.addmm", or the name of a kernel that has a reference."""
    inputs: str
    """Their dtypes and shapes."""
    line: str
    """Of the model's code."""
    verdict: Verdict
    reason: str
    """For the verdict. It continues a sentence whose subject is the call."""
    worst: float | None = None
    """The largest error over noise, if any output was judged."""
    rms: float | None = None
    judged: int = 0
    outputs: int = 0
    overflowed: int = 0
    """The outputs that are infinite, although their exact values are finite."""


@dataclass(frozen=True, slots=True)
class AuditedModule:
    """Each figure is the largest over the module's outputs and runs, or None if it has none."""

    name: str
    kind: str
    """The name of its class."""
    drift: float | None = None
    """The norm of the difference from a float64 run of the model, over the norm of that run's."""
    own_drift: float | None = None
    """As `drift`, from a float64 run of this module alone on the inputs that it got."""
    own_ulps: float | None = None
    """The distance from that run, in ULP, that 99% of the elements stay within."""
    is_partial: bool = False
    """Whether one of its calls could not be run in float64, so that some drift is missed."""


def innermost(modules: Mapping[str, AuditedModule]) -> list[AuditedModule]:
    """Those that ran no other. The model itself is one only if it is alone."""
    parents = {name[:at] for name in modules for at, mark in enumerate(name) if mark == "."}
    found = [each for name, each in modules.items() if name and name not in parents]
    return found or list(modules.values())
