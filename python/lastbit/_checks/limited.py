"""The families' cases and a sweep's blocks, for a subject that takes only some inputs."""

import itertools
import math
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lastbit import _core
from lastbit._checks import cases
from lastbit._names import Profile, case_count
from lastbit._subjects import fitting, limits
from lastbit._subjects.adapter import Array
from lastbit._subjects.intake import Intake, parts_of
from lastbit._subjects.limits import Limits
from lastbit_results import store
from lastbit_results.faults import FATAL
from lastbit_results.formatting import printable

OUTSIDE = "it was not called, since the input is outside its limits"
"""Begins the one omission of a shard that had nothing for the subject."""

_DENSE = {"order": [], "steps": [], "offset": 0}
# What a family's quick cases may grow to, where short rows must be made long.
_ELEMENTS_PER_FAMILY = 1 << 17


def _array(record: Mapping[str, Any]) -> Array:
    if "values" in record:
        return np.array(record["values"], np.int64).reshape(record["shape"])
    array = np.empty(record["shape"], np.complex128 if "imag" in record else np.float64)
    for part, key in zip(parts_of(array), ("real", "imag"), strict=False):
        part[...] = np.fromiter(map(float.fromhex, record[key]), np.float64).reshape(part.shape)
    return array


def _values(array: Array) -> dict[str, Any]:
    if array.dtype.kind == "i":
        return {"shape": array.shape, "values": array.ravel().tolist()}
    parts = zip(("real", "imag"), parts_of(array), strict=False)
    return {"shape": array.shape} | {k: [x.hex() for x in v.ravel().tolist()] for k, v in parts}


def call_in(record: Mapping[str, Any]) -> fitting.Call:
    arrays = {each["name"]: _array(each) for each in record["inputs"]}
    return fitting.Call(arrays, record["nodes"][0]["attributes"])


def _first_input(case: _core.TestCase) -> Array:
    return _array(case.record()["inputs"][0])


def with_call(record: Mapping[str, Any], call: fitting.Call) -> _core.TestCase:
    """The case, with dense arrays."""
    inputs = [x | _values(call.arrays[x["name"]]) | {"layout": _DENSE} for x in record["inputs"]]
    nodes = [record["nodes"][0] | {"attributes": call.attributes}]
    return _core.TestCase({**record, "nodes": nodes, "inputs": inputs, "output_layouts": [_DENSE]})


def _stand_ins(case: _core.TestCase) -> dict[str, Array]:
    """Arrays with its shapes and strides, whose values must not be read."""
    one = {True: np.zeros(1, np.int8), False: np.zeros(1, np.uint8)}
    return {
        place["name"]: np.lib.stride_tricks.as_strided(
            one[place["dtype"].startswith("int")], place["shape"], place["strides"]
        )
        for place in case.placements()
    }


def _allowed_layout(intake: Intake, rank: int, is_plain: bool) -> dict[str, Any]:
    """Dense if that is allowed and wanted, and otherwise one of the others that are."""
    allowed = intake.limits.layouts or ("contiguous", "strided")
    if "contiguous" in allowed and (is_plain or allowed == ("contiguous",)):
        return _DENSE
    if "strided" in allowed:
        return _DENSE | {"steps": [2] * rank}
    return _DENSE | {"order": list(reversed(range(rank)))}


def objection_to(case: _core.TestCase, intake: Intake) -> str | None:
    """Why a call of a named op is outside the limits."""
    arrays, attributes = _stand_ins(case), case.program["nodes"][0]["attributes"]
    shapes = {name: array.shape for name, array in arrays.items()}
    found = intake.shape_objection(case.name, shapes, attributes) or intake.layout_objection(arrays)
    if found or not intake.limits.values:
        return found
    return intake.value_objection(case.name, call_in(case.record()).arrays)


def limits_saved_in(path: Path, subject: str) -> Limits:
    """Those of a case that was saved for this subject, whose file may have moved since."""
    saved = cases.read(path) if path.exists() else {}
    if str(saved.get("subject")).rpartition(":")[2] != subject.rpartition(":")[2]:
        return Limits()
    try:
        return limits.from_record(saved.get("limits", {}))
    except ValueError as error:
        raise store.damaged(path, f"is damaged at limits: {printable(str(error))}") from None


def outside(reason: str) -> _core.Summary:
    summary = _core.Summary()
    summary.leave_unchecked(f"{OUTSIDE}: {reason}")
    return summary


def is_outside(summary: _core.Summary) -> bool:
    omissions = [] if summary.calls else summary.record()["omissions"]
    return any(each.startswith(OUTSIDE) for each in omissions)


@dataclass(frozen=True)
class FittedFamily:
    """A family's cases, or a sweep's blocks, each as the calls that a limited subject gets for it.

    A witness's case_index counts the first call of every case, then the second, and so on.
    """

    op: str
    dtype: str
    name: str
    seed: int
    intake: Intake

    @cached_property
    def _counts(self) -> tuple[int, int]:
        """Of its quick cases, and of all."""
        if self.name == "sweep":
            return (_core.sweep_blocks(self.op, self.dtype),) * 2
        (family,) = (f for f in _core.families(self.op, self.dtype) if f.name == self.name)
        return case_count(self.op, family, Profile.QUICK), case_count(
            self.op, family, Profile.NIGHTLY
        )

    def original(self, index: int) -> _core.TestCase:
        return _core.make_test_case(self.op, self.dtype, self.name, self.seed, index)

    def _laid_out(self, case: _core.TestCase, is_plain: bool) -> _core.TestCase:
        if is_plain and not self.intake.layout_objection(_stand_ins(case)):
            return case
        record = case.record()
        layouts = [
            _allowed_layout(self.intake, len(p["shape"]), is_plain) for p in case.placements()
        ]
        for each, layout in zip(record["inputs"], layouts, strict=False):
            each["layout"] = _DENSE if "values" in each else layout
        return _core.TestCase(record | {"output_layouts": layouts[-1:]})

    def is_taken(self, case: _core.TestCase) -> bool:
        """Whether the subject is given the case as it is."""
        shapes = {place["name"]: place["shape"] for place in case.placements()}
        attributes = case.program["nodes"][0]["attributes"]
        is_sound = not fitting.needs_reshaping(self.op, shapes, attributes, self.intake)
        return is_sound and not objection_to(case, self.intake)

    def fitted(self, case: _core.TestCase, index: int) -> list[_core.TestCase]:
        if self.is_taken(case):
            return [case]
        record = case.record()
        seed = self.seed, zlib.crc32(self.name.encode()), index
        dtype, elements = record["inputs"][0]["dtype"], _ELEMENTS_PER_FAMILY // self._counts[0]
        calls = fitting.fit(self.op, dtype, call_in(record), self.intake, seed, elements)
        is_plain = not any(any(each["layout"].values()) for each in record["inputs"])
        made = (self._laid_out(with_call(record, call), is_plain) for call in calls)
        return [each for each in made if not self.intake.layout_objection(_stand_ins(each))]

    def swept(self, block: int) -> Iterator[_core.TestCase]:
        """Every input of the block that is within the limits."""
        record = self.original(block).record()
        for call in fitting.all_inside(self.op, call_in(record), self.intake):
            case = self._laid_out(with_call(record, call), True)
            if not self.intake.layout_objection(_stand_ins(case)):
                yield case

    def call(self, witness: _core.Witness) -> _core.TestCase:
        """The one in which it was found."""
        piece, index = divmod(witness.case_index, self._counts[1])
        if self.name != "sweep":
            return self.fitted(self.original(index), index)[piece]
        # The screen knows only the block.
        calls, record = list(self.swept(index)), witness.record()
        value = math.nan if record["message"] else float.fromhex(record["inputs"]["input"][0])
        holding = (x for x in calls if value.hex() in map(float.hex, _first_input(x).flat))
        return calls[piece] if record["message"] else next(holding, calls[piece])

    def _share_inside(self, blocks: range) -> Iterator[float]:
        """For each block of a sweep: 0 if no value is allowed, 1 if all are, or else between."""
        if not self.intake.limits.values:
            yield from [1] * len(blocks)
            return
        record = self.original(blocks[0]).record()
        if record["inputs"][0]["dtype"] != "float32":
            calls = (call_in(self.original(block).record()) for block in blocks)
            yield from (fitting.is_inside(self.op, x.arrays, self.intake).mean() for x in calls)
            return
        # A second input is constant over 2^16 blocks, and so over a shard.
        arrays, codes = call_in(record).arrays, np.arange(_core.SWEEP_BLOCK, dtype=np.uint32)
        for block in blocks:
            with np.errstate(invalid="ignore"):
                values = (codes + (block * len(codes)) % 2**32).view(np.float32).astype(np.float64)
            yield fitting.is_inside(self.op, arrays | {"input": values}, self.intake).mean()

    def sweep(
        self, blocks: range, subject: _core.SubjectUnderTest, in_tiles: _core.SubjectUnderTest
    ) -> _core.Summary:
        """Whole blocks are screened as usual. MPFR grades what is allowed of the others."""
        (size,) = self.original(blocks[0]).placements()[0]["shape"]
        is_dense = "contiguous" in (self.intake.limits.layouts or ["contiguous"])
        can_tile = is_dense and fitting.tiling(self.op, size, self.intake)
        wholes = (None if not x else x == 1 and bool(can_tile) for x in self._share_inside(blocks))
        total, first = _core.Summary(), blocks.start
        for is_whole, run in itertools.groupby(wholes):
            some = range(first, first := first + len(list(run)))
            if is_whole:
                total.merge(_core.sweep(self.op, self.dtype, some.start, some.stop, in_tiles))
            elif is_whole is not None and not is_outside(part := self.grade(some, subject)):
                total.merge(part)
        return total if total.calls else outside("none of the values is allowed")

    def grade(self, indices: range, subject: _core.SubjectUnderTest) -> _core.Summary:
        total, reason = _core.Summary(), "none of them can be made to fit"
        for position, index in enumerate(indices):
            case = self.original(index)
            calls = self.swept(index) if self.name == "sweep" else self.fitted(case, index)
            for piece, call in enumerate(calls):
                if call is case:
                    # This keeps the family's chart.
                    alone = _core.CaseRange(
                        self.op, self.dtype, self.name, self.seed, index, index + 1, 1
                    )
                    (summary,) = alone.grade([subject])
                else:
                    summary = _core.replay(call, subject)
                    summary.attribute_to(self.name, piece * self._counts[1] + index)
                total.merge(summary)
                if lost_its_process(summary):
                    record = total.record()
                    record["lost_calls"] += len(indices) - position - 1
                    return _core.Summary(record)
            if not total.calls:
                reason = objection_to(case, self.intake) or reason
        return total if total.calls else outside(reason)


def lost_its_process(summary: _core.Summary) -> bool:
    return bool(summary.faults.keys() & FATAL)
