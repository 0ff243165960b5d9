"""The symbol that each tensor holds during a trace.

Symbols belong to storages, so views need no lowering and see what is written through one another.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef

from lastbit._verify.symbols import Symbol, Unsupported, concat, data, gather

_Geometry = tuple[tuple[int, ...], tuple[int, ...], int]


def _geometry(x: Tensor) -> _Geometry:
    return tuple(x.shape), x.stride(), int(x.storage_offset())


def _key(x: Tensor) -> StorageWeakRef:
    return StorageWeakRef(x.untyped_storage())  # type: ignore[no-untyped-call]


def _length(x: Tensor) -> int:
    return x.untyped_storage().nbytes() // x.element_size()


def _memory_order(x: Tensor) -> list[int] | None:
    """Its dims from the outermost in memory, if its elements fill the storage."""
    order = sorted(range(x.ndim), key=lambda dim: -x.stride()[dim])
    return order if x.numel() == _length(x) and x.permute(order).is_contiguous() else None


def as_data(x: Tensor) -> Symbol:
    """A copy of the values that a tensor has now."""
    if x.is_complex() or x.layout != torch.strided or x.is_quantized:
        raise Unsupported("its tensor is complex, sparse or quantized")
    values = x.detach().to("cpu", torch.float64, copy=True).numpy()
    if x.dtype == torch.int64 and x.numel() and np.abs(values).max() > 2**53:
        raise Unsupported("it has an integer beyond 2^53")
    symbol = data(values, x.dtype)
    symbol.is_stored = x.is_floating_point()
    return symbol


@dataclass
class _Contents:
    flat: Symbol
    """Every element of the storage."""
    views: dict[_Geometry, Symbol]


class Memory:
    """A tensor that it does not know holds just the values that PyTorch gave it."""

    def __init__(self) -> None:
        self._contents: dict[StorageWeakRef, _Contents] = {}

    def _of(self, x: Tensor) -> _Contents | None:
        if x.layout != torch.strided:
            raise Unsupported("its tensor is sparse")
        return self._contents.get(_key(x))

    def knows(self, x: Tensor) -> bool:
        return self._of(x) is not None

    def varies(self, x: Tensor) -> bool:
        return (contents := self._of(x)) is not None and contents.flat.varies

    def read(self, x: Tensor) -> Symbol:
        if not x.is_floating_point() and not self.knows(x):
            return as_data(x)
        contents = self._of(x) or self._add(x)
        if x.dtype != contents.flat.dtype:
            raise Unsupported(f"it reads {contents.flat.dtype} as {x.dtype}")
        geometry = _geometry(x)
        if geometry not in contents.views:
            repeats = [n if stride else 1 for n, stride in zip(x.shape, x.stride(), strict=True)]
            view = contents.flat.strided(repeats, *geometry[1:]) if x.numel() else as_data(x)
            contents.views[geometry] = view.expand(x.shape)
        return contents.views[geometry]

    def _add(self, x: Tensor) -> _Contents:
        contents = _Contents(as_data(x.detach().as_strided([_length(x)], [1], 0)), {})
        self._contents[_key(x)] = contents
        return contents

    def add_input(self, x: Tensor) -> None:
        (self._of(x) or self._add(x)).flat.varies = True

    def write(self, x: Tensor, symbol: Symbol) -> None:
        if (order := _memory_order(x)) is not None:
            flat = symbol.permute(order).reshape(symbol.size)
        else:
            old = self.read(x.as_strided([_length(x)], [1], 0))
            index = torch.arange(old.size)
            new = torch.arange(old.size, old.size + symbol.size).view(x.shape)
            index.as_strided(*_geometry(x)).copy_(new)
            flat = gather(concat([old, symbol.reshape(symbol.size)], 0), 0, data(index.numpy()))
        contents = _Contents(flat, {_geometry(x): symbol})
        self._contents[_key(x)] = contents
