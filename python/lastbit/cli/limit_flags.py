"""The options that limit a subject's inputs, as the keywords of `lastbit.subject` do."""

import re
from collections.abc import Collection
from typing import Annotated, Any

import typer

from lastbit._subjects import limits


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


Dim = Annotated[int | None, _option("DIM", "The subject always works along this dim.")]
Ranks = Annotated[list[str] | None, _option("N,N..N", "Try only these ranks, as 2 or 1..3.")]
Sizes = Annotated[
    list[str] | None, _option("N,N..N", "Only these row lengths, as 64,128 or 1..4096.")
]
Multiples = Annotated[int | None, _option("N", "Only row lengths that are multiples of this.")]
Layouts = Annotated[
    list[str] | None, _option("NAMES", "Only some of contiguous, transposed, strided.")
]
Devices = Annotated[list[str] | None, _option("NAMES", "Of cpu and cuda. The first here is used.")]
Values = Annotated[
    str | None, _option("LOW,HIGH", "Only values in this range, as -10,10 or 0,inf.")
]

_MOST_LISTED = 1 << 20


def _items(given: list[str] | None) -> list[str] | None:
    return [item.strip() for each in given for item in each.split(",")] if given else None


def _integers(flag: str, given: list[str] | None) -> Collection[int] | None:
    spans = []
    for item in _items(given) or ():
        found = re.fullmatch(r"(\d{1,18})(?:(?:\.\.|-)(\d{1,18}))?", item)
        if not (found and (span := range(int(found[1]), int(found[2] or found[1]) + 1))):
            raise ValueError(f"{flag} has {item!r}, but takes integers such as 64,128 or 1..4096")
        spans.append(span)
    if len(spans) > 1 and sum(map(len, spans)) > _MOST_LISTED:
        raise ValueError(f"{flag} lists too many; give one range")
    return [each for span in spans for each in span] if len(spans) > 1 else next(iter(spans), None)


def _interval(given: str | None) -> tuple[float, float] | None:
    if given is None:
        return None
    try:
        low, high = map(float, re.split(r",|\.\.", given))
    except ValueError:
        raise ValueError(f"--values is {given!r}, but must be two numbers such as -10,10") from None
    return low, high


def parse(
    dim: int | None,
    ranks: list[str] | None,
    sizes: list[str] | None,
    multiples: int | None,
    layouts: list[str] | None,
    devices: list[str] | None,
    values: str | None,
) -> limits.Limits:
    """Raises ValueError."""
    return limits.parse(
        dim=dim,
        ranks=_integers("--ranks", ranks),
        sizes=_integers("--sizes", sizes),
        multiples=multiples,
        layouts=_items(layouts),
        devices=_items(devices),
        values=_interval(values),
    )
