"""The subcommands `run` and `merge`."""

import errno
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from lastbit import _core
from lastbit._grading import budgets
from lastbit._names import Profile, dtype_name, op_names, unique
from lastbit._runs import cluster, finish, folders, parts, plan, stages, work
from lastbit._runs.journal import Journal, plan_in
from lastbit._subjects.client import DEFAULT_TIMEOUT
from lastbit._system import environment, workers
from lastbit.cli import options, outputs
from lastbit.cli.run_summary import print_run
from lastbit.cli.terminal import STATUS, Status, outcome_of, print_json, progress_bar
from lastbit_results import changes, store, verdicts
from lastbit_results.schema import Run

Out = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="DIR", help="A new or unfinished run. [default: lastbit-runs/<time>]"
    ),
]
History = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Add the run to this folder, and fail only on what is new."),
]


def _share(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError(f"--shard is {text!r}, but must be i/n, with i from 1 to n")
    return int(found[1]), int(found[2])


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise _core.Unavailable(
            f"the run is unfinished: {error.strerror}. Make room, and the same command resumes it"
        ) from None


def _conclude(
    run: Run, journal: Journal, history: Path | None, pool: workers.Workers, json: bool
) -> NoReturn:
    """The journal goes last, so that a run which is killed before its verdict still gives it."""
    folder, source = journal.folder, history or journal.folder
    past, page = outputs.write_report(source, source / "report", pool)
    new = changes.new_failures(changes.of_each(past.nights)[folder.name]) if history else []
    held = [result["total"]["verdict"] for result in run.held]
    held += [result["verdict"] for result in run.kernels]
    verdict = verdicts.of_run(held, run.info, bool(new))
    status, outcome = outcome_of(run.held, verdict)
    if is_old_failure := history and status == Status.FAILED and not new:
        status = STATUS[verdicts.apart_from_failures(run)]

    if json:
        listed = [dict(zip(("op", "dtype", "subject"), c.key, strict=True)) for c in new]
        facts = {key: run.info[key] for key in ("seed", "work", "cuda")}
        paths = {"run": str(folder.resolve()), "report": str(page)}
        print_json({**outcome, **({"new_failures": listed} if history else {}), **facts, **paths})
    else:
        print_run(run, folder / "cases", verdict, new, bool(is_old_failure))
        print(f"\nReport: {page}", flush=True)
    journal.end()
    raise typer.Exit(status)


def _require_places(folder: Path | None, history: Path | None, is_part: bool = False) -> None:
    if is_part and not folder:
        raise ValueError("--shard needs --out, for `lastbit merge` to read")
    if folder and history and not is_part:
        raise ValueError("give --out or --history; a history names its runs' folders itself")
    if history:
        folders.require_history(history)
    if folder:
        folders.require_usable(folder)


def run(
    ops: options.AnyOps = None,
    profile: options.ProfileOption = Profile.QUICK,
    folder: Out = None,
    history: History = None,
    subject: Annotated[
        list[str] | None,
        typer.Option(
            help="Counts towards the verdict. With no op, a file of declared kernels. May be "
            "repeated. [default: lastbit's own]"
        ),
    ] = None,
    beside: Annotated[
        list[str] | None,
        typer.Option(help="A subject that does not count, such as torch. May be repeated."),
    ] = None,
    dtype: options.AllByDefault = None,
    family: options.AllByDefault = None,
    ulps: options.Ulps = None,
    budget: options.Budget = None,
    seconds: Annotated[
        float | None, typer.Option(callback=options.positive, help="The time budget.")
    ] = None,
    points: Annotated[
        int, typer.Option(min=1, max=2**62, help="Outputs that a nightly search tries.")
    ] = 2_000_000,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Grade on this Dask cluster.")
    ] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Do one part, for `lastbit merge`.")
    ] = None,
    commit: Annotated[str | None, typer.Option(help="[default: the subjects', from git]")] = None,
    machine: Annotated[str | None, typer.Option(help="[default: by its processor]")] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**64 - 1, help="[default: 0, or fresh if nightly]")
    ] = None,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Grade and time kernels, and write a report. The same command resumes an unfinished run."""
    clock, share = work.Clock(time.monotonic(), seconds), _share(shard)
    if share and profile == Profile.NIGHTLY and seed is None:
        raise ValueError("--shard needs --seed, so that every part has the same inputs")
    request = plan.Request(
        profile,
        op_names(ops) if ops else [],
        unique(map(dtype_name, dtype or ())),
        family or [],
        subject or [],
        beside or [],
        ulps,
        budgets.read(budget) if budget else None,
        points,
        timeout,
        seed,
    )
    with (
        _resumable(),
        workers.local(jobs, progress_bar) as pool,
        cluster.connect(scheduler, progress_bar) if scheduler else nullcontext(pool) as graders,
    ):
        _require_places(folder, history, bool(share))
        wanted = (plan.set_up(request, commit, pool), share, machine or environment.machine())

        def make() -> plan.Plan:
            made = plan.make(*wanted, history)
            # Whatever is wrong with the families or the budgets shows before anything is written.
            stages.shards_of(made)
            return made

        if folder:
            journal, made = folders.named(folder, wanted, make)
        else:
            journal, made = folders.in_history(history or Path("lastbit-runs"), wanted, make)
        if (journal.folder / store.LAST_FILE).exists():
            _conclude(store.load(journal.folder), journal, history, pool, json)
        shards = stages.shards_of(made)
        found = work.grade(made, shards, journal, graders, bool(scheduler), clock)
        work.verify(made, journal, graders, bool(scheduler), clock)
        work.measure(made, journal, pool, clock)
        if not share:
            _conclude(finish.save(made, shards, found, journal, pool), journal, history, pool, json)
        journal.put(parts.ENDED, {})
    if json:
        print_json({"passed": False, "verdict": None, "run": str(journal.folder.resolve())})
    else:
        print(f"Part {shard} is in {journal.folder}. `lastbit merge` gives the verdict.")


def merge(
    sources: Annotated[list[Path], typer.Argument(metavar="DIR...")],
    folder: Out = None,
    history: History = None,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Make one run, with its verdict and report, from the parts that `run --shard` left."""
    made = parts.whole(sources)
    with _resumable(), workers.local(jobs, progress_bar) as pool:
        _require_places(folder, history)
        folder = folder or (history or Path("lastbit-runs")) / made.name
        begun = plan_in(folder)
        if begun is None and (folder / store.LAST_FILE).exists():
            raise ValueError(f"these parts are already merged, in {folder}")
        if begun not in (None, made):
            raise ValueError(f"{folder} holds another run; name a new folder")
        with folders.beginning_in(history) if history else nullcontext():
            journal = Journal(folder)
            journal.begin(made)
        if (folder / store.LAST_FILE).exists():
            _conclude(store.load(folder), journal, history, pool, json)
        for source in sources:
            journal.take_from(source)
        shards = stages.shards_of(made)
        whole = finish.save(made, shards, work.done_so_far(shards, journal), journal, pool)
        _conclude(whole, journal, history, pool, json)
