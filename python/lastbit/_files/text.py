"""Reads a table of numbers from .txt, .csv or .tsv, and tells text from raw values."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lastbit._kernels.libraries import numpy_dtype
from lastbit_results import files

SUFFIXES = (".txt", ".csv", ".tsv")
MOST_BYTES = 1 << 26

# In order of precedence: a file with tabs or semicolons may have commas within its numbers.
_SEPARATORS = "\t;,"
# "#N/A" and the like are a spreadsheet's errors, and no comments.
_COMMENT = re.compile(r"^#([ \t].*)?$", re.MULTILINE)
_MISSING = ("na", "n/a", "null", "none", "true", "false")
_INTEGER = re.compile(r"[-+]?\d+")
_DECIMALS = re.compile(r"\d+([eE][-+]?\d+)?")

_Row = tuple[int, list[str]]
"""A line's number, and its cells."""


def _rows(text: str, separator: str) -> Iterator[_Row]:
    """Those that are not empty, without their empty cells at the end."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} is not a row of a table: {error}") from None


def _number(cell: str, dtype: str) -> complex:
    if dtype.startswith("complex"):
        return complex(cell)
    if dtype.startswith("int"):
        return int(cell)
    return float.fromhex(cell) if "0x" in cell.lower() else float(cell)


def _is_name(cell: str) -> bool:
    try:
        complex(cell)
    except ValueError:
        return cell[:1].isalpha() and cell.lower() not in _MISSING
    return False


def _is_heading(row: _Row) -> bool:
    """A title or a header."""
    return all(map(_is_name, row[1]))


def _require_no_numbering(rows: list[_Row]) -> None:
    line, first = rows[0]
    rest = (cell for _, cells in rows[1:] for cell in cells)
    is_numbering = first == list(map(str, range(len(first))))
    if is_numbering and len(rows) > 1 and not any(map(_INTEGER.fullmatch, rest)):
        raise ValueError(
            f"line {line} may be values or, as pandas writes it, a header that numbers the "
            "columns; remove it, or write its 0 as 0.0"
        )


def _require_no_decimal_commas(rows: list[_Row]) -> None:
    """One column with decimal commas would read as two of whole numbers."""
    pairs = [(number, cells) for number, cells in rows if len(cells) > 1]
    if pairs and all(
        len(cells) == 2 and _INTEGER.fullmatch(cells[0]) and _DECIMALS.fullmatch(cells[1])
        for _, cells in pairs
    ):
        line, (whole, decimals) = pairs[0]
        raise ValueError(
            f"line {line} may be two values or the one number {whole},{decimals}; write "
            f"{whole}.0 for two, or save it with decimal points"
        )


def _values(row: _Row, width: int, dtype: str) -> Iterator[complex]:
    line, cells = row
    for cell in cells:
        try:
            yield _number(cell, dtype)
        except (ValueError, OverflowError):
            what = f"has {cell[:40]!r}, which is no {dtype} value" if cell else "has an empty cell"
            hint = "a decimal point and no other mark" if "," in cell else "only numbers, or nan"
            raise ValueError(f"line {line} {what}; write {hint}") from None
    if len(cells) != width:
        raise ValueError(
            f"the first row has {width} values, but line {line} has {len(cells)}; "
            "give all rows one length"
        )


def read(path: Path, dtype: str | None) -> np.ndarray[Any, Any]:
    """Rounded to the dtype, and without dims of size 1. Raises ValueError."""
    if dtype is None:
        raise ValueError("text does not say what its dtype is; give --dtype")
    content = io.BytesIO(files.read(path, MOST_BYTES, "a text file"))
    try:
        text = io.TextIOWrapper(content, "utf-8-sig").read()
    except UnicodeDecodeError:
        raise ValueError(
            "it is not UTF-8 text; save it as that, or name it for its format"
        ) from None
    text = _COMMENT.sub("", text)
    separator = next((each for each in _SEPARATORS if each in text), " ")
    rows = list(_rows(text, separator))
    rows = list(itertools.dropwhile(_is_heading, rows))
    if not rows:
        raise ValueError("it holds no numbers")
    if not dtype.startswith("int"):
        _require_no_numbering(rows)
        if separator == ",":
            _require_no_decimal_commas(rows)
    exact = np.array([list(_values(row, len(rows[0][1]), dtype)) for row in rows])
    if exact.dtype == object:
        raise ValueError("it has an integer that does not fit 64 bits")
    with np.errstate(over="ignore"):
        rounded = exact.astype(numpy_dtype(dtype))
    # e4m3 has no infinities, and would make them NaN.
    is_lost = (np.isfinite(exact) & ~np.isfinite(rounded)) | (np.isnan(rounded) & ~np.isnan(exact))
    for row, column in np.argwhere(is_lost)[:1]:
        line, cells = rows[row]
        raise ValueError(f"line {line} has {cells[column]}, which overflows {dtype}; check --dtype")
    return rounded.squeeze()


def is_text(start: bytes, only_numbers: bool = False) -> bool:
    """Whether a file that starts so is text, in UTF-8, UTF-16 or an encoding of single bytes.

    A few raw values can be printable by chance, and so can many that lie close together, but then
    every second byte is much the same. That does not hold for values of one byte, so with
    `only_numbers` nothing else counts as text.
    """
    start = start.removeprefix(b"\xff\xfe").removeprefix(b"\xfe\xff").removeprefix(b"\xef\xbb\xbf")
    if not (any(start[::2]) and any(start[1::2])):
        start = start[::2] if any(start[::2]) else start[1::2]
    if re.search(rb"[\x00-\x08\x0e-\x1f]", start):
        return False
    if re.fullmatch(rb"[-+.\d\s,;eEnNaAiIfF]+", start) and re.search(
        rb"[\dnNfF][\s,;]|\d\.\d", start
    ):
        return True
    if only_numbers:
        return False
    is_varied = min(len(set(start[::2])), len(set(start[1::2]))) > 3
    return len(start) >= 16 and is_varied and sum(byte > 127 for byte in start) < len(start) / 8
