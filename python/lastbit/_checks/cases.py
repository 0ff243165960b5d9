"""Saved cases, for `lastbit replay`. docs/results.md describes the file.

A call of a named op is written in version 1 of the format, which is shorter and which every release
reads. Version 2 holds any program of named ops. Version 3 adds the formulas that `verify` saves.
Version 4 adds float8, and a named op's output in another dtype than its inputs.
"""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NotRequired

from pydantic import Field, StrictBool, StrictInt, TypeAdapter
from typing_extensions import TypedDict

from lastbit import _core
from lastbit._kernels.calls import OPTION_KINDS
from lastbit._kernels.libraries import MOST_DIMS
from lastbit._names import FLOAT8_DTYPES, SIGNATURES, split_dtypes
from lastbit._subjects import limits
from lastbit._subjects.client import Allowance, Noise
from lastbit_results import store
from lastbit_results.formats import Document, Format
from lastbit_results.formatting import printable

_DENSE = {"order": [], "steps": [], "offset": 0}
_ALWAYS_WRITTEN = {"dim": [], "keepdim": False, "reduction": "mean"}


class _Layout(TypedDict):
    order: list[int]
    steps: list[int]
    offset: int


class _Values(TypedDict):
    shape: list[int]
    real: NotRequired[list[str]]
    imag: NotRequired[list[str]]
    values: NotRequired[list[int]]


class _Integers(_Values):
    dtype: str


class _Input(_Integers):
    name: str
    layout: _Layout


_Attribute = StrictBool | StrictInt | str | list[int]


class _Node(TypedDict):
    op: str
    arguments: dict[str, str]
    attributes: dict[str, _Attribute]
    output: str


class Call(TypedDict):
    name: str
    nodes: list[_Node]
    inputs: list[_Input]
    output_layouts: list[_Layout]
    output_dtype: NotRequired[str]


class _NamedCall(TypedDict):
    op: str
    dtype: str
    options: dict[str, _Attribute | _Integers]
    inputs: list[_Values]
    layouts: list[_Layout]


class _Version1(TypedDict):
    call: _NamedCall


class _File(TypedDict):
    subject: str
    ulps: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None
    noise: NotRequired[Annotated[float, Field(gt=0, allow_inf_nan=False)]]
    kind: str
    call: Call


def _as_program(document: Document) -> Document:
    """The migration from version 1. What does not fit the op is left for decode() to refuse."""
    call: Any = TypeAdapter(_Version1).validate_python(document)["call"]
    op, options, arrays = call["op"], call["options"], call["inputs"]
    names, taken = (SIGNATURES[op].inputs, SIGNATURES[op].options) if op in SIGNATURES else ([], [])
    layouts = call["layouts"] or [_DENSE] * (len(arrays) + 1)
    names = [*names, *(f"input_{index}" for index in range(len(names), len(arrays)))]
    inputs: Any = [
        {**array, "name": name, "dtype": call["dtype"], "layout": layout}
        for name, array, layout in zip(
            names, arrays, layouts + [_DENSE] * len(arrays), strict=False
        )
    ]
    given = {name: value for name, value in options.items() if name in taken}
    for name in [name for name, value in given.items() if isinstance(value, dict)]:
        inputs.append({**given.pop(name), "name": name, "layout": _DENSE})
    arguments = {array["name"]: array["name"] for array in inputs}
    node: Any = {"op": op, "arguments": arguments, "attributes": given, "output": "output"}
    outputs = layouts[len(arrays) :]
    return {**document, "call": Call(name=op, nodes=[node], inputs=inputs, output_layouts=outputs)}


FORMAT = Format([_as_program, lambda document: document])
"""As far as the formulas of `verify` need it."""
_LATEST = Format([*FORMAT.migrations, lambda document: document])


def _as_named_op(call: Any) -> Document:
    (node,) = call["nodes"]
    count = len(SIGNATURES[call["name"]].inputs)
    arrays, integers = call["inputs"][:count], call["inputs"][count:]
    one = _core.to_hex(1)
    options = {
        name: value
        for name, value in node["attributes"].items()
        if not (OPTION_KINDS[name] == "real" and value == one)
    }
    for each in integers:
        options[each["name"]] = {key: each[key] for key in ("dtype", "shape", "values")}
    layouts = [*(array["layout"] for array in arrays), *call["output_layouts"]]
    return {
        "op": call["name"],
        "dtype": arrays[0]["dtype"],
        "options": _ALWAYS_WRITTEN | options,
        "inputs": [{k: v for k, v in a.items() if k in ("shape", "real", "imag")} for a in arrays],
        "layouts": layouts if any(layout != _DENSE for layout in layouts) else [],
    }


def encode(call: _core.TestCase) -> Any:
    """As a Call. JSON has no infinities, so real attributes are hex floats too."""
    record = call.record()
    for attributes in (node["attributes"] for node in record["nodes"]):
        attributes |= {k: _core.to_hex(v) for k, v in attributes.items() if isinstance(v, float)}
    return record


def _decoded_attributes(node: _Node) -> dict[str, Any]:
    reals = {name for name, kind in OPTION_KINDS.items() if kind.endswith("real")}
    return _core.default_attributes(_core.signature(node["op"])) | {
        name: _core.parse_number(str(value)) if name in reals else value
        for name, value in node["attributes"].items()
    }


def decode(call: Call) -> _core.TestCase:
    """Raises ValueError unless it is a sound call."""
    if call["name"] in SIGNATURES and [node["op"] for node in call["nodes"]] != [call["name"]]:
        raise ValueError(f"the program is named after the op {call['name']}, but is not that op")
    nodes = [{**node, "attributes": _decoded_attributes(node)} for node in call["nodes"]]
    return _core.TestCase({**call, "nodes": nodes})


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class SavedCase:
    subject: str
    allowance: Allowance
    """Only ULP and noise are saved. Anything else stands for the subject's default."""
    kind: str
    call: _core.TestCase
    given: limits.Limits = field(default_factory=limits.Limits)
    """The limits that flags gave, without which its subject may not be callable."""

    @cached_property
    def version(self) -> int:
        """The earliest that can hold it."""
        given, wanted = split_dtypes(self.call.dtype)
        if given != wanted or any(x["dtype"] in FLOAT8_DTYPES for x in self.call.placements()):
            return 4
        return 1 if self.call.name in SIGNATURES else 2

    @cached_property
    def content(self) -> Document:
        ulps = None if isinstance(self.allowance, str | Noise) else self.allowance
        noise = {"noise": self.allowance.times} if isinstance(self.allowance, Noise) else {}
        call = encode(self.call)
        call = _as_named_op(call) if self.version == 1 else call
        saved = {"subject": self.subject, "ulps": ulps, **noise, "kind": self.kind, "call": call}
        record = limits.to_record(self.given)
        return saved | ({"limits": record} if record else {})

    @cached_property
    def file_name(self) -> str:
        """It depends on the contents alone, so that saving a case never replaces another."""
        return f"{self.call.name}-{self.call.dtype}-{self.kind}-{digest(self.content)[:10]}.json"

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if not (path := folder / self.file_name).exists():
            store.write(path, self.content, self.version)


def read(path: Path) -> Document:
    """A case of any kind, in the current version."""
    return store.read(path, Document, _LATEST)


def load(path: Path, document: Document | None = None) -> SavedCase:
    """A case of named ops. `document` is what read() gave, if that was called."""
    case = store.validated(path, document or read(path), _File, _LATEST)
    try:
        call = decode(case["call"])
    except ValueError as error:
        raise store.damaged(path, f"is damaged at call: {printable(str(error))}") from None
    if any(len(each["shape"]) > MOST_DIMS for each in case["call"]["inputs"]):
        raise store.damaged(path, f"has an input of more than {MOST_DIMS} dims")
    allowance = Noise(case["noise"]) if "noise" in case else case["ulps"]
    return SavedCase(case["subject"], allowance, case["kind"], call)
