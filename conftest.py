"""A stored run, for the tests of both the result files and the reports."""

import shutil
from pathlib import Path

import pytest

from lastbit_results import store

VERSION_1 = Path(__file__).parent / "results/tests/stored/version-1"
"""Part of a real run. Every later release must open it, so it is never regenerated."""


@pytest.fixture(scope="session")
def sample():
    return VERSION_1


@pytest.fixture
def run_folder(tmp_path):
    return Path(shutil.copytree(VERSION_1, tmp_path / "run"))


@pytest.fixture
def run():
    return store.load(VERSION_1)
