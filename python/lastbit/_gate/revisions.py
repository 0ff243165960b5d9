"""Builds git revisions in temporary worktrees, and finds what to compare in them."""

import contextlib
import mmap
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lastbit import _core
from lastbit._system import processes


@dataclass(frozen=True)
class Project:
    """Paths and the command are relative to the repository's root."""

    build: str | None
    programs: Sequence[str] = ()
    """Found by their contents if there are none."""
    pattern: str = "."
    subject: str | None = None
    """The one to grade if the user names none."""


_CMAKE = Project(
    'cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build --parallel "$(nproc)"'
)
LASTBIT = Project(
    "cmake -S . -B build -G Ninja -DLASTBIT_TESTS=OFF -DLASTBIT_CUDA=OFF"
    ' && cmake --build build --parallel "$(nproc)" --target lastbit-bench lastbit-subject',
    ["build/perf/lastbit-bench"],
    "/cache/1/lastbit/",
    "build/accuracy/lastbit-subject.so:lastbit_kernels",
)


def _git(*arguments: str | Path, folder: Path | None = None) -> str:
    # The user's hooks are for the user's own checkouts.
    done = processes.run(["git", "-c", f"core.hooksPath={os.devnull}", *arguments], folder)
    if done.returncode != 0:
        raise ValueError(f"git {arguments[0]} failed: {done.stderr.strip()}")
    return done.stdout


def commit_of(revision: str) -> str | None:
    with contextlib.suppress(ValueError):
        return _git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
    return None


def checkout() -> Path:
    """The root of the user's working tree, or of a bare repository."""
    with contextlib.suppress(ValueError):
        return Path(_git("rev-parse", "--show-toplevel").removesuffix("\n")).resolve()
    return Path(_git("rev-parse", "--absolute-git-dir").removesuffix("\n")).resolve()


def have_same_files(commits: Sequence[str]) -> bool:
    return len({_git("rev-parse", f"{commit}^{{tree}}") for commit in commits}) == 1


def has_uncommitted_changes() -> bool:
    with contextlib.suppress(ValueError):
        return bool(_git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no"))
    return False


def python_files(tree: Path) -> list[str]:
    """With those of its submodules, and those that its build made."""
    listings = (["--recurse-submodules"], ["--others"])
    listed = "".join(_git("ls-files", "-z", *each, "--", "*.py", folder=tree) for each in listings)
    return listed.split("\0")[:-1]


@contextlib.contextmanager
def worktree(commit: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="lastbit-gate-") as parent:
        tree = Path(parent, "tree").resolve()
        try:
            _git("worktree", "add", "--detach", tree, commit)
            if (tree / ".gitmodules").exists():
                _git("submodule", "update", "--init", "--recursive", folder=tree)
            yield tree
        finally:
            with contextlib.suppress(ValueError):
                _git("worktree", "remove", "--force", "--force", tree)


def default_project(tree: Path) -> Project | None:
    lists = tree / "CMakeLists.txt"
    if not lists.is_file():
        return None
    return LASTBIT if re.search(rb"^project\(lastbit ", lists.read_bytes(), re.M) else _CMAKE


def build(tree: Path, command: str, side: str) -> None:
    done = processes.run(["sh", "-c", f"exec 2>&1\n{command}"], tree)
    if done.returncode != 0:
        last_lines = "\n".join(done.stdout.splitlines()[-30:])
        raise _core.Unavailable(
            f"the build of {side} {processes.ending(done.returncode)}:\n{last_lines}"
        )


def _is_benchmark_program(path: Path) -> bool:
    is_library = ".so" in path.suffixes
    if is_library or path.is_symlink() or not (path.is_file() and os.access(path, os.X_OK)):
        return False
    with path.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return False
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
            # It has the library's flags if linked statically, and calls its entry point if not.
            marks = (b"benchmark_list_tests", b"RunSpecifiedBenchmarks", b"libbenchmark_main")
            return any(image.find(mark) >= 0 for mark in marks)


def programs_in(tree: Path, named: Sequence[str]) -> list[str]:
    """Those of the named ones that exist, or all that the build made."""
    if named:
        return [name for name in named if (tree / name).is_file()]
    made = _git("ls-files", "-z", "--others", folder=tree).split("\0")
    return [name for name in made if _is_benchmark_program(tree / name)]
