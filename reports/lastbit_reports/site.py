"""Writes the report: the latest run in full, and the history of all."""

import hashlib
import math
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from lastbit_reports import (
    downloads,
    folder,
    plots,
    timeline_plot,
    timelines,
    tradeoff_plot,
    verification,
)
from lastbit_results import changes, figures, formatting, tradeoffs, verdicts
from lastbit_results.history import History, Mapper, in_turn, load, require_runs
from lastbit_results.schema import AccuracyResult, KernelResult, Run

_TEMPLATES = Path(__file__).with_name("templates")

Sections = dict[str, dict[str, list[AccuracyResult]]]
"""Results by op, then by dtype."""
Timelines = dict[str, dict[str, dict[str, list[timelines.Step]]]]
"""Steps by op, dtype and machine."""


def _slug(name: str) -> str:
    """A name that is safe as a file name and in a link, and differs for different names."""
    plain = re.sub(r"[^a-z0-9_-]", "", name)[:40]
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:12]
    return name if name == plain else f"{plain}~{digest}"


def _plot_name(*parts: str) -> str:
    return f"plots/{'.'.join(map(_slug, parts))}.svg"


def _run_plots(run: Run, sections: Sections) -> Iterator[tuple[str, Callable[[], bytes]]]:
    conventions = list(run.accuracy["conventions"])
    for op, by_dtype in sections.items():
        axis = run.accuracy["ops"][op]["axis"]
        for dtype, results in by_dtype.items():
            compared = figures.on_equal_inputs(results)
            name, shown = partial(_plot_name, op, dtype), figures.distinct(compared)
            if axis:
                yield name("input"), partial(plots.error_against_input, shown, axis)
            yield name("histogram"), partial(plots.error_histogram, shown)
            # In this order, a subject has one marker in all three plots.
            repeats = [result for result in compared if result not in shown]
            order = [result["subject"] for result in shown + repeats]
            if (tradeoff := tradeoffs.of(run, compared)) and tradeoff.drawn:
                yield name("speed"), partial(tradeoff_plot.draw, tradeoff.drawn, order)
            for subject, chart in figures.charts(results, are_maps=True):
                yield name("map", subject), partial(plots.error_map, chart, conventions)


def _draw(plot: Callable[[], bytes]) -> bytes:
    return plot()


def _draw_timeline(lines: Sequence[timelines.Line]) -> tuple[list[timelines.Step], bytes]:
    steps = timelines.steps_of(lines)
    return steps, timeline_plot.draw(lines, steps)


def _write_timelines(history: History, out: folder.Folder, mapper: Mapper) -> Timelines:
    lines = timelines.lines(history.nights) if len(history.nights) > 1 else {}
    found: Timelines = {}
    drawn = mapper(_draw_timeline, list(lines.values()), "History")
    for (op, dtype, machine), (steps, svg) in zip(lines, drawn, strict=True):
        out.write(_plot_name(op, dtype, "history", machine), svg)
        found.setdefault(op, {}).setdefault(dtype, {})[machine] = steps
    return found


def make_templates(**names: Any) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(slug=_slug, distinct=figures.distinct, count_of="{:,}".format)
    templates.filters.update(dedent=textwrap.dedent, log2=math.log2)
    templates.globals.update(gauge=verification.gauge)
    templates.tests.update(cancelling=figures.cancels)
    templates.globals.update(
        figures=figures, verdicts=verdicts, text=formatting, plot=_plot_name, **names
    )
    return templates


def write_verification(result: KernelResult, path: Path) -> Path:
    """A page that stands alone."""
    template = make_templates().get_template("verification.html")
    html = template.render(result=result, picture="{}.svg".format)
    with folder.claim(path) as out:
        out.write("style.css", (_TEMPLATES / "style.css").read_bytes())
        for name, draw in verification.plots(result):
            out.write(f"{name}.svg", draw())
        return out.write("index.html", html)


def publish(source: Path, path: Path, mapper: Mapper = in_turn) -> tuple[History, Path]:
    """Of a run or a folder of runs. Returns what it shows, and the overview page."""
    require_runs(source)
    # The runs are read under the lock, so that of two writers the last has seen the most.
    with folder.claim(path) as out:
        history = load(source, mapper)
        return history, write(history, out, mapper)


def write(history: History, out: folder.Folder, mapper: Mapper = in_turn) -> Path:
    run = history.latest
    sections: Sections = defaultdict(dict)
    for result in run.accuracy["results"]:
        sections[result["op"]].setdefault(result["dtype"], []).append(result)

    kernels = {
        (each["name"], each["subject"]): [r for r in run.kernels if r["subject"] == each["subject"]]
        for each in run.kernels
    }

    drawings = dict(_run_plots(run, sections)) | {
        _plot_name("kernel", each["subject"], each["dtype"], name): draw
        for each in run.kernels
        for name, draw in verification.plots(each)
    }
    for name, svg in zip(drawings, mapper(_draw, list(drawings.values()), "Plotting"), strict=True):
        out.write(name, svg)
    steps = _write_timelines(history, out, mapper)
    for name, content in downloads.files(history):
        out.write(f"data/{name}", content)
    for name in ("style.css", "table.js"):
        out.write(name, (_TEMPLATES / name).read_bytes())

    changed = changes.of_each(history.nights)
    templates = make_templates(
        run=run,
        history=history,
        sections=sections,
        kernels=kernels,
        partial=partial,
        timelines=steps,
        changes=changed,
        verdict_of={n.name: changes.verdict(n, changed[n.name]) for n in history.nights},
        plotted=timelines.FIGURES,
        tradeoffs=tradeoffs,
    )

    def page(name: str, template: str, /, **context: object) -> Path:
        return out.write(name, templates.get_template(template).render(context))

    for op, by_dtype in sections.items():
        page(f"op-{_slug(op)}.html", "op.html", op=op, by_dtype=by_dtype)
    for (name, subject), own in kernels.items():
        page(
            f"kernel-{_slug(subject)}.html", "kernel.html", name=name, subject=subject, results=own
        )
    for op, by_machine in steps.items():
        page(f"history-{_slug(op)}.html", "history.html", op=op, by_dtype=by_machine)
    for night in history.nights:
        page(f"run-{_slug(night.name)}.html", "run.html", night=night)
    page("runs.html", "runs.html")
    # Last, so that all it links to is there.
    return page("index.html", "index.html")
