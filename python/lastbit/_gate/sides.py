"""Turns BASE and HEAD, which are programs or revisions, into things to time and grade."""

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from lastbit._gate import revisions, rounds, stretches
from lastbit._gate.subjects import Subject
from lastbit._subjects import revision_imports
from lastbit._timing import variables
from lastbit._timing.programs import BenchmarkError, Program


@dataclass(frozen=True)
class Side:
    title: str
    programs: Mapping[str, Program]
    """By what their benchmarks' names are prefixed with."""
    pattern: str
    tree: Path | None = None
    own_subject: str | None = None
    """The project's, which is graded if the user names none."""

    def timers(
        self, settings: rounds.Settings, timeout: float
    ) -> tuple[dict[str, rounds.Timer], dict[str, stretches.Timer]]:
        """For the short rounds, and for the long stretches."""
        short, long = {}, {}
        for prefix, program in self.programs.items():
            limited = replace(program, timeout=timeout)
            try:
                own = rounds.timers(limited, self.pattern, settings)
            except BenchmarkError as error:
                raise BenchmarkError(
                    f"cannot list the benchmarks of {self.title}: {error}"
                ) from None
            for name, timer in stretches.timers(limited, list(own), settings).items():
                short[prefix + name], long[prefix + name] = own[name], timer
        return short, long


def _is_program(name: str) -> bool:
    return Path(name).is_file() and os.access(name, os.X_OK)


def commits_of(names: Sequence[str]) -> list[str] | None:
    """None if both are programs."""
    commits = [revisions.commit_of(name) for name in names]
    if all(map(_is_program, names)):
        if all(commits):
            raise ValueError(
                f"{' and '.join(names)} are both programs and revisions; write ./{names[0]} for "
                f"the program, or {names[0]}^0 for the revision"
            )
        return None
    for name, commit in zip(names, commits, strict=True):
        if not commit and not _is_program(name):
            what = "is not executable" if Path(name).is_file() else "is no program"
            raise ValueError(f"{name} {what}, and no revision of a git repository here")
    if not all(commits):
        raise ValueError("BASE and HEAD must be two programs or two revisions, not one of each")
    return [commit for commit in commits if commit]


def _project(
    tree: Path, given: Mapping[str, Any], subjects: Sequence[Subject]
) -> revisions.Project:
    default = revisions.default_project(tree)
    is_python = subjects and all(each.is_python for each in subjects)
    if default is None and "build" not in given and not is_python:
        raise ValueError(
            "there is no CMakeLists.txt; name Python kernels with --subject, or give the command "
            "that builds with --build"
        )
    project = replace(default or revisions.Project(None), **given)
    for path in [*project.programs, *(each.file for each in subjects)]:
        if not (tree / path).resolve().is_relative_to(tree):
            raise ValueError(f"{path} is not in the worktree; give it from the repository's root")
    return project


def _installed_from(checkout: Path) -> list[str]:
    """The code of every distribution that pip built from the checkout."""
    return [
        str(each.locate_file(file))
        for each in metadata.distributions()
        if json.loads(each.read_text("direct_url.json") or "{}").get("url") == checkout.as_uri()
        for file in each.files or ()
        if file.suffix in (".py", ".so")
    ]


def _importing_their_own(trees: Sequence[Path]) -> AbstractContextManager[None]:
    checkout = revisions.checkout()
    installed = _installed_from(checkout)
    for tree in trees:
        files = revisions.python_files(tree)
        revision_imports.Description(str(checkout), files, installed).write(tree)
    return variables.changed({revision_imports.VARIABLE: json.dumps(list(map(str, trees)))})


@contextmanager
def built(
    names: Sequence[str],
    commits: Sequence[str],
    given: Mapping[str, Any],
    subjects: Sequence[Subject],
) -> Iterator[list[Side]]:
    """`given` has the fields of a Project that the user chose."""
    with ExitStack() as stack:
        trees = [stack.enter_context(revisions.worktree(commit)) for commit in commits]
        project = _project(trees[1], given, subjects)
        titles = [f"{name} ({commit[:10]})" for name, commit in zip(names, commits, strict=True)]
        for tree, title in zip(trees, titles, strict=True):
            if project.build:
                print(f"Building {title}", file=sys.stderr)
                revisions.build(tree, project.build, title)
        stack.enter_context(_importing_their_own(trees))

        found = [revisions.programs_in(tree, project.programs) for tree in trees]
        if missing := [each for each in project.programs if each not in found[0] + found[1]]:
            raise ValueError(f"neither build made {missing[0]}")
        has_several = max(map(len, found)) > 1
        yield [
            Side(
                title,
                {f"{p}: " * has_several: Program(tree / p, folder=tree) for p in programs},
                project.pattern,
                tree,
                project.subject,
            )
            for title, tree, programs in zip(titles, trees, found, strict=True)
        ]
