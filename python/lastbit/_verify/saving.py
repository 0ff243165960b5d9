"""Saves a failure as a case for `replay`, and as a snippet."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from lastbit._checks.cases import FORMAT, digest
from lastbit._verify import calls, cases, snippets, sources
from lastbit._verify.kernel import Kernel
from lastbit._verify.trials import Trial
from lastbit_results import files, store


@dataclass(frozen=True)
class Saved:
    case: Path
    snippet: Path
    replay_command: str
    snippet_command: str


def _shortened(subject: str) -> str:
    return subject.removeprefix(f"{Path.cwd()}{os.sep}")


def save(failure: Trial, kernel: Kernel, name: str, folder: Path) -> Saved:
    """The names follow from the contents, so no other failure is replaced. Raises ValueError."""
    subject = _shortened(sources.subject_name(kernel.function) or "FILE.py:NAME")
    module = calls.module_of(kernel.function)
    state = dict(module.state_dict()) if module else {}
    made = [(each.given, each.expected) for each in (failure.earlier, failure) if each]
    content = cases.encode(cases.Case(subject, str(failure.kind), list(kernel.names), state, made))
    snippet, is_whole = snippets.write(failure, kernel, name)
    label = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:60]
    case = folder / f"{label}-{failure.kind}-{digest([content, snippet])[:10]}.json"
    script = case.with_suffix(".py")
    files.make_folder(folder, "out=")
    store.write(case, content, FORMAT.version)
    files.replace(script, snippet.encode())
    run = shlex.join(["python", str(script)]) if is_whole else f"{script} has reproduce(kernel)"
    return Saved(
        case, script, shlex.join(["lastbit", "replay", str(case), "--subject", subject]), run
    )
