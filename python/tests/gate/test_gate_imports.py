"""Each side of the gate imports its own revision, wherever else Python could find the code."""

import json
import os
import subprocess
import sys

import pytest

from lastbit._gate import sides, subjects

SHOW = """
import sys
from lastbit._subjects.loading import load_module
print(load_module(sys.argv[1]).value())
"""
LAZY = "def value():\n    from mylib.core import VALUE\n    return VALUE"
# As the editable installs of setuptools, meson-python and scikit-build-core do.
FINDER = """
import importlib.util, sys
class Finder:
    def find_spec(self, name, path, target=None):
        if file := {files!r}.get(name):
            return importlib.util.spec_from_file_location(name, file)
sys.meta_path.insert(0, Finder())
"""


def package(root, value):
    return {f"{root}mylib/__init__.py": "", f"{root}mylib/core.py": f"VALUE = {value!r}"}


@pytest.fixture
def checkout(new_folder, monkeypatch):
    monkeypatch.chdir((folder := new_folder()).path)
    return folder


@pytest.fixture
def site(new_folder):
    return new_folder("installed")


def values(checkout, file, files_of, *path):
    """What each side's file gives, or the last line of its error."""
    for tag in ("base", "head"):
        checkout.commit(tag, files_of(tag))
    checkout.write(files_of("uncommitted"))
    tags = ["base", "head"]
    with sides.built(tags, tags, {}, subjects.parse([file], [])) as pair:
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, path))}
        commands = ([sys.executable, "-c", SHOW, side.tree / file] for side in pair)
        done = [
            subprocess.run(each, env=environment, capture_output=True, text=True, check=False)
            for each in commands
        ]
    return [(each.stdout or each.stderr).splitlines()[-1] for each in done]


@pytest.mark.parametrize(
    ("root", "installed"),
    [
        ("", "nowhere"),
        ("src/", "nowhere"),
        ("src/", "copied and imported at startup"),
        ("python/", "copied"),
        ("python/", "on the path"),
        ("python/", "by a finder"),
    ],
)
def test_the_package_is_that_of_the_revision(checkout, site, root, installed):
    if "copied" in installed:
        site.write(package("", "installed"))
    if "startup" in installed:
        site.write({"sitecustomize.py": "import mylib.core"})
    if "finder" in installed:
        names = {"mylib": "__init__.py", "mylib.core": "core.py"}
        files = {name: f"{checkout.path}/{root}mylib/{file}" for name, file in names.items()}
        site.write({"sitecustomize.py": FINDER.format(files=files)})
    path = [site.path, *[checkout.path / root] * ("path" in installed)]
    found = values(
        checkout, "bench/k.py", lambda v: {"bench/k.py": LAZY, **package(root, v)}, *path
    )
    assert found == ["base", "head"]


def test_a_file_in_a_package_runs_once_and_may_import_relatively(checkout, site):
    kernel = "from . import core\ncore.VALUE += '!'\ndef value(): return core.VALUE"
    more = {"src/mylib/k.py": kernel, "src/mylib/__init__.py": "from .k import value"}
    site.write(package("", "installed"))
    found = values(checkout, "src/mylib/k.py", lambda v: package("src/", v) | more, site.path)
    assert found == ["base!", "head!"]


def test_siblings_and_data_are_its_own_but_a_namesake_hides_no_library(checkout, site):
    kernel = (
        "import helper, scipy\ndef value(): return helper.V + open('data').read() + scipy.__name__"
    )

    def files(value):
        own = {"ops/helper.py": f"V = {value!r}", "data": value, "ops/scipy/__init__.py": "1 / 0"}
        return {"ops/k.py": kernel, **own}

    site.write({"helper.py": "V = 'installed'"})
    assert values(checkout, "ops/k.py", files, site.path) == ["basebasescipy", "headheadscipy"]


def test_code_that_is_loaded_from_the_checkout_by_its_path_is_refused(checkout):
    kernel = (
        f"import runpy\nvalue = lambda: runpy.run_path('{checkout.path}/mylib/core.py')['VALUE']"
    )
    found = values(checkout, "k.py", lambda v: {"k.py": kernel, **package("", v)})
    assert all(each.endswith("from the checkout, and not from its revision") for each in found)


@pytest.mark.parametrize("place", ["checkout", "site"])
def test_what_was_built_from_the_checkout_is_refused(checkout, site, monkeypatch, place):
    folder, file = (checkout, "build/built.py") if place == "checkout" else (site, "built.py")
    folder.write({file: "def value(): return 1"})
    origin = json.dumps({"url": checkout.path.as_uri(), "dir_info": {}})
    about = {"direct_url.json": origin, "RECORD": "built.py,,", "METADATA": "Name: built"}
    site.write({f"built-1.dist-info/{name}": text for name, text in about.items()})
    monkeypatch.syspath_prepend(site.path)
    files = {"k.py": "from built import value", ".gitignore": "built.py"}
    found = values(checkout, "k.py", lambda _: files, site.path, checkout.path / "build")
    assert all("no part of this revision; commit it, or make it" in each for each in found)
