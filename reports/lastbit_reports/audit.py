"""The page of one audit: a tree of modules and their calls, with plots of error and drift."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

from lastbit_reports import audit_plots, folder, verification
from lastbit_reports.site import make_templates
from lastbit_results import verdicts
from lastbit_results.audits import AuditedCall, AuditedModule, innermost
from lastbit_results.schema import HeatMap, Verdict


@dataclass(frozen=True)
class Page:
    verdict: str
    sentence: str
    facts: Sequence[tuple[str, str]]
    limit: float
    calls: Sequence[AuditedCall]
    modules: Mapping[str, AuditedModule]
    worst: AuditedCall | None
    worst_map: HeatMap | None


@dataclass
class _Node:
    module: AuditedModule
    first: int
    """The index of its first call, or a larger one if it has none."""
    children: list["_Node"] = field(default_factory=list)
    own: list[AuditedCall] = field(default_factory=list)
    below: list[AuditedCall] = field(default_factory=list)
    """Its own calls, and those of the modules within it."""

    @property
    def verdict(self) -> Verdict | None:
        return verdicts.gravest(call.verdict for call in self.below) if self.below else None

    @property
    def worst(self) -> float | None:
        return max((call.worst for call in self.below if call.worst is not None), default=None)


def _lineage(name: str) -> list[str]:
    """From the model down to the module."""
    parts = name.split(".") if name else []
    return [".".join(parts[:length]) for length in range(len(parts) + 1)]


def _tree(page: Page) -> _Node:
    """A container such as a ModuleList never runs, and gets a node with no figures."""
    nodes: dict[str, _Node] = {}
    for lineage in map(_lineage, page.modules):
        for at, name in enumerate(lineage):
            if name not in nodes:
                module = page.modules.get(name) or AuditedModule(name, "")
                nodes[name] = _Node(module, len(page.calls))
                if at:
                    nodes[lineage[at - 1]].children.append(nodes[name])
    for call in page.calls:
        nodes[call.module].own.append(call)
        for name in _lineage(call.module):
            nodes[name].below.append(call)
            nodes[name].first = min(nodes[name].first, call.index)
    return nodes[""]


def _rows(node: _Node, depth: int = 0) -> Iterator[tuple[int, _Node | AuditedCall]]:
    """Each module is followed by what is in it, in the order in which that ran."""
    yield depth, node
    parts: list[_Node | AuditedCall] = [*node.children, *node.own]
    for part in sorted(parts, key=lambda x: x.first if isinstance(x, _Node) else x.index):
        yield from _rows(part, depth + 1) if isinstance(part, _Node) else [(depth + 1, part)]


def write(page: Page, path: Path) -> Path:
    leaves = [x for x in innermost(page.modules) if x.drift is not None]
    plots = {
        "calls": audit_plots.error_by_call(page.calls, page.limit) if page.calls else None,
        "worst": verification.heat_map(page.worst_map, page.limit) if page.worst_map else None,
        "drift": audit_plots.drift_by_module(leaves),
        "ulps": audit_plots.ulps_by_module(leaves),
    }
    html = (
        make_templates()
        .get_template("audit.html")
        .render(page=page, plots=plots, rows=_rows(_tree(page)))
    )
    with folder.claim(path) as target:
        for name in ("style.css", "tree.js"):
            target.write(name, (resources.files(__package__) / "templates" / name).read_bytes())
        for name, svg in plots.items():
            if svg:
                target.write(f"{name}.svg", svg)
        return target.write("index.html", html)
