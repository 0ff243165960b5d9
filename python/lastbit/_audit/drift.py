"""A float64 run of the model, and one of each module, in step with the real run.

Each running module has a shadow for every live floating storage that was written since it began:
the values that float64 arithmetic would have given from that module's inputs. So no activation
outlives its tensor, and the wider runs take the real run's branches, indices and random numbers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, UntypedStorage
from torch.utils._pytree import tree_map, tree_map_only

from lastbit._audit import ops
from lastbit._audit.invocations import Invocation
from lastbit._verify.calls import tensors_of
from lastbit._verify.modes import DispatchMode
from lastbit_results.audits import AuditedModule

_QUANTILE = 0.99

Wide = list[Tensor] | None
"""A call's results and then the tensors that it wrote to, or None if it has no float64 form."""


def _widened(x: Any) -> Any:
    if isinstance(x, Tensor):
        return x.double() if x.is_floating_point() else x
    return torch.float64 if isinstance(x, torch.dtype) and x.is_floating_point else x


class _Widening(DispatchMode):  # type: ignore[no-untyped-call]
    """Also widens the casts in a reference, and the parameters that it reads."""

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = tree_map(_widened, (args, kwargs or {}))
        if ops.aten_name(op) in ("_softmax", "_log_softmax"):
            # Their flag `half_to_float` is a cast as well.
            args = (*args[:2], False)
        return tree_map(_widened, op(*args, **kwargs))


def _has_shadow(x: Tensor) -> bool:
    return x.is_floating_point() and ops.is_plain(x) and x.numel() > 0


def _placed(flat: Tensor, x: Tensor) -> Tensor:
    return flat.as_strided(x.shape, x.stride(), x.storage_offset())


def _length(x: Tensor) -> int:
    return x.untyped_storage().nbytes() // x.element_size()


@dataclass
class _Run:
    """The float64 run of one module."""

    shadows: WeakKeyDictionary[UntypedStorage, tuple[torch.dtype, Tensor]] = field(
        default_factory=WeakKeyDictionary
    )
    """Runs share them, so none is ever changed in place."""
    is_partial: bool = False

    def flat(self, x: Tensor) -> Tensor | None:
        dtype, flat = self.shadows.get(x.untyped_storage(), (None, None))
        return flat if flat is not None and (dtype, len(flat)) == (x.dtype, _length(x)) else None

    def read(self, x: Tensor) -> Tensor:
        flat = self.flat(x) if _has_shadow(x) else None
        return x.detach() if flat is None else _placed(flat, x)

    def write(self, x: Tensor, wide: Tensor) -> None:
        flat = self.flat(x)
        if flat is None:
            flat = x.detach().as_strided([_length(x)], [1], 0)
        flat = flat.to(torch.float64, copy=True)
        _placed(flat, x).copy_(wide)
        self.shadows[x.untyped_storage()] = x.dtype, flat


def _run_wide(call: Invocation, run: _Run) -> Wide:
    # These may write to more than a schema says.
    copies = set(call.arguments if call.stated or "batch_norm" in call.op else call.written)
    read = tree_map_only(Tensor, run.read, call.arguments)
    copied = tree_map_only(
        Tensor, Tensor.clone, {name: read[name] for name in copies & read.keys()}
    )
    arguments = tree_map_only(Tensor, _widened, read | copied)
    try:
        with _Widening():
            results = call.results(arguments, call.reference(arguments))
    except Exception:
        # Any op may lack a float64 kernel. The module is then marked as partial.
        return None
    return results + tensors_of([arguments.get(name) for name in call.written])


def _distances(got: Tensor, wide: Tensor) -> tuple[float, float] | None:
    """Relative to the norm, and in ULP. Masks and other values out of range are left out."""
    info = torch.finfo(got.dtype)
    exact = wide.double().cpu().numpy().ravel()
    kept = np.abs(exact) < info.max / 2
    if not kept.any():
        return None
    exact = exact[kept]
    errors = np.abs(got.detach().double().cpu().numpy().ravel()[kept] - exact)
    errors[np.isnan(errors)] = math.inf
    error, size = float(np.linalg.norm(errors)), float(np.linalg.norm(exact))
    ulp = np.ldexp(info.eps, np.frexp(np.maximum(np.abs(exact), info.tiny))[1] - 1)
    ulps = float(np.quantile(errors / ulp, _QUANTILE, method="higher"))
    return error / size if size else math.inf if error else 0, ulps


def _largest(*figures: float | None) -> float | None:
    return max((each for each in figures if each is not None), default=None)


class Drift:
    def __init__(self) -> None:
        self._runs: list[_Run] = []

    def enter(self) -> None:
        self._runs.append(_Run())

    def leave(self, module: AuditedModule, outputs: Sequence[Tensor]) -> AuditedModule:
        """Returns the module's record, with the figures of this run of it taken in."""
        whole, own = self._runs[0], self._runs.pop()
        module = replace(module, is_partial=module.is_partial or own.is_partial)
        for y in outputs:
            if not _has_shadow(y) or y.dtype == torch.float64:
                continue
            drift, _ = _distances(y, whole.read(y)) or (None, None)
            own_drift, own_ulps = _distances(y, own.read(y)) or (None, None)
            module = replace(
                module,
                drift=_largest(module.drift, drift),
                own_drift=_largest(module.own_drift, own_drift),
                own_ulps=_largest(module.own_ulps, own_ulps),
            )
        return module

    def compute(self, call: Invocation) -> list[Wide]:
        """For each running module. It must come before the call, which may change its arguments."""
        tensors = [x for x in call.tensors.values() if _has_shadow(x)]
        done: dict[tuple[int, ...], Wide] = {}
        found = []
        for run in self._runs:
            key = tuple(id(run.flat(x)) for x in tensors)
            if key not in done:
                done[key] = _run_wide(call, run)
            found.append(done[key])
        return found

    def store(self, tensors: Sequence[Tensor], computed: Sequence[Wide]) -> None:
        """A fused op's formula may give fewer tensors than the op."""
        for run, wide in zip(self._runs, computed, strict=True):
            run.is_partial |= wide is None or any(x.is_complex() for x in tensors)
            for at, x in enumerate(tensors):
                if not _has_shadow(x):
                    continue
                if wide and at < len(wide) and wide[at].shape == x.shape:
                    run.write(x, wide[at])
                elif run.flat(x) is not None:
                    run.write(x, x.detach())

    def restart(self, tensors: Sequence[Tensor], is_loss: bool) -> None:
        """Takes the real values. `is_loss` says that those may have errors, which go unmeasured."""
        self.store(tensors, [None if is_loss else []] * len(self._runs))
