"""The tables that commands end with."""

from collections import Counter
from collections.abc import Sequence

from rich import box
from rich.table import Column, Table
from rich.text import Text

from lastbit._names import unique
from lastbit.cli.terminal import out
from lastbit_results import figures, formatting, verdicts
from lastbit_results.schema import COPY, AccuracyResult, NotOffered, Run, Summary, Timing, Verdict

STYLES = {"passed": "green", "failed": "bold red", "undecided": "bold yellow"}
_FRAME = 3
"""A blank line, the headers and a rule."""
_LEAST_ROWS = 3


def _table(*headers: str, numeric: Sequence[str] = ()) -> Table:
    columns = (
        Column(header, justify="right" if header in numeric else "left", overflow="fold")
        for header in headers
    )
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)


def verdict(word: Verdict) -> Text:
    return Text(word, STYLES[word])


def _legend(totals: Sequence[Summary]) -> list[str]:
    lacks_budget = [total["budget"] is None and total["calls"] > 0 for total in totals]
    used = "" if all(lacks_budget) else " budget: the most of it that was used."
    lines = [f"rounded: the share that is correctly rounded.{used}"]
    if any(lacks_budget):
        lines.append(
            "With no budget, an error may be 16\N{MULTIPLICATION SIGN} the noise of the op's usual "
            "formula."
        )
    if any(figures.cancels(total) for total in totals):
        lines.append("A large max ULP can pass where the exact result cancels.")
    if screened := sum(total["screened"] for total in totals):
        lines.append(f"{screened:,} outputs were screened in float64. MPFR graded those shown.")
    return lines


def print_summaries(rows: Sequence[tuple[str, str, str, Summary]], room: int | None = None) -> None:
    """Each row is an op, a dtype, a subject and their summary.

    If they do not fit in `room` lines, the legend goes, and then all but the gravest rows.
    """
    legend = _legend([row[-1] for row in rows])
    if room is not None and len(rows) + len(legend) + _FRAME > room:
        legend, kept = [], max(room - _FRAME - 1, _LEAST_ROWS)
        if len(rows) > kept + 1:
            rows = sorted(rows, key=lambda row: verdicts.GRAVEST_FIRST.index(row[-1]["verdict"]))
            rest = Counter(row[-1]["verdict"] for row in rows[kept:])
            counts = ", ".join(f"{count} {word}" for word, count in rest.items())
            rows, legend = rows[:kept], [f"The report has the other checks: {counts}."]
    totals = [row[-1] for row in rows]
    lacks_budget = [total["budget"] is None and total["calls"] > 0 for total in totals]
    limit = "noise" if all(lacks_budget) else "budget"
    numeric = ("outputs", "max ULP", "p99", "rounded", limit)
    table = _table("op", "dtype", "subject", *numeric, "verdict", numeric=numeric)
    table.show_edge = False
    for *names, total in rows:
        table.add_row(
            *names,
            f"{total['outputs']:,}",
            *(
                formatting.ulps(figure) if total["measured"] else formatting.MISSING
                for figure in (total["max_ulp"], total["p99_ulp"])
            ),
            formatting.correctly_rounded(total),
            formatting.budget_used(total).removesuffix(f" {limit}"),
            verdict(total["verdict"]),
        )
    out.print()
    out.print(table)
    for line in legend:
        out.print(line)


def print_accuracy(results: Sequence[AccuracyResult], room: int | None = None) -> None:
    print_summaries(
        [(each["op"], each["dtype"], each["subject"], each["total"]) for each in results], room
    )


def print_not_offered(refusals: Sequence[NotOffered]) -> None:
    dtypes: dict[tuple[str, str], list[str]] = {}
    for each in refusals:
        dtypes.setdefault((each["subject"], each["op"]), []).append(each["dtype"])
    lacking: dict[str, list[str]] = {}
    for (subject, op), listed in dtypes.items():
        lacking.setdefault(subject, []).append(f"{op} in {', '.join(listed)}")
    for subject, listed in lacking.items():
        out.print(f"Not offered by {subject}: {'; '.join(listed)}.", soft_wrap=True)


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


def print_peer_timings(timings: Sequence[Timing]) -> None:
    """A line for each call, on which every other subject is a multiple of the first one's time."""
    first, *others = unique(each["subject"] for each in timings if each["subject"] != COPY)
    numeric = ("elements", "threads", first, "of copy", *others)
    table = _table("op", "workload", "dtype", *numeric, numeric=numeric)
    for group in figures.timing_groups(timings):
        times = {each["subject"]: figures.ns_per_element(each) for each in group}
        own = next((each for each in group if each["subject"] == first), None)
        ratios = (times[name] / times[first] if own and name in times else None for name in others)
        table.add_row(
            group[0]["op"],
            group[0]["workload"],
            group[0]["dtype"],
            f"{group[0]['elements']:,}",
            str(group[0]["threads"]),
            formatting.number(times.get(first)),
            formatting.percent(figures.share_of_copy(own, group) if own else None),
            *map(formatting.times, ratios),
        )
    out.print(table)
    out.print(
        f"Medians. {first}: ns/element. of copy: its bytes moved per second, as a share of a plain "
        "copy's. Other subjects: their time over its time."
    )


def _print_ops(run: Run) -> None:
    """One line for each op: the verdict over all dtypes and targets, and headline figures."""
    numeric = ("outputs", "budget", "ns/element", "speed-up")
    table = _table("op", "verdict", *numeric, "naive variants", numeric=numeric)
    for line in figures.op_lines(run):
        table.add_row(
            line.op,
            verdict(line.verdict),
            f"{line.outputs:,}",
            formatting.budget_share(line.budget_share) if line.outputs else formatting.MISSING,
            formatting.number(line.ns_per_element),
            formatting.times(line.speedup),
            f"{line.failing_baselines} of {line.baselines} fail",
        )
    out.print(table)
    size = "in cache" if figures.headline_size(run) == "cache" else "large input"
    out.print(f"Speed: float32, {size}, one thread, against the fastest naive variant.")


def print_run(run: Run, room: int | None = None) -> None:
    """`room` is for the table of checks, in lines."""
    if any(result["is_external"] for result in run.held) or not figures.naive_results(run):
        print_accuracy(run.held, room)
    else:
        _print_ops(run)
    if run.info.get("is_survey"):
        out.print("These are a sample of the quick cases. `lastbit run OP` and `check` take all.")
    if not_done := verdicts.work_not_done(run.info):
        out.print(f"Time ran out before {not_done}, so this is no pass.", soft_wrap=True)
    if (reason := run.info["cuda"]["not_run_because"]) and run.info["cuda"]["kernels"]:
        out.print(f"CUDA did not run: {reason}.")
    held = {result["subject"] for result in run.held}
    if libraries := [name for name in figures.external_subjects(run) if name not in held]:
        out.print(f"Graded beside them in the report: {', '.join(libraries)}.", soft_wrap=True)


def print_listing(
    title: str, rows: Sequence[Sequence[str]], *headers: str, numeric: Sequence[str] = ()
) -> None:
    table = _table(title, *headers, numeric=numeric)
    for row in rows:
        table.add_row(*row)
    out.print(table)
