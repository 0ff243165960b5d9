"""The subcommand `grade`."""

import json as json_module
import re
from enum import StrEnum
from typing import Annotated, Any

import typer

from lastbit import _core, _files, _grading
from lastbit._calls import make_call
from lastbit._names import SIGNATURES, choose, dtype_name
from lastbit.cli import options
from lastbit.cli.findings import finish_with_summary


class ByteOrder(StrEnum):
    LITTLE = "little"
    BIG = "big"


class Order(StrEnum):
    C = "C"
    F = "F"


def _shape(text: str) -> tuple[int, ...]:
    sizes = re.sub(r"[(),x\[\]]", " ", text.lower()).split()
    if not all(size.isdecimal() for size in sizes):
        raise ValueError(f"--shape is {text!r}, but must be sizes such as 4,1024")
    return tuple(map(int, sizes))


def _read_inputs(op: str, specs: list[str], shape: str | None, raw: _files.RawFormat) -> list[Any]:
    names = SIGNATURES[op].inputs
    if len(specs) != len(names):
        raise ValueError(f"{op} takes one --input for each of: {', '.join(names)}")
    arrays = [_files.read(spec, name, raw) for spec, name in zip(specs, names, strict=True)]
    wanted = arrays[0].shape if shape is None else _shape(shape)
    if not _files.is_raw(specs[0]) and wanted != arrays[0].shape:
        raise ValueError(f"{specs[0]} has shape {arrays[0].shape}, but --shape says {wanted}")
    if _files.is_raw(specs[0]) and shape is None and "dim" in SIGNATURES[op].options:
        raise ValueError(f"{specs[0]} is raw, so give its --shape")
    for index, spec in enumerate(specs):
        if _files.is_raw(spec):
            is_single = index > 0 and arrays[index].size == 1
            arrays[index] = _files.shaped(arrays[index], () if is_single else wanted, spec, raw)
    return arrays


def _arguments(op: str, given: dict[str, Any], is_reduced: bool) -> dict[str, Any]:
    taken = SIGNATURES[op].options
    if extra := [name for name, value in given.items() if value and name not in taken]:
        raise ValueError(f"{op} takes no --{extra[0]}")
    defaults = {"dim": [-1], "keepdim": False, "reduction": "mean" if is_reduced else "none"}
    return {name: given[name] or defaults[name] for name in taken}


def grade(
    op: options.Op,
    inputs: Annotated[
        list[str],
        typer.Option("--input", metavar="FILE[:NAME]", help="Repeat it for an op with several."),
    ],
    output: Annotated[str, typer.Option(metavar="FILE[:NAME]")],
    target: Annotated[
        str | None, typer.Option(metavar="FILE[:NAME]", help="As a last --input.")
    ] = None,
    dim: Annotated[list[int] | None, typer.Option(help="May be repeated. [default: -1]")] = None,
    keepdim: Annotated[bool, typer.Option("--keepdim")] = False,
    reduction: Annotated[
        str | None, typer.Option(help="none, sum or mean. [default: none, or mean for one number]")
    ] = None,
    dtype: Annotated[str | None, typer.Option(help="Of raw files, and of 16-bit integers.")] = None,
    shape: Annotated[str | None, typer.Option(help="Of a raw input, as 4,1024.")] = None,
    byte_order: Annotated[ByteOrder, typer.Option(help="Of raw files.")] = ByteOrder.LITTLE,
    order: Annotated[Order, typer.Option(case_sensitive=False, help="Of raw files.")] = Order.C,
    ulps: Annotated[float | None, typer.Option(help="The budget in ULP. [default: none]")] = None,
    budget: options.Budget = None,
    json: options.Json = False,
) -> None:
    """Grade arrays that any program has saved: .npy, .npz, .safetensors or raw."""
    raw = _files.RawFormat(dtype and dtype_name(dtype), byte_order.value, order.value)
    arrays = _read_inputs(
        choose("op", op, SIGNATURES), [*inputs, target] if target else inputs, shape, raw
    )
    got = _files.read(output, "output", raw)
    is_reduced = got.ndim == 0 or (_files.is_raw(output) and got.size == 1)
    arguments = _arguments(op, {"dim": dim, "keepdim": keepdim, "reduction": reduction}, is_reduced)
    try:
        if _files.is_raw(output):
            expected = _core.graded_shape(make_call(op, arrays, **arguments)[0])
            got = _files.shaped(got, tuple(expected), output, raw)
        limits = {"ulps": ulps, "budget": budget and str(budget)}
        summary, graded_dtype = _grading.summarise(op, got, tuple(arrays), arguments, limits)
    except (TypeError, IndexError) as error:
        raise ValueError(str(error)) from None
    finish_with_summary(op, graded_dtype, json_module.loads(summary), json)
