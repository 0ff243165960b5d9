"""The subcommand `report`."""

from pathlib import Path
from typing import Annotated

import typer

from lastbit._system import workers
from lastbit.cli import options, outputs
from lastbit.cli.terminal import print_json, progress_bar


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    out: Annotated[Path | None, typer.Option(help="[default: DIR/report]")] = None,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Write the HTML report of a run, or the site of a folder of runs."""
    with workers.local(jobs, progress_bar) as pool:
        history, page = outputs.write_report(folder, out or folder / "report", pool)
    latest = (history.latest_folder or folder).resolve()
    if json:
        runs = {"runs": len(history.nights), "left_out": history.left_out}
        print_json({"run": str(latest), "report": str(page), **runs})
    else:
        print(f"Run: {latest}\nReport: {page}")
