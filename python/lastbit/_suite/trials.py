"""The calls on which `lastbit bench` compares the kernels with other libraries."""

from collections.abc import Iterator

from lastbit._subjects.race import Trial
from lastbit._subjects.timing import Workload
from lastbit._suite import Profile

_LARGE, _LARGE_COMPLEX, _IN_CACHE, _TINY = 10**7, 10**6, 1 << 18, 64
_NARROW = ("float32", "bfloat16", "float16")
_LOSSES = ("soft_margin_loss", "soft_margin_loss_backward")
_EXPONENTIAL = ("softmax", "log_softmax", "logsumexp", "logcumsumexp")
_OVER_ROWS = (*_EXPONENTIAL, "sum", "var")
_HARD_INPUTS = ("rising", "half_masked", "log_probabilities", "underflowing")


def _rows(elements: int, length: int = 1024, dim: int = 1) -> Workload:
    name = "dim_0" if dim == 0 else "one_row" if length == elements else f"rows_of_{length}"
    length = min(length, elements)
    return Workload(name, [elements // length, length], dim, "none")


def _usual(elements: int) -> list[tuple[str, Workload]]:
    flat = Workload("reduction_none", [elements], 0, "none")
    return [
        *((op, flat) for op in _LOSSES),
        ("softmax", _rows(elements, dim=0)),
        *((op, _rows(elements)) for op in _OVER_ROWS),
        *(
            ("segment_reduce", Workload(f"{reduce}_of_64", [elements], 0, "none", reduce, 64, 64))
            for reduce in ("sum", "max")
        ),
    ]


def _headline() -> Iterator[Trial]:
    for dtype in ("float32", "float64"):
        yield from (Trial(op, dtype, "large", workload) for op, workload in _usual(_LARGE))
    for dtype in ("complex64", "complex128"):
        yield Trial("logcumsumexp", dtype, "large", _rows(_LARGE_COMPLEX))


def _cliffs() -> Iterator[Trial]:
    for dtype in _NARROW:
        yield from (Trial(op, dtype, "cache", workload) for op, workload in _usual(_IN_CACHE))
        for length in (8, 50257, _LARGE):
            yield from (Trial(op, dtype, "large", _rows(_LARGE, length)) for op in _OVER_ROWS)
        if dtype != "float32":
            yield from (Trial(op, dtype, "large", workload) for op, workload in _usual(_LARGE))
    for op, workload in _usual(_LARGE):
        if op in _LOSSES:
            yield Trial(op, "float32", "large", workload, "underflowing")
        elif op in _EXPONENTIAL and workload.dim == 1:
            yield from (Trial(op, "float32", "large", workload, each) for each in _HARD_INPUTS)
            yield Trial(op, "float32", "large", _rows(_LARGE, _LARGE), threads=2)
        if op in (*_LOSSES, *_EXPONENTIAL):
            yield Trial(op, "float32", "large", workload, threads=2)
    yield from (Trial(op, "float32", "tiny", workload) for op, workload in _usual(_TINY))


def trials(profile: Profile) -> list[Trial]:
    return [*_headline(), *(_cliffs() if profile == Profile.NIGHTLY else ())]
