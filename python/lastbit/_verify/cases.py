"""A failure of `verify` as a saved case: version 3 of the format in docs/results.md.

It holds the program, so a replay needs neither the reference nor a trace.
"""

import base64
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired

import numpy as np
import torch
from pydantic import Field, FiniteFloat
from torch import Tensor
from typing_extensions import TypedDict

from lastbit._checks.cases import FORMAT
from lastbit._core import Unavailable
from lastbit._graph import NOISE_LIMIT
from lastbit._verify import calls
from lastbit._verify.kernel import dtype_name
from lastbit._verify.program import Program, Step
from lastbit._verify.reference import Expectation, Output
from lastbit_results import store
from lastbit_results.formats import Document
from lastbit_results.formatting import printable

MOST_BYTES = 1 << 28
"""Of the tensors in one case, before they are compressed."""

_Count = Annotated[int, Field(ge=0, lt=2**40)]


class _Step(TypedDict):
    op: str
    operands: list[_Count]
    shape: list[_Count]
    rounding: NotRequired[tuple[float, float, float]]
    weight: NotRequired[float]
    is_integer: NotRequired[bool]
    truncates: NotRequired[bool]
    strides: NotRequired[list[_Count]]
    offset: NotRequired[_Count]
    values: NotRequired[str]


class _Output(TypedDict):
    name: str
    dtype: str
    step: _Count


class _Formula(TypedDict):
    words: str
    is_ordinary: bool
    sizes: NotRequired[dict[str, int]]
    names: list[str]
    arguments: list[Any]
    steps: list[_Step]
    outputs: list[_Output]
    gradients: dict[str, Any] | None
    leaves: list[str]


class _File(TypedDict):
    subject: str
    kind: str
    arrays: NotRequired[Literal["torch", "torch:cuda", "numpy", "jax"]]
    noise: NotRequired[Annotated[FiniteFloat, Field(gt=0)]]
    state: dict[str, Any]
    formulas: Annotated[list[_Formula], Field(min_length=1)]


@dataclass(frozen=True)
class Case:
    subject: str
    kind: str
    names: list[str]
    state: dict[str, Tensor]
    """The parameters and buffers of a kernel that is a module."""
    calls: list[tuple[calls.Input, Expectation]]
    """In order. The last failed, and one before it shows up a cached result."""
    arrays: str
    limit: float
    """Of error over noise."""


def pack(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 1)).decode()


def _unpack(text: str) -> bytearray:
    stream = zlib.decompressobj()
    content = stream.decompress(base64.b64decode(text, validate=True), MOST_BYTES)
    if not stream.eof:
        raise ValueError("a tensor is cut short, or too large")
    return bytearray(content)


def bytes_of(x: Tensor) -> bytes:
    return calls.span(x).cpu().resolve_conj().view(torch.uint8).numpy().tobytes()


def _encode(value: Any) -> Any:
    """JSON has no tuples, infinities or dtypes, so all but its own scalars name their type."""
    if isinstance(value, Tensor):
        layout = {"shape": value.shape, "strides": value.stride(), "offset": value.storage_offset()}
        kind = {"dtype": dtype_name(value.dtype), "device": value.device.type}
        return {"tensor": {**kind, **layout, "bytes": pack(bytes_of(value))}}
    if isinstance(value, list | tuple):
        return {"list" if isinstance(value, list) else "tuple": [_encode(each) for each in value]}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: _encode(each) for key, each in value.items()}}
    if isinstance(value, float):
        return {"float": value.hex()}
    if isinstance(value, torch.dtype):
        return {"dtype": dtype_name(value)}
    if value is None or isinstance(value, int | str):
        return value
    raise ValueError(f"a case cannot hold an argument of type {type(value).__name__}")


def _dtype(name: str) -> torch.dtype:
    if not isinstance(dtype := vars(torch).get(name), torch.dtype):
        raise ValueError(f"there is no dtype {name!r}")
    return dtype


def _tensor(fields: dict[str, Any]) -> Tensor:
    content, dtype = _unpack(fields["bytes"]), _dtype(fields["dtype"])
    flat = torch.frombuffer(content, dtype=dtype) if content else torch.empty(0, dtype=dtype)
    if fields["device"] == "cuda" and not torch.cuda.is_available():
        raise Unavailable("the case has tensors on a GPU, and there is none here")
    flat = flat.to(fields["device"], copy=True)
    return flat.as_strided(fields["shape"], fields["strides"], fields["offset"] if content else 0)


_DECODERS: dict[str, Any] = {
    "tensor": _tensor,
    "list": lambda values: [_decode(each) for each in values],
    "tuple": lambda values: tuple(_decode(each) for each in values),
    "dict": lambda values: {key: _decode(each) for key, each in values.items()},
    "float": float.fromhex,
    "dtype": _dtype,
}


def _decode(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    return _DECODERS[kind](content)


def _encode_step(step: Step) -> Document:
    plain = vars(Step(step.op, step.operands, step.shape))
    fields = {
        name: value
        for name, value in vars(step).items()
        if name != "values" and (name in _Step.__required_keys__ or value != plain[name])
    }
    return fields if step.values is None else fields | {"values": pack(step.values.tobytes())}


def _encode_call(given: calls.Input, expected: Expectation, names: list[str]) -> Document:
    return {
        "words": given.words,
        "is_ordinary": given.is_ordinary,
        "sizes": given.sizes,
        "names": names,
        "arguments": [_encode(each) for each in given.arguments],
        "steps": [_encode_step(step) for step in expected.program.steps],
        "outputs": [
            {"name": output.name, "dtype": dtype_name(output.dtype), "step": step}
            for output, step in zip(expected.outputs, expected.program.outputs, strict=True)
        ],
        "gradients": None if expected.gradients is None else _encode(expected.gradients),
        "leaves": expected.leaves,
    }


def encode(case: Case) -> Document:
    """Raises ValueError for what a case cannot hold."""
    tensors = calls.tensors_of([case.state, [given.arguments for given, _ in case.calls]])
    steps = [step for _, expected in case.calls for step in expected.program.steps]
    size = sum(calls.span(x).nbytes for x in tensors)
    if size + sum(step.values.nbytes for step in steps if step.values is not None) > MOST_BYTES:
        raise ValueError(f"a case holds at most {MOST_BYTES >> 20} MiB")
    return {
        "subject": case.subject,
        "kind": case.kind,
        "arrays": case.arrays,
        "noise": case.limit,
        "state": {name: _encode(x) for name, x in case.state.items()},
        "formulas": [_encode_call(given, expected, case.names) for given, expected in case.calls],
    }


def _decode_call(formula: _Formula) -> tuple[calls.Input, Expectation]:
    steps = []
    for saved in formula["steps"]:
        fields: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()}
        values = {"values": np.frombuffer(_unpack(saved["values"]))} if "values" in saved else {}
        steps.append(Step(**fields | values))
    program = Program(steps, [each["step"] for each in formula["outputs"]])
    _ = program.graph
    outputs = [
        Output(printable(each["name"]), steps[each["step"]].shape, _dtype(each["dtype"]))
        for each in formula["outputs"]
    ]
    arguments = tuple(_decode(each) for each in formula["arguments"])
    known = calls.named_tensors(arguments, formula["names"])
    if any(name not in known and not name.startswith("parameter ") for name in formula["leaves"]):
        raise ValueError("it has the gradient of something that is not an input")
    words, sizes = printable(formula["words"]), formula.get("sizes", {})
    given = calls.Input(words, arguments, is_ordinary=formula["is_ordinary"], sizes=sizes)
    return given, Expectation(outputs, program, _decode(formula["gradients"]), formula["leaves"])


def load(path: Path, document: Document) -> Case:
    saved = store.validated(path, document, _File, FORMAT)
    try:
        state = {name: _decode(x) for name, x in saved["state"].items()}
        made = [_decode_call(formula) for formula in saved["formulas"]]
    except Unavailable:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, RuntimeError, zlib.error) as error:
        raise store.damaged(path, f"is damaged at formulas: {printable(str(error))}") from None
    names = [printable(name) for name in saved["formulas"][-1]["names"]]
    arrays, limit = saved.get("arrays", "torch"), saved.get("noise", NOISE_LIMIT)
    return Case(saved["subject"], saved["kind"], names, state, made, arrays, limit)
