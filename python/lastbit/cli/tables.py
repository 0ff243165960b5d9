"""The tables that commands end with."""

from collections.abc import Sequence

from rich import box
from rich.table import Column, Table
from rich.text import Text

from lastbit.cli.terminal import out
from lastbit_reports import figures, formatting
from lastbit_reports.results import AccuracyResult, Run, Timing, Verdict

_STYLES = {"passed": "green", "failed": "bold red", "undecided": "bold yellow"}


def _table(*headers: str, numeric: Sequence[str] = ()) -> Table:
    columns = (
        Column(header, justify="right" if header in numeric else "left", overflow="fold")
        for header in headers
    )
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)


def _verdict(verdict: Verdict) -> Text:
    return Text(verdict, _STYLES[verdict])


def print_accuracy(results: Sequence[AccuracyResult]) -> None:
    numeric = ("outputs", "max ULP", "p99", "rounded", "budget")
    table = _table("op", "dtype", "subject", *numeric, "verdict", numeric=numeric)
    for result in results:
        total = result["total"]
        table.add_row(
            result["op"],
            result["dtype"],
            result["subject"],
            f"{total['outputs']:,}",
            formatting.ulps(total["max_ulp"]),
            formatting.ulps(total["p99_ulp"]),
            formatting.correctly_rounded(total),
            formatting.budget_share(total["max_budget_share"]),
            _verdict(total["verdict"]),
        )
    out.print(table)
    out.print("rounded: the share that is correctly rounded. budget: the most of it that was used.")
    if any(figures.cancels(result["total"]) for result in results):
        out.print("A large max ULP can pass where the exact result cancels: see docs/contract.md.")


def print_faults(results: Sequence[AccuracyResult]) -> None:
    """The first case of each fault."""
    for result in results:
        for fault, count in result["total"]["faults"].items():
            witness = result["total"]["witnesses"][fault]
            title = f"{result['op']} {result['dtype']} {result['subject']}"
            outcome = f"{formatting.place(witness)}: got {witness['got']}, exact {witness['exact']}"
            lines = [
                f"\n{title}: {count:,} {formatting.words(fault)}, the first in "
                f"{witness['family']} case {witness['case_index']}, {witness['call']}",
                *(f"  {name} {formatting.row(witness, name)}" for name in witness["inputs"]),
                f"  {witness['message'] or outcome}",
            ]
            out.print("\n".join(lines), soft_wrap=True)


def print_timings(timings: Sequence[Timing]) -> None:
    numeric = ("elements", "threads", "ns/element", "of copy")
    table = _table("op", "workload", "dtype", "subject", *numeric, numeric=numeric)
    for group in figures.timing_groups(timings):
        for timing in group:
            table.add_row(
                timing["op"],
                timing["workload"],
                timing["dtype"],
                timing["subject"],
                f"{timing['elements']:,}",
                "GPU" if timing["size"] == "gpu" else str(timing["threads"]),
                formatting.number(figures.ns_per_element(timing)),
                formatting.percent(figures.share_of_copy(timing, group)),
                end_section=timing is group[-1],
            )
    out.print(table)
    out.print("Medians. of copy: bytes moved per second, as a share of a plain copy's.")


def print_run(run: Run) -> None:
    """One line for each op: the verdict over all dtypes and targets, and headline figures."""
    numeric = ("outputs", "budget", "ns/element", "speed-up")
    table = _table("op", "verdict", *numeric, "naive variants", numeric=numeric)
    for line in figures.op_lines(run):
        table.add_row(
            line.op,
            _verdict(line.verdict),
            f"{line.outputs:,}",
            formatting.budget_share(line.budget_share),
            formatting.number(line.ns_per_element),
            formatting.times(line.speedup),
            f"{line.failing_baselines} of {line.baselines} fail",
        )
    out.print(table)
    out.print("Speed: float32, large input, one thread, against the fastest naive variant.")
    if reason := run.info["cuda"]["not_run_because"]:
        out.print(f"CUDA did not run: {reason}.")


def print_listing(title: str, rows: Sequence[Sequence[str]], *headers: str) -> None:
    table = _table(title, *headers)
    for row in rows:
        table.add_row(*row)
    out.print(table)
