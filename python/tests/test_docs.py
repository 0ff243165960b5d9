import re
import shlex
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import typer

import lastbit
from lastbit._grading import budgets
from lastbit._subjects.client import Noise
from lastbit.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SUBCOMMANDS = typer.main.get_command(app).commands


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def commands(page):
    """The arguments of each call of lastbit. `./run` also has verbs of its own."""
    found = []
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True) or [""]
        if program == "lastbit" or (program == "./run" and SUBCOMMANDS.keys() & arguments[:1]):
            found.append(arguments)
    return found


EXAMPLES = [pytest.param(code, id=page.name) for page in PAGES for code in blocks(page, "python")]


@pytest.mark.parametrize("code", EXAMPLES)
def test_examples_hold_their_own_assertions(code, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert "assert " in code
    exec(code, {})


@pytest.mark.parametrize("line", [line for page in PAGES for line in commands(page)], ids=" ".join)
def test_commands_have_the_options_that_are_shown(line):
    verb, *arguments = line
    assert SUBCOMMANDS[verb].make_context(verb, arguments).params


@pytest.mark.parametrize("name", ["subjects.md", "budgets.md", "hunting.md"])
def test_the_manuals_commands_pass_on_a_few_inputs(execute, tmp_path, name):
    shutil.copy(ROOT / "examples/subjects/python_functions.py", tmp_path / "kernels.py")
    x = np.float32([[0, -20], [1, 2]])
    np.save(tmp_path / "x.npy", x)
    probs = {"probs": lastbit.ops.softmax(x, -1)}
    safetensors.numpy.save_file(probs, tmp_path / "model.safetensors")
    for file, values in (("x.bin", x), ("y.bin", np.exp(x))):
        values.astype(ml_dtypes.bfloat16).view("u2").astype(">u2").tofile(tmp_path / file)
    narrowing = {"check": ["--family", "dominant_logit"], "search": ["--points", 1000], "grade": []}
    lines = [
        [*line, *narrowing[line[0]]]
        for line in commands(ROOT / "docs" / name)
        if line[0] in narrowing and "torch" not in line
    ]
    assert lines
    for line in lines:
        done = execute(*line)
        assert done.returncode == 0, (line, done.stdout, done.stderr)


def test_the_budget_file_is_valid(tmp_path):
    (text,) = blocks(ROOT / "docs/budgets.md", "toml")
    (tmp_path / "budget.toml").write_text(text)
    policy = budgets.Policy(file=budgets.read(tmp_path / "budget.toml"))
    assert policy.allowance(budgets.Where("softmax", "float32", "torch", "long_rows")) == Noise(3)


def test_links_lead_somewhere():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\(([^):#]+)[^):]*\)", prose(page))
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
