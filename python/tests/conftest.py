import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import lastbit
from lastbit import _core

# These tests describe a machine with no GPU, wherever they run. Those in gpu/ need one.
os.environ["CUDA_VISIBLE_DEVICES"] = ""

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=[target for target, usable in _core.targets().items() if usable])
def target(request):
    """Forces each target that this processor has, in turn."""
    before = lastbit.get_target()
    lastbit.set_target(request.param)
    yield request.param
    lastbit.set_target(before)


@pytest.fixture(scope="session")
def command():
    """Runs the installed `lastbit`, which must never end in a traceback."""

    def run(*arguments, cwd=None):
        program = Path(sys.executable).with_name("lastbit")
        done = subprocess.run(
            [program, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, check=False
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
