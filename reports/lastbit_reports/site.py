"""Writes a run's report: an overview, and a page for each op."""

import hashlib
import math
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import jinja2

from lastbit_reports import figures, formatting, plots
from lastbit_reports.results import AccuracyResult, Run

_MARKER = ".lastbit-report"

Sections = dict[str, dict[str, list[AccuracyResult]]]
"""Results by op, then by dtype."""


def _slug(name: str) -> str:
    """A name that is safe as a file name and in a link, and differs for different names."""
    plain = re.sub(r"[^a-z0-9_]", "", name)[:40]
    return name if name == plain else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def _claim(folder: Path) -> None:
    if folder.is_dir() and any(folder.iterdir()) and not (folder / _MARKER).exists():
        raise ValueError(f"{folder} holds files that are not a lastbit report; name a new folder")
    (folder / "plots").mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()


def _distinct(results: Sequence[AccuracyResult]) -> list[AccuracyResult]:
    """Leaves out subjects that only repeat an earlier one's findings, as forced targets do."""
    return [
        result
        for index, result in enumerate(results)
        if all(result["total"] != earlier["total"] for earlier in results[:index])
    ]


def _templates(run: Run, sections: Sections) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(slug=_slug, distinct=_distinct, count_of="{:,}".format, log2=math.log2)
    templates.filters.update(dedent=textwrap.dedent)
    templates.tests.update(cancelling=figures.cancels)
    templates.globals.update(run=run, sections=sections, figures=figures, text=formatting)
    return templates


def build(run: Run, folder: Path, progress: Callable[[int, int], None] = lambda *_: None) -> Path:
    """Returns the overview page. Replaces an earlier report, but no other files."""
    _claim(folder)
    sections: Sections = defaultdict(dict)
    for result in run.accuracy["results"]:
        sections[result["op"]].setdefault(result["dtype"], []).append(result)
    templates = _templates(run, sections)

    def write(name: str, template: str, **context: object) -> Path:
        (folder / name).write_text(templates.get_template(template).render(context), "utf-8")
        return folder / name

    for done, (op, by_dtype) in enumerate(sections.items(), 1):
        info = run.accuracy["ops"][op]
        for dtype, results in by_dtype.items():
            stem = folder / "plots" / f"{_slug(op)}.{_slug(dtype)}"
            plots.error_against_input(Path(f"{stem}.input.svg"), _distinct(results), info["axis"])
            plots.error_histogram(Path(f"{stem}.histogram.svg"), _distinct(results))
        write(f"op-{_slug(op)}.html", "op.html", op=op, info=info, by_dtype=by_dtype)
        progress(done, len(sections))
    write("style.css", "style.css")
    dtypes = list(dict.fromkeys(result["dtype"] for result in run.accuracy["results"]))
    return write("index.html", "index.html", dtypes=dtypes)
