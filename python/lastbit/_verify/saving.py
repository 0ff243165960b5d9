"""A failure's files: a case for `replay`, and a snippet. This module needs no PyTorch."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from lastbit._checks.cases import FORMAT, digest
from lastbit_results import files, store
from lastbit_results.formats import Document
from lastbit_results.formatting import printable
from lastbit_results.schema import KernelResult


def label(name: str) -> str:
    """What the names of a kernel's files start with."""
    return re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:60]


@dataclass(frozen=True)
class Evidence:
    prefix: str
    case: Document
    snippet: str
    has_kernel: bool
    """Whether the snippet does. If not, it defines reproduce(kernel)."""

    def write(self, folder: Path, option: str) -> Path:
        """Returns the case. The names follow from the contents, so no other failure is replaced."""
        unique = digest([self.case, self.snippet])[:10]
        path = folder / f"{self.prefix}-{self.case['kind']}-{unique}.json"
        files.make_folder(folder, option)
        store.write(path, self.case, FORMAT.version)
        files.replace(path.with_suffix(".py"), self.snippet.encode())
        return path


def commands(case: Path, subject: str, has_kernel: bool = True) -> list[tuple[str, str]]:
    script = case.with_suffix(".py")
    run = shlex.join(["python", str(script)]) if has_kernel else f"{script} has reproduce(kernel)"
    replay = shlex.join(["lastbit", "replay", str(case), "--subject", subject])
    return [("replay", replay), ("snippet", run)]


def save(result: KernelResult, evidence: Evidence, folder: Path, option: str) -> None:
    """Says in the result where the files are, or why there are none."""
    try:
        case = evidence.write(folder, option)
    except (OSError, ValueError) as error:
        result["facts"].append(("not saved", printable(str(error))))
    else:
        result["case"] = str(case)
        result["facts"] += commands(case, evidence.case["subject"], evidence.has_kernel)


def located(result: KernelResult, folder: Path) -> KernelResult:
    """With its commands for a case that is in this folder."""
    if not result["case"]:
        return result
    name = Path(result["case"]).name
    new = dict(commands(folder / name, result["subject"]))
    facts = [(label, new.get(label, fact)) for label, fact in result["facts"]]
    return {**result, "case": name, "facts": facts}


def as_stored(result: KernelResult) -> KernelResult:
    """For a run, which may be moved or published, and so has no paths of this machine."""
    return located(result, Path("cases"))
