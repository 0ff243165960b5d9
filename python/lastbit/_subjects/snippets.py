"""Writes a call as a small program that shows a fault without lastbit."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

from lastbit import _core
from lastbit._kernels.libraries import ML_DTYPES, numpy_dtype
from lastbit._names import SIGNATURES, unique
from lastbit._subjects import abi_snippets
from lastbit._subjects.adapter import Placement, Recipe
from lastbit_results.schema import Witness

_MOST_RUNS = 64


def _literal(number: str, dtype: str) -> str:
    text = _core.decimal(float.fromhex(number), dtype)
    return f"{text}.0" if text.lstrip("-").isdigit() else text


def _values(array: dict[str, Any], dtype: str) -> str | None:
    """A flat list with long runs written as products, or None if that would be too long."""
    if "values" in array:
        return str(array["values"]) if len(array["values"]) <= _MOST_RUNS else None
    elements = zip(array["real"], *([array["imag"]] if "imag" in array else []), strict=True)
    runs = [(parts, len(list(run))) for parts, run in itertools.groupby(elements)]
    if len(runs) > _MOST_RUNS:
        return None
    pieces = []
    for parts, count in runs:
        text = ", ".join(_literal(part, dtype) for part in parts)
        text = f"complex({text})" if len(parts) == 2 else text
        pieces.append(f"*[{text}] * {count}" if count > 4 else ", ".join([text] * count))
    return f"[{', '.join(pieces)}]"


def _array(values: str, shape: list[int], dtype: str, recipe: Recipe) -> str:
    reshaped = "" if len(shape) == 1 else f".reshape({tuple(shape)})"
    if recipe.arrays.startswith("torch"):
        device = ", device='cuda'" if recipe.arrays == "torch:cuda" else ""
        return f"torch.tensor({values}, dtype=torch.{dtype}{device}){reshaped}"
    name = f"ml_dtypes.{dtype}" if dtype in ML_DTYPES else f"np.{dtype}"
    array = f"np.array({values}, {name}){reshaped}"
    return f"jax.numpy.asarray({array})" if recipe.arrays == "jax" else array


def _laid_out(name: str, placement: Placement, recipe: Recipe) -> Iterator[str]:
    shape, strides = placement["shape"], placement["strides"]
    itemsize = numpy_dtype(placement["dtype"]).itemsize
    offset, size = placement["origin"] // itemsize, placement["size"] // itemsize
    if recipe.arrays == "numpy":
        memory = f"np.zeros({size}, {name}.dtype)"
        strides_in_bytes = f"[{name}.itemsize * step for step in {strides}]"
        where = f"{offset} * {name}.itemsize, {strides_in_bytes}"
        yield f"strided = np.ndarray({shape}, {name}.dtype, {memory}, {where})"
        yield f"strided[...] = {name}"
        yield f"{name} = strided"
    elif recipe.arrays != "jax" and min(strides, default=0) >= 0:
        memory = f"{name}.new_zeros({size})"
        yield f"{name} = {memory}.as_strided({shape}, {strides}, {offset}).copy_({name})"


def _saved_values(call: _core.TestCase, index: int, array: dict[str, Any], file: str) -> list[str]:
    """Lines that read an input from the saved case, and last an expression for its values."""
    # Only the first version of the file keeps integer arrays among the options.
    is_option = "values" in array and call.name in SIGNATURES and call.dtype in _core.dtypes()
    place = f"['options'][{array['name']!r}]" if is_option else f"['inputs'][{index}]"
    values = "list(map(float.fromhex, saved['real']))"
    if "imag" in array:
        values = f"list(map(complex, {values}, map(float.fromhex, saved['imag'])))"
    reading = f"saved = json.load(open({file!r}))['call']{place}"
    return [reading, "saved['values']" if "values" in array else values]


def _operands(call: _core.TestCase, recipe: Recipe, case_file: str) -> Iterator[str]:
    record = call.record()
    inputs = record["inputs"]
    layouts = [*(array["layout"] for array in inputs), *record["output_layouts"]]
    for index, place in enumerate(
        call.placements()[: None if recipe.fills_output else len(inputs)]
    ):
        name, shape, dtype = place["name"], place["shape"], place["dtype"]
        if index >= len(inputs):
            values = f"[nan] * {math.prod(shape)}"
        elif (listed := _values(inputs[index], dtype)) is not None:
            values = listed
        else:
            reading, values = _saved_values(call, index, inputs[index], case_file)
            yield reading
        yield f"{name} = {_array(values, shape, dtype, recipe)}"
        if any(layouts[index].values()):
            yield from _laid_out(name, place, recipe)


def _python(call: _core.TestCase, recipe: Recipe, witness: Witness, case_file: str) -> str:
    body = [*_operands(call, recipe, case_file), recipe.statement]
    if witness["message"]:
        outputs = ", ".join(node["output"] for node in call.program["nodes"])
        body.append(f"print({outputs})  # {ascii(witness['message'])[1:-1]}")
    else:
        place = f"{witness['output']}{witness['index'] or ''}"
        part = {"": "", "real": ".real", "imag": ".imag", "phase": ".imag"}[witness["part"]]
        got, rounded = (float.fromhex(number) for number in (witness["got"], witness["rounded"]))
        remark = f"gives {got}, where the correctly rounded result is {rounded}"
        body.append(f"print(float({place}{part}))  # {remark}")
    code = "\n".join(body)
    needs = {
        "import json": "json.load" in code,
        "from math import inf, nan": bool(re.search(r"\b(inf|nan)\b", "".join(body[:-1]))),
        "import ml_dtypes": "ml_dtypes." in code,
        "import numpy as np": "np." in code,
        "import torch": recipe.arrays.startswith("torch"),
        "import jax": recipe.arrays == "jax",
    }
    setup = recipe.setup.splitlines()
    imports = unique(line for line, is_needed in needs.items() if is_needed and line not in setup)
    if recipe.arrays == "jax":
        setup.append("jax.config.update('jax_enable_x64', True)")
    return "\n".join([*imports, *setup, "", code])


def _scalar_call(dtype: str, recipe: Recipe, witness: Witness) -> str:
    number = witness["inputs"]["input"][0]
    number = {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY"}.get(number, number)
    remark = (
        witness["message"] or f"gives {witness['got']}, but should round to {witness['rounded']}"
    )
    return (
        f"{recipe.setup}\n#include <stdio.h>\n\nint main(void) {{\n"
        f"  volatile {'float' if dtype == 'float32' else 'double'} x = {number};\n"
        f'  printf("%a\\n", (double){recipe.statement}); /* {remark} */\n}}'
    )


def write(call: _core.TestCase, recipe: Recipe, witness: Witness, case_file: str) -> str:
    """Inputs that are too long to list are read from `case_file`, in the current folder."""
    if recipe.language == "python":
        return _python(call, recipe, witness, case_file)
    if recipe.language == "abi":
        return abi_snippets.write(call, recipe.setup, recipe.statement, witness)
    return _scalar_call(call.dtype, recipe, witness)
