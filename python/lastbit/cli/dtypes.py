"""The option `--out-dtype`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from lastbit._names import dtype_name, with_output

OutDtype = Annotated[
    str | None, typer.Option(help="That of the output, if it is not meant to be the input's.")
]


def paired(dtypes: Sequence[str], out_dtype: str | None) -> list[str]:
    """The dtypes to check, from `--dtype` and `--out-dtype`."""
    if out_dtype is not None and not dtypes:
        raise ValueError("--out-dtype needs --dtype, to say what the input is in")
    return [with_output(dtype_name(dtype), out_dtype) for dtype in dtypes]
