"""The subcommand `compare`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from lastbit import _core
from lastbit._checks import comparison
from lastbit._checks.shards import checks_of
from lastbit._grading.budgets import Policy
from lastbit._names import Profile, op_names, unique
from lastbit._subjects import offers
from lastbit._subjects.client import DEFAULT_TIMEOUT
from lastbit._system import workers
from lastbit.cli import dtypes, limit_flags, options, tables
from lastbit.cli.terminal import Status, out, print_json, progress_bar
from lastbit_results import formats


def _range(start: float) -> str:
    if start == 0:
        return "-0.0625 to 0.0625"
    end = f"{4 * start:g}" if abs(start) < 256 else "inf" if start > 0 else "-inf"
    return f"{start:g} to {end}" if start > 0 else f"{end} to {start:g}"


def _print_counts(
    title: str, counts: Sequence[tuple[str, comparison.Counts]], names: Sequence[str]
) -> None:
    headers = (*(f"{name} is farther" for name in names), "level", "not compared")
    rows = [
        (label, *(f"{n:,}" for n in (*each["farther"], each["level"], each["not_compared"])))
        for label, each in counts
    ]
    tables.print_listing(title, rows, *headers, numeric=headers)


def _print(found: comparison.Comparison, names: Sequence[str]) -> None:
    out.print(f"\n{found['op']} {found['dtype']}", style="bold")
    if "limits" in found:
        out.print(f"Only on the cases that have: {found['limits']}.", soft_wrap=True)
    _print_counts("family", [*found["families"].items(), ("all", found["total"])], names)
    ranges = [(_range(start), counts) for start, counts in found["by_input"]]
    _print_counts(_core.axis_label(found["op"]), ranges, names)
    for gaps, claim in (
        (found["widest"], "is the farther by most"),
        (found["first_failure"], "alone fails"),
    ):
        for side, gap in enumerate(gaps):
            if gap is None:
                continue
            own, other = gap["witnesses"][side], gap["witnesses"][1 - side]
            got = _core.decimal(float.fromhex(other["got"]), found["dtype"])
            lines = (
                f"Where {names[side]} {claim}, in {own['family']} case {own['case_index']}:",
                _core.Witness(dict(own)).explain(),
                f"  {names[1 - side]} gives {got} ({other['got']}), {other['ulps']:.7g} ULP off\n",
            )
            out.print("\n".join(lines), soft_wrap=True)


def compare(
    ops: options.Ops,
    subject: Annotated[list[str], typer.Option(help="Give it twice.")],
    dtype: options.AllByDefault = None,
    out_dtype: dtypes.OutDtype = None,
    family: options.AllByDefault = None,
    profile: options.ProfileOption = Profile.QUICK,
    seed: options.Seed = 0,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    jobs: options.Jobs = None,
    json: options.Json = False,
    dim: limit_flags.Dim = None,
    ranks: limit_flags.Ranks = None,
    sizes: limit_flags.Sizes = None,
    multiples: limit_flags.Multiples = None,
    layouts: limit_flags.Layouts = None,
    devices: limit_flags.Devices = None,
    values: limit_flags.Values = None,
) -> None:
    """Show on which inputs one subject is farther from the exact result than another."""
    wanted = dtypes.paired(dtype or (), out_dtype)
    given = limit_flags.parse(dim, ranks, sizes, multiples, layouts, devices, values)
    names = unique(subject)
    if len(names) != 2 or "naive" in names:
        raise ValueError(f"compare takes two single subjects, not {', '.join(subject)}")
    with workers.local(jobs, progress_bar) as pool:
        offered = offers.find(op_names(ops), wanted, names, timeout, pool, given=given)
        offered.subjects = {pair: both for pair, both in offered.subjects.items() if both == names}
        offered.require_some()
        shards = checks_of(offered.subjects, family or (), profile, seed, timeout, Policy(), given)
        found = comparison.compare(shards, pool)
    if json:
        lists = {"comparisons": found, "not_offered": offered.not_offered}
        print_json({"version": formats.RUN.version, "subjects": names, **lists})
    else:
        for each in found:
            _print(each, names)
        tables.print_not_offered(offered.not_offered)
    if offered.unmet:
        raise typer.Exit(Status.UNDECIDED)
