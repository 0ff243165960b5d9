"""The few complex ops that rotary embeddings are written with, as ops on their real parts."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def _parts(x: Any) -> tuple[Any, Any]:
    if not isinstance(x, Tensor):
        return x.real, x.imag
    if not x.is_complex():
        return x, torch.zeros_like(x)
    real, imag = torch.view_as_real(torch.ops.aten._conj(x) if x.is_conj() else x).unbind(-1)
    return real, -imag if x.is_conj() else imag


def _joined(real: Tensor, imag: Tensor) -> Tensor:
    return torch.view_as_complex(torch.stack(torch.broadcast_tensors(real, imag), -1))  # type: ignore[no-untyped-call]


def _mul(x: Any, y: Any) -> Tensor:
    (a, b), (c, d) = _parts(x), _parts(y)
    return _joined(a * c - b * d, a * d + b * c)


def _copy(x: Tensor, dtype: torch.dtype | None = None, **_: Any) -> Tensor:
    real, imag = (part.to((dtype or x.dtype).to_real()) for part in _parts(x))
    return _joined(real, imag) if (dtype or x.dtype).is_complex else real.clone()


DECOMPOSITIONS: dict[str, Callable[..., Tensor]] = {
    "mul": _mul,
    "sum": lambda x, *where, **more: _joined(*(part.sum(*where, **more) for part in _parts(x))),
    "clone": _copy,
    "_to_copy": _copy,
    "complex": _joined,
    "polar": lambda size, angle: _joined(size * angle.cos(), size * angle.sin()),
}
