"""`lastbit.verify`. PyTorch loads only when it is called."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lastbit._subjects.declaration import Declaration, declaration_of, subject
from lastbit._subjects.limits import UNNAMED
from lastbit._verify.explained import ExplainedVerdict
from lastbit._verify.needs import require_torch

if TYPE_CHECKING:
    # It loads pydantic, which `import lastbit` must not need.
    from lastbit_results.schema import KernelResult


@dataclass(frozen=True)
class Verification(ExplainedVerdict):
    case: Path | None
    """Where a failure was saved, for `lastbit replay`."""
    snippet: Path | None
    """A script that shows a failure without lastbit."""
    _shown: "KernelResult" = field(repr=False, compare=False)

    def write_report(self, folder: str | PathLike[str]) -> Path:
        """Writes a page of plots into a folder that is new, empty or an earlier report."""
        from lastbit_reports import site

        return site.write_verification(self._shown, Path(folder))


def verification_of(results: Sequence["KernelResult"]) -> Verification:
    """Of several kernels or dtypes, the gravest comes first, and has the case and the report."""
    from lastbit_results import formatting, verdicts

    ordered = verdicts.gravest_first(results)
    first = ordered[0]
    case = Path(first["case"]) if first["case"] else None
    text = "\n".join(map(formatting.explanation, ordered))
    return Verification(first["verdict"], text, case, case and case.with_suffix(".py"), first)


def _in_file(name: str, seed: int, seconds: float | None, out: Path | None) -> list["KernelResult"]:
    from lastbit._declared import finding, verifying

    return [
        verifying.verify(verifying.Job(each.subject, dtype, seed, seconds, out, is_detailed=True))
        for each in finding.find(name)
        for dtype in each.dtypes
    ]


def _here(
    kernel: Any,
    declared: Declaration,
    seed: int,
    seconds: float | None,
    out: Path | None,
    is_declared: bool,
) -> list["KernelResult"]:
    from lastbit._verify import calls, in_process
    from lastbit._verify.problems import Options

    assert declared.formula
    is_cast = declared.dtypes or declared.takes.devices or declared.arrays == "torch:cuda"
    results = []
    for dtype in declared.dtypes or [None]:
        pair = kernel, declared
        if is_cast and (calls.module_of(kernel) or calls.module_of(declared.formula.reference)):
            # A module is cast in place, and the caller's own must stay as it is.
            pair = copy.deepcopy(pair)
        results.append(in_process.verify(*pair, Options(seed, seconds, dtype), out, is_declared))
    return results


def _inherited(own: Declaration) -> dict[str, Any]:
    """What a declaration says that holds for any reference and inputs, as its names do not."""
    takes = own.takes
    plain = {"ranks": takes.ranks, "layouts": takes.layouts, "devices": takes.devices}
    unnamed = {key: getattr(takes, key).get(UNNAMED) for key in ("sizes", "multiples", "values")}
    return {"arrays": own.arrays, **plain, **unnamed}


def verify(
    kernel: Callable[..., Any] | str | PathLike[str],
    reference: Callable[..., Any] | None = None,
    inputs: Any = None,
    *,
    seed: int = 0,
    seconds: float | None = None,
    out: str | PathLike[str] | None = "lastbit-cases",
    **options: Any,
) -> Verification:
    """Whether a kernel is as accurate as its reference's formula can be expected to be.

    `inputs` is a tuple of example arguments, or a function of sizes that returns one. The options
    are the keywords of `lastbit.subject`, which docs/verify.md describes. A declared kernel needs
    none of these, and "FILE.py[:NAME]" runs declared kernels in processes of their own. A failure
    is saved in the folder `out`, unless that is None.
    """
    require_torch()
    folder = None if out is None else Path(out)
    if reference is None and inputs is None:
        declared = declaration_of(kernel)
        if options:
            raise TypeError(
                f"without a reference, {next(iter(options))} belongs in the declaration"
            )
        if isinstance(kernel, str | PathLike):
            return verification_of(_in_file(fspath(kernel), seed, seconds, folder))
        if not declared.formula:
            raise TypeError("verify needs a reference and inputs, unless the kernel declares them")
    elif reference is None or inputs is None:
        raise TypeError("verify needs both a reference and inputs")
    else:
        options = _inherited(declaration_of(kernel)) | options
        declared = declaration_of(subject(reference=reference, inputs=inputs, **options)(lambda: 0))
    return verification_of(_here(kernel, declared, seed, seconds, folder, reference is None))
