"""The case, the snippet and the page of a failure."""

import json
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from lastbit import verify

KERNELS = """
import torch
import lastbit

SCALE = {scale}
CACHE = {{}}

def helper(x, power=1):
    return x.exp() ** power

def wrong(x, shift):
    return helper(x) * SCALE + shift

def raises(x, shift):
    assert SCALE == 1, "no"
    return x.exp() + shift

def misshapen(x, shift):
    return (x.exp() + shift)[:, : None if SCALE == 1 else 1]

def mutates(x, shift):
    return (x.exp() if SCALE == 1 else x.exp_()) + shift

def caches(x, shift):
    return x.exp() + shift if SCALE == 1 else CACHE.setdefault(x.shape, x.exp() + shift)

def bad_gradient(x, shift):
    return (x + (x - x.detach()) * (SCALE - 1)).exp() + shift

class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(10))

    def forward(self, x):
        return x * (self.weight + (self.weight - self.weight.detach()) * (SCALE - 1))

layer = Layer()
"""


@pytest.fixture
def kernels(monkeypatch):
    """Loads faulty kernels, and writes their fixed versions to fixed.py."""
    Path("faulty.py").write_text(KERNELS.format(scale=1.001))
    Path("fixed.py").write_text(KERNELS.format(scale=1))
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "faulty", raising=False)
    return __import__("faulty")


def failure_of(kernel, **options):
    found = verify(kernel, lambda x, shift: x.exp() + shift, (torch.randn(6, 10), 0.5), **options)
    assert found.verdict == "failed"
    return found


@pytest.mark.parametrize(
    "name", ["wrong", "raises", "misshapen", "mutates", "caches", "bad_gradient"]
)
def test_a_case_and_its_snippet_fail_until_the_kernel_is_fixed(kernels, execute, name):
    found = failure_of(getattr(kernels, name), backward=name == "bad_gradient")
    command = next(line for line in found.explanation.splitlines() if "replay:" in line)
    _, _, *arguments = shlex.split(command)
    again = execute(*arguments)
    assert again.returncode == 1, again.stderr
    assert again.stdout.split()[:4] == found.explanation.split()[:4]
    assert execute("replay", found.case, "--subject", f"fixed.py:{name}").returncode == 0

    snippet = runpy.run_path(str(found.snippet))
    assert "import lastbit" not in found.snippet.read_text()
    snippet.get("CACHE", {}).clear()
    with pytest.raises(AssertionError):
        snippet["reproduce"](snippet[name])
    snippet["reproduce"](runpy.run_path("fixed.py")[name])


def test_the_snippet_of_a_kernel_with_no_gradient_runs():
    found = verify(torch.argmin, torch.argmax, (torch.randn(6, 10), 1), backward=True)
    reproduce = runpy.run_path(str(found.snippet))["reproduce"]
    reproduce(torch.argmax)
    with pytest.raises(AssertionError):
        reproduce(torch.argmin)


def test_a_module_is_saved_with_its_parameters(kernels, execute):
    class Plain(kernels.Layer):
        def forward(self, x):
            return x * self.weight

    reference = Plain()
    reference.load_state_dict(kernels.layer.state_dict())
    found = verify(kernels.layer, reference, (torch.randn(6, 10),), backward=True)
    assert "gradient of parameter weight" in found.explanation
    done = execute("replay", found.case, "--subject", "fixed.py:layer", "--json")
    assert json.loads(done.stdout)["verdict"] == "passed"
    blocked = "import runpy, sys; sys.modules['lastbit'] = None; "
    blocked += "runpy.run_path(sys.argv[1], run_name='__main__')"
    done = subprocess.run(
        [sys.executable, "-c", blocked, found.snippet], capture_output=True, text=True, check=False
    )
    assert "times the noise" in done.stderr.splitlines()[-1], done.stderr


def test_a_snippet_copies_a_closure():
    factor, table = 1.001, torch.ones(10)
    found = failure_of(lambda x, shift, power=1.0: x.exp() ** power * factor * table + shift)
    with pytest.raises(AssertionError, match="times the noise"):
        runpy.run_path(str(found.snippet), run_name="__main__")


def test_a_replay_runs_no_code_that_was_not_named(kernels, refusal):
    case = failure_of(kernels.wrong).case
    assert "add --subject faulty.py:wrong" in refusal("replay", case)
    assert "FILE.py:NAME" in refusal("replay", case, "--subject", "torch")
    assert "cannot load" in refusal("replay", case, "--subject", "missing.py:wrong")


@pytest.mark.parametrize(
    "damage",
    [
        lambda formula: formula["steps"][-1].update(operands=[99]),
        lambda formula: formula["steps"][0].update(values="AAAA"),
        lambda formula: formula["steps"][0].update(shape=[7]),
        lambda formula: formula["outputs"][0].update(dtype="load"),
        lambda formula: formula["arguments"][0]["tensor"].update(shape=[99, 99]),
        lambda formula: formula.update(arguments=[{"pickle": ""}, 1]),
        lambda formula: formula.update(leaves=["y"]),
        lambda formula: formula.pop("names"),
    ],
)
def test_a_damaged_case_is_refused(kernels, refusal, damage):
    case = failure_of(kernels.wrong).case
    content = json.loads(case.read_text())
    damage(content["formulas"][0])
    case.write_text(json.dumps(content))
    assert "is damaged" in refusal("replay", case, "--subject", "fixed.py:wrong")


def test_a_case_of_version_3_still_opens(kernels, execute):
    case = Path(__file__).with_name("case-version-3.json")
    assert execute("replay", case, "--subject", "fixed.py:bad_gradient").returncode == 0
    assert execute("replay", case, "--subject", "faulty.py:bad_gradient").returncode == 1


def test_a_failure_that_cannot_be_saved_is_still_reported(kernels):
    Path("taken").write_text("mine")
    found = failure_of(kernels.wrong, out="taken")
    assert "not saved: cannot write to taken" in found.explanation
    assert (found.case, Path("taken").read_text()) == (None, "mine")
    assert failure_of(kernels.wrong, out=None).case is None
    assert not Path("lastbit-cases").exists()


def test_the_page_has_its_three_views_and_keeps_text_as_text():
    def kernel(x, shift):
        if not x.is_contiguous():
            raise ValueError("<script>")
        return x.exp() + shift

    html = failure_of(kernel).write_report("page").read_text()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
    html = verify(torch.exp, torch.exp, (torch.randn(2, 300, 3),)).write_report("page").read_text()
    assert "with a stride of 2" in html
    for plot in ("histogram.svg", "map-0.svg"):
        assert plot in html
        assert Path("page", plot).read_text().rstrip().endswith("</svg>")
    undecided = verify(torch.exp, torch.rand_like, (torch.ones(2),)).write_report("page")
    assert "random numbers" in undecided.read_text()
