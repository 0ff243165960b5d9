"""Finds the values that no ATen call made: those of Triton kernels, extensions and NumPy.

Such code writes through a pointer. So each floating storage has a checksum from its last known
write, which is compared when the storage is next read.
"""

import ctypes
import zlib
from collections.abc import Iterable
from weakref import WeakKeyDictionary, WeakSet

from torch import Tensor, UntypedStorage

from lastbit._audit import ops


def _checksum(storage: UntypedStorage) -> int:
    # A view from NumPy would forbid the model to resize the storage.
    host = storage.cpu()  # type: ignore[no-untyped-call]
    size = host.nbytes()
    return zlib.crc32((ctypes.c_char * size).from_address(host.data_ptr())) if size else 0


def _followed(tensors: Iterable[Tensor]) -> list[Tensor]:
    return [x for x in tensors if ops.is_plain(x) and x.numel()]


class Ledger:
    def __init__(self, existing: Iterable[Tensor]) -> None:
        """Those that exist are taken as constants, unless a write is noted."""
        self._constants = WeakSet(x.untyped_storage() for x in existing if ops.is_plain(x))
        self._checksums: WeakKeyDictionary[UntypedStorage, int] = WeakKeyDictionary()
        self._blank: WeakSet[UntypedStorage] = WeakSet()

    def note_writes(self, tensors: Iterable[Tensor], is_blank: bool = False) -> None:
        """`is_blank` says that they are fresh from `empty`."""
        for x in _followed(tensors):
            storage = x.untyped_storage()
            if ops.is_floating(x) or storage in self._checksums:
                self._checksums[storage] = _checksum(storage)
                (self._blank.add if is_blank else self._blank.discard)(storage)
            else:
                self._constants.add(storage)

    def unseen(self, tensors: Iterable[Tensor], are_read: bool) -> list[Tensor]:
        """Those that something unseen wrote to. Each is given only once.

        A kernel's result may equal what the memory held before, as when a model runs twice. So a
        blank storage whose values `are_read` counts whatever its checksum is.
        """
        found = []
        for x in _followed(tensors):
            storage = x.untyped_storage()
            if storage in self._checksums:
                is_unseen = are_read and storage in self._blank
                is_unseen = is_unseen or self._checksums[storage] != _checksum(storage)
            else:
                is_unseen = ops.is_floating(x) and storage not in self._constants
            if is_unseen:
                self.note_writes([x])
                found.append(x)
        return found
