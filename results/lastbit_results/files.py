"""Reads files of bounded size, and writes files that appear whole or not at all."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def read(path: Path, most: int, what: str) -> bytes:
    """Raises ValueError beyond `most` bytes, which is at once unless it is a pipe or a device."""
    content = bytearray()
    with path.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        while size <= most and (piece := stream.read(1 << 20)):
            content += piece
            size = len(content)
    if size > most:
        raise ValueError(f"{path} is over {most >> 20:,} MiB, the limit for {what}; check the path")
    return bytes(content)


@contextmanager
def writing_to(path: Path, option: str) -> Iterator[None]:
    """Turns a failure to write there into a ValueError, unless the disk is only full."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        is_blocked = error.errno in (errno.EEXIST, errno.ENOTDIR)
        reason = "it is a file, or under one" if is_blocked else error.strerror
        raise ValueError(
            f"cannot write to {path}: {reason}; name another place with {option}"
        ) from None


def is_in_use(folder: Path, option: str) -> bool:
    """Whether anything but an empty folder is there."""
    with writing_to(folder, option):
        return folder.exists() and (not folder.is_dir() or any(folder.iterdir()))


def make_folder(folder: Path, option: str) -> None:
    """Makes sure, before any work is done, that files can be written in it."""
    with writing_to(folder, option):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def replace(path: Path, content: bytes, *, sync: bool = True) -> None:
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)
