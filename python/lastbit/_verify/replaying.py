"""Runs a kernel on a case that `verify` saved."""

import math
import shlex
from pathlib import Path
from typing import Any

from lastbit._subjects.adapter import describe_error
from lastbit._subjects.loading import load_function
from lastbit._verify import calls, cases, trials, verdicts
from lastbit._verify.judging import MpfrTime
from lastbit._verify.kernel import Kernel
from lastbit._verify.symbols import Unsupported
from lastbit._verify.tally import Tally
from lastbit_results.formats import Document
from lastbit_results.formatting import printable

_MPFR_TIME = MpfrTime(5, 30)


def _kernel(subject: str, case: cases.Case) -> Kernel:
    source, _, name = subject.rpartition(":")
    if not source:
        raise ValueError(f"a case from verify needs --subject FILE.py:NAME, not {subject}")
    try:
        function = load_function(source, name)
        if (module := calls.module_of(function)) and case.state:
            module.load_state_dict(case.state)
    except Exception as error:
        raise ValueError(f"cannot load {subject}: {describe_error(error)}") from None
    wanted = [name for name in case.calls[-1][1].leaves if name.startswith("parameter ")]
    own = {f"parameter {name}": x for name, x in calls.parameters_of(function).items()}
    if wanted and len(own) != len(wanted):
        raise ValueError(
            f"the case has the gradients of {len(wanted)} parameters, and {subject} has {len(own)}"
        )
    is_named_alike = own.keys() == set(wanted) or not wanted
    return Kernel(
        function,
        case.names,
        own if is_named_alike else dict(zip(wanted, own.values(), strict=True)),
    )


def replay(path: Path, document: Document, subject: str | None) -> dict[str, Any]:
    """The fields of a Verification."""
    case = cases.load(path, document)
    if not subject:
        raise ValueError(
            f"{path} names code to run, and a case may come from anyone. If you trust that code, "
            f"add --subject {shlex.quote(printable(case.subject))}"
        )
    kernel, tally, refusal = _kernel(subject, case), Tally(is_replay=True), None
    try:
        for given, expected in case.calls:
            tally.add(trials.run(kernel, given, expected, math.inf, _MPFR_TIME))
    except Unsupported as error:
        refusal = error
    name = verdicts.name_of(kernel.function)
    return verdicts.outcome(*verdicts.conclude(name, tally, case.names, refusal), tally)
