"""The subcommand `list`."""

from collections.abc import Mapping

from lastbit import _core
from lastbit._checks import results
from lastbit._names import FLOAT8_DTYPES, KERNELS, SIGNATURES, dtypes_of
from lastbit._subjects import libraries
from lastbit._subjects.names import LIBRARIES, USERS_FORMS, lacking_subjects
from lastbit._subjects.offers import Offers
from lastbit.cli import tables
from lastbit.cli.options import Json
from lastbit.cli.terminal import print_json


def _shared(by_op: Mapping[str, Mapping[str, str]]) -> list[tuple[str, str, str]]:
    """Each name and description once, with the ops that have it."""
    users: dict[tuple[str, str], list[str]] = {}
    for op, entries in by_op.items():
        for entry in entries.items():
            users.setdefault(entry, []).append(op)

    def summary(ops: list[str]) -> str:
        if len(ops) == len(by_op):
            return "all"
        return ", ".join(ops) if len(ops) <= 4 else f"{', '.join(ops[:3])} and {len(ops) - 3} more"

    return [(*entry, summary(ops)) for entry, ops in sorted(users.items())]


def list_names(json: Json = False) -> None:
    """Show the ops, dtypes, subjects and input families."""
    ops = {op: results.describe(op, Offers()) for op in SIGNATURES}
    arguments = {op: [*each.inputs, *each.options] for op, each in SIGNATURES.items()}
    lacking = lacking_subjects() | {
        name: absence
        for name, library in libraries.LIBRARIES.items()
        if (absence := library.absence())
    }
    if json:
        listed = {
            op: {
                **ops[op],
                "arguments": arguments[op],
                "dtypes": dtypes_of(op),
                "has_kernel": op in KERNELS,
            }
            for op in ops
        }
        return print_json(
            {
                "ops": listed,
                "dtypes": _core.dtypes(),
                "dtypes_on_request": FLOAT8_DTYPES,
                "libraries": LIBRARIES,
                "unavailable": lacking,
            }
        )

    for title, names in (
        ("op with a kernel", KERNELS),
        ("op that is only graded", ops.keys() - KERNELS),
    ):
        rows = [
            (f"{op}({', '.join(arguments[op])})", ops[op]["description"], ", ".join(dtypes_of(op)))
            for op in sorted(names)
        ]
        tables.print_listing(title, rows, "what it is", "dtypes")
    on_request = [(dtype, "every op; lastbit has no kernels in it") for dtype in FLOAT8_DTYPES]
    tables.print_listing("dtype that is graded only if named", on_request, "ops")
    tables.print_listing(
        "subject", _shared({op: ops[op]["subjects"] for op in KERNELS}), "what it is", "ops"
    )
    tables.print_listing("other subject", list({**LIBRARIES, **USERS_FORMS}.items()), "what it is")
    tables.print_listing(
        "family", _shared({op: ops[op]["families"] for op in ops}), "what it is", "ops"
    )
    if lacking:
        tables.print_listing("subject that cannot run here", list(lacking.items()), "why")
    return None
