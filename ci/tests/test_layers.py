"""Imports and includes point one way. docs/architecture.md gives the order."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]

# A part may use only those on earlier lines.
PYTHON = """
    lastbit_results lastbit._core lastbit._graph
    lastbit_reports lastbit._names lastbit._system
    lastbit._kernels
    lastbit.ops
    lastbit.torch lastbit._files
    lastbit._subjects
    lastbit._grading lastbit._timing
    lastbit._checks
    lastbit._verify
    lastbit._declared lastbit._audit
    lastbit.testing lastbit._runs lastbit._gate
    lastbit.cli
    lastbit.__init__ lastbit.__main__
"""
ACCURACY = """
    metric
    calls
    inputs subjects
    grading
    screening shrinking
    search
"""


def upward(layers, uses):
    """Of (file, its part, a part that it uses), those that do not point down."""
    rank = {part: at for at, line in enumerate(layers.splitlines()) for part in line.split()}
    return [
        f"{file} uses {used}"
        for file, part, used in uses
        if used in rank and used != part and rank[used] >= rank[part]
    ]


def part_of(module):
    names = module.split(".")
    return ".".join(names[:2]) if names[0] == "lastbit" else names[0]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_python_imports_point_down():
    uses = [
        (path, part_of(".".join(path.relative_to(top).with_suffix("").parts)), part_of(module))
        for top in (ROOT / "python", ROOT / "reports", ROOT / "results")
        for path in top.glob("lastbit*/**/*.py")
        for module in imports_of(path)
    ]
    assert len(uses) > 500
    assert upward(PYTHON, uses) == []


def test_the_includes_of_accuracy_point_down():
    source = ROOT / "accuracy/src"
    uses = [
        (path, path.relative_to(source).parts[0], folder)
        for path in source.rglob("*.*")
        for folder in re.findall(r'#include "(\w+)/([^"]+)"', path.read_text())
        # impl/ has a folder called subjects too.
        if source.joinpath(*folder).exists()
    ]
    assert len(uses) > 100
    assert upward(ACCURACY, [(path, part, used[0]) for path, part, used in uses]) == []


def test_a_use_that_points_up_or_sideways_is_caught():
    uses = [("a", "metric", "calls"), ("b", "inputs", "subjects"), ("c", "search", "metric")]
    assert upward(ACCURACY, uses) == ["a uses calls", "b uses subjects"]
