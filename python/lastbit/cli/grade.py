"""The subcommand `grade`."""

import re
import sys
from dataclasses import replace
from enum import StrEnum
from typing import Annotated, Any

import numpy as np
import typer

from lastbit import _core
from lastbit._files import arrays as files
from lastbit._grading.arrays import default_of, summarise
from lastbit._kernels.calls import integer, make_call
from lastbit._names import SIGNATURES, choose, single_dtype
from lastbit.cli import options
from lastbit.cli.dtypes import OutDtype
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


def _read_inputs(op: str, specs: list[str], shape: str | None, raw: files.RawFormat) -> list[Any]:
    """A raw gradient stays flat, since its shape depends on the other arguments."""
    names, first = SIGNATURES[op].inputs, SIGNATURES[op].primary
    if len(specs) != len(names):
        raise ValueError(f"{op} takes one --input for each of: {', '.join(names)}")
    arrays = [files.read(spec, name, raw) for spec, name in zip(specs, names, strict=True)]
    wanted = arrays[first].shape if shape is None else _shape(shape)
    if files.is_text(specs[first]):
        arrays[first] = files.shaped(arrays[first], wanted, specs[first], raw)
    if not files.is_raw(specs[first]) and wanted != arrays[first].shape:
        actual = arrays[first].shape
        raise ValueError(
            f"{specs[first]} has shape {actual}, but --shape says {wanted}; leave it out"
        )
    if files.is_raw(specs[first]) and shape is None and "dim" in SIGNATURES[op].options:
        raise ValueError(f"{specs[first]} is raw, so give its --shape")
    for index, spec in list(enumerate(specs))[first:]:
        if files.lacks_shape(spec):
            is_single = index > first and arrays[index].size == 1
            arrays[index] = files.shaped(arrays[index], () if is_single else wanted, spec, raw)
    return arrays


def _boundaries(name: str, spec: str | None) -> Any:
    if spec is None:
        return None
    if re.fullmatch(r"[-\d,\s]*", spec):
        return [integer(f"one of --{name}", int(each)) for each in re.findall(r"-?\d+", spec)]
    if files.is_raw(spec):
        raise ValueError(f"--{name} is {spec!r}, but must be integers such as 2,0,3 or a file")
    if files.is_text(spec):
        return np.atleast_1d(files.read(spec, name, files.RawFormat("int64")))
    return files.read(spec, name, files.RawFormat())


def _arguments(op: str, given: dict[str, Any], is_reduced: bool) -> dict[str, Any]:
    given = {name: value for name, value in given.items() if value is not None}
    taken = SIGNATURES[op].options
    if extra := [name for name in given if name not in taken]:
        raise ValueError(f"{op} takes no --{extra[0]}")
    if "reduce" in taken and "reduce" not in given:
        raise ValueError(f"{op} needs --reduce: sum, mean, min, max or prod")
    is_whole = "dim" in taken and is_reduced and default_of(op, "dim") is None
    defaults = {"dim": [] if is_whole else [-1], "reduction": "mean" if is_reduced else "none"}
    return {name: value for name, value in defaults.items() if name in taken} | given


def _result_shape(op: str, arrays: list[Any], arguments: dict[str, Any]) -> tuple[int, ...]:
    return tuple(_core.graded_shape(make_call(op, arrays, **arguments)))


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
    dim: Annotated[
        list[int] | None,
        typer.Option(help="May be repeated. [default: -1, or all if reduced to one number]"),
    ] = None,
    keepdim: Annotated[bool, typer.Option("--keepdim")] = False,
    reduction: Annotated[
        str | None, typer.Option(help="none, sum or mean. [default: none, or mean for one number]")
    ] = None,
    beta: Annotated[float | None, typer.Option(help="Of softplus. [default: 1]")] = None,
    correction: Annotated[float | None, typer.Option(help="Of var and std. [default: 1]")] = None,
    reduce: Annotated[
        str | None, typer.Option(help="Of segments: sum, mean, min, max or prod.")
    ] = None,
    lengths: Annotated[str | None, typer.Option(help="Of segments, as 2,0,3 or a file.")] = None,
    offsets: Annotated[str | None, typer.Option(help="In place of --lengths.")] = None,
    axis: Annotated[int | None, typer.Option(help="That segments cut. [default: 0]")] = None,
    initial: Annotated[float | None, typer.Option(help="Joins every segment.")] = None,
    dtype: Annotated[
        str | None, typer.Option(help="Of text, raw files and 8- or 16-bit integers.")
    ] = None,
    out_dtype: OutDtype = None,
    shape: Annotated[str | None, typer.Option(help="Of a text or raw input, as 4,1024.")] = None,
    byte_order: Annotated[ByteOrder, typer.Option(help="Of raw files.")] = ByteOrder.LITTLE,
    order: Annotated[Order, typer.Option(case_sensitive=False, help="Of raw files.")] = Order.C,
    ulps: Annotated[
        float | None, typer.Option(help="The budget in ULP. [default: by noise]")
    ] = None,
    budget: options.Budget = None,
    json: options.Json = False,
) -> None:
    """Grade arrays that any program has saved: .npy, .npz, .safetensors, text or raw."""
    raw = files.RawFormat(dtype and single_dtype(dtype), byte_order.value, order.value)
    arrays = _read_inputs(
        choose("op", op, SIGNATURES), [*inputs, target] if target else inputs, shape, raw
    )
    stored = replace(raw, dtype=single_dtype(out_dtype), is_out_dtype=True) if out_dtype else raw
    got = files.read(output, "output", stored)
    forward = op.removesuffix("_backward")
    result, result_file = (got, output) if forward == op else (arrays[0], inputs[0])
    is_reduced = result.ndim == 0 or (files.is_raw(result_file) and result.size == 1)
    given = {
        "dim": dim or None,
        "keepdim": keepdim or None,
        "reduction": reduction,
        "beta": beta,
        "correction": correction,
        "reduce": reduce,
        "lengths": _boundaries("lengths", lengths),
        "offsets": _boundaries("offsets", offsets),
        "axis": axis,
        "initial": initial,
    }
    arguments = _arguments(op, given, is_reduced)
    try:
        if forward != op and files.lacks_shape(inputs[0]):
            expected = _result_shape(forward, arrays[1:], arguments)
            arrays[0] = files.shaped(arrays[0], expected, inputs[0], raw)
        if files.lacks_shape(output):
            got = files.shaped(got, _result_shape(op, arrays, arguments), output, raw)
        limits = {"ulps": ulps, "budget": budget and str(budget)}
        summary, graded_dtype, _ = summarise(op, got, tuple(arrays), arguments, limits, out_dtype)
    except (TypeError, IndexError) as error:
        raise ValueError(str(error)) from None
    if not (summary.faults or summary.outputs):
        raise ValueError(f"{output} holds no values, so there is nothing to grade")
    if "wrong_dtype" in summary.faults and not out_dtype and "float" in got.dtype.name:
        print(f"lastbit: if {got.dtype} is meant, give --out-dtype {got.dtype}", file=sys.stderr)
    finish_with_summary(op, graded_dtype, summary, json)
