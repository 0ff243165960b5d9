"""Writes a call through lastbit/subject.h as a C program."""

import itertools
import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from lastbit import _core
from lastbit._kernels.calls import OPTION_KINDS
from lastbit._kernels.libraries import numpy_dtype
from lastbit._kernels.runtime import get_include
from lastbit._names import SIGNATURES
from lastbit._subjects.adapter import Array, Placement, view
from lastbit_results.schema import Witness

_MOST_LINES = 300
# The type of the numbers in an array's memory, and DLPack's code. C has no portable floats below 32
# bits, and DLPack names the float8 codes only from 1.1 on.
_TYPES = {
    "float8_e4m3fn": ("uint8_t", "10"),
    "float8_e5m2": ("uint8_t", "12"),
    "float16": ("uint16_t", "kDLFloat"),
    "bfloat16": ("uint16_t", "kDLBfloat"),
    "float32": ("float", "kDLFloat"),
    "float64": ("double", "kDLFloat"),
    "complex64": ("float", "kDLComplex"),
    "complex128": ("double", "kDLComplex"),
    "int32": ("int32_t", "kDLInt"),
    "int64": ("int64_t", "kDLInt"),
}
_STORED = {
    "uint8_t": "u1",
    "uint16_t": "u2",
    "float": "f4",
    "double": "f8",
    "int32_t": "i4",
    "int64_t": "i8",
}


def _literal(value: object) -> str:
    if isinstance(value, str):
        escaped = (
            chr(b) if 32 <= b < 127 and b not in b'"?\\' else f"\\{b:03o}"
            for b in os.fsencode(value)
        )
        return f'"{"".join(escaped)}"'
    if isinstance(value, float):
        return _core.to_hex(value).replace("nan", "NAN").replace("inf", "INFINITY")
    return str(int(value)) if isinstance(value, int) else str(value)


def _memory(place: Placement, saved: dict[str, Any]) -> Array:
    """An array's memory as C sees it, with zeros around the elements."""
    memory = np.zeros(place["size"], np.uint8)
    elements = view(place, memory)
    if "values" in saved:
        elements[...] = np.reshape(saved["values"], elements.shape)
    for part in saved.keys() & {"real", "imag"}:
        values = np.reshape(list(map(float.fromhex, saved[part])), elements.shape)
        (getattr(elements, part) if "imag" in saved else elements)[...] = values
    return memory.view(_STORED[_TYPES[place["dtype"]][0]])


def _array(place: Placement, saved: dict[str, Any]) -> Iterator[str]:
    name, (number, code), memory = place["name"], _TYPES[place["dtype"]], _memory(place, saved)
    yield f"static {number} {name}_memory[{len(memory)}];"
    start = 0
    for value, run in itertools.groupby(map(_literal, memory.tolist())):
        end = start + len(list(run))
        if value not in ("0", "0x0p+0"):
            loop, index = f"for (int i = {start}; i < {end}; ++i) ", "i"
            if end == start + 1:
                loop, index = "", str(start)
            yield f"{loop}{name}_memory[{index}] = {value};"
        start = end
    # C has no empty arrays.
    shape, strides = (", ".join(map(str, place[key] or [0])) for key in ("shape", "strides"))
    yield f"int64_t {name}_shape[] = {{{shape}}}, {name}_strides[] = {{{strides}}};"
    data, bits = (
        f"(char*){name}_memory + {place['origin']}",
        8 * numpy_dtype(place["dtype"]).itemsize,
    )
    yield (
        f"DLTensor {name} = {{{data}, {{kDLCPU, 0}}, {len(place['shape'])}, {{{code}, {bits}, 1}}, "
        f"{name}_shape, {name}_strides, 0}};"
    )


def _call(op: str, node: dict[str, Any]) -> Iterator[str]:
    inputs = SIGNATURES[op].inputs
    yield f"DLTensor inputs[] = {{{', '.join(inputs)}}};"
    yield "static struct lastbit_call call;"
    fields = {"op": _literal(op), "inputs": "inputs", "input_count": str(len(inputs))}
    fields |= {name: f"&{name}" for name in ["output", *node["arguments"]] if name not in inputs}
    for name, value in {"reduction": "mean", **node["attributes"]}.items():
        if OPTION_KINDS[name] == "integers":
            yield f"int64_t {name}[] = {{{', '.join(map(str, value or [0]))}}};"
            fields |= {name: name, f"{name}_count": str(len(value))}
        elif OPTION_KINDS[name] == "optional real":
            yield f"double {name} = {_literal(value)};"
            fields[name] = f"&{name}"
        else:
            fields[name] = _literal(value)
    yield from (f"call.{name} = {value};" for name, value in fields.items())


def _result(place: Placement, witness: Witness) -> str:
    number = _TYPES[place["dtype"]][0]
    size = numpy_dtype(place["dtype"]).itemsize
    offset = place["origin"] + size * sum(
        map(math.prod, zip(witness["index"], place["strides"], strict=True))
    )
    index = offset // np.dtype(_STORED[number]).itemsize + (witness["part"] in ("imag", "phase"))
    remark = f"{witness['got']}, but should round to {witness['rounded']}"
    if number.startswith("uint"):
        return f'printf("%#x\\n", output_memory[{index}]); /* the bits of {remark} */'
    return f'printf("%a\\n", (double)output_memory[{index}]); /* gives {remark} */'


def write(call: _core.TestCase, library: str, symbol: str, witness: Witness) -> str:
    """Nothing if the inputs are too long to list."""
    record, places = call.record(), call.placements()
    arrays = itertools.chain.from_iterable(map(_array, places, [*record["inputs"], {}]))
    body = list(itertools.islice(arrays, _MOST_LINES))
    if len(body) == _MOST_LINES:
        return ""
    body += [
        *_call(call.name, record["nodes"][0]),
        f"void* library = dlopen({_literal(library)}, RTLD_NOW);",
        f"void* subject = dlsym(library, {_literal(symbol)});",
        "const char* error = ((struct lastbit_subject*)subject)->run(&call);",
        "if (error) puts(error);",
        *([] if witness["message"] else [_result(places[-1], witness)]),
    ]
    headers = ["<dlfcn.h>", "<math.h>", "<stdio.h>", f'"{get_include()}/lastbit/subject.h"']
    lines = [*(f"#include {header}" for header in headers), "", "int main(void) {"]
    return "\n".join([*lines, *(f"  {line}" for line in body), "}"])
