import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import lastbit
from lastbit import _core, cli
from lastbit._subjects.client import close_hosts

# These tests describe a machine with no GPU, wherever they run. Those in gpu/ need one.
os.environ["CUDA_VISIBLE_DEVICES"] = ""
# The tests themselves run in parallel, and each further process would load PyTorch again.
os.environ["LASTBIT_JOBS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=[target for target, lacking in _core.targets().items() if not lacking])
def target(request):
    """Forces each target that this processor has, in turn."""
    before = lastbit.get_target()
    lastbit.set_target(request.param)
    yield request.param
    lastbit.set_target(before)


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    """Runs the installed `lastbit`, which must never end in a traceback."""
    scratch = tmp_path_factory.mktemp("cwd")

    def run(*arguments, cwd=scratch, env=None):
        program = Path(sys.executable).with_name("lastbit")
        done = subprocess.run(
            [program, *map(str, arguments)],
            capture_output=True,
            text=True,
            cwd=cwd,
            env=env,
            timeout=900,
            check=False,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def execute(capfd, monkeypatch, tmp_path):
    """As `command`, but in this process, which saves starting Python."""

    def run(*arguments, cwd=tmp_path):
        monkeypatch.chdir(cwd)
        with pytest.raises(SystemExit) as end:
            cli.execute(list(map(str, arguments)))
        close_hosts()
        return subprocess.CompletedProcess(arguments, end.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def refusal(execute):
    """Runs a command that must exit 2 with no result, and returns its message."""

    def run(*arguments, **keywords):
        done = execute(*arguments, **keywords)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr

    return run


@pytest.fixture(scope="session")
def as_json(command):
    """Runs a command with --json, and checks its exit status."""

    def run(status, *arguments, **keywords):
        done = command(*arguments, "--json", **keywords)
        assert done.returncode == status, done.stderr + done.stdout[:2000]
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="session")
def without_jax(tmp_path_factory):
    """An environment in which JAX seems not to be installed."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "sitecustomize.py").write_text("import sys\nsys.modules['jax'] = None")
    return {**os.environ, "PYTHONPATH": str(folder)}


@pytest.fixture(scope="session")
def broken():
    """The subject for a function of broken_kernels.py."""
    return lambda name: f"{Path(__file__).with_name('broken_kernels.py')}:{name}"


@pytest.fixture(scope="session")
def shared_library(tmp_path_factory):
    """Compiles a C file, into a folder with an awkward name."""

    def build(source, *flags):
        library = tmp_path_factory.mktemp("café libs") / "subject.so"
        include = f"-I{lastbit.get_include()}"
        arguments = ["cc", "-O2", "-Wall", "-Werror", "-shared", "-fPIC", include, *flags]
        subprocess.run([*arguments, source, "-o", library, "-lm"], check=True)
        return library

    return build


@pytest.fixture
def run_snippet(tmp_path):
    """Runs a finding's snippet where lastbit cannot be imported, and returns what it prints."""

    def run(finding, cwd=tmp_path):
        code = finding["snippet"]
        if "int main" in code:
            compiler, source = ("cc", "snippet.c") if "dlopen" in code else ("c++", "snippet.cpp")
            (tmp_path / source).write_text(code)
            include = f"-I{lastbit.get_include()}"
            subprocess.run([compiler, include, source, "-o", "snippet"], cwd=tmp_path, check=True)
            arguments = [tmp_path / "snippet"]
        else:
            arguments = [sys.executable, "-c", f"import sys; sys.modules['lastbit'] = None\n{code}"]
        done = subprocess.run(arguments, capture_output=True, text=True, cwd=cwd, check=False)
        assert done.returncode == 0, code + done.stderr
        return float.fromhex(done.stdout) if "int main" in code else float(done.stdout)

    return run
