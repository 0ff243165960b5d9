"""Verifies a declared kernel in processes of its own, within a time limit."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from lastbit._core import Unavailable
from lastbit._declared.client import LOADING_SECONDS, Lost, Process
from lastbit._subjects.names import split
from lastbit._verify import saving
from lastbit._verify.budget import Budget
from lastbit_results.formats import Document
from lastbit_results.formatting import printable
from lastbit_results.schema import KernelResult, Verdict

# A job is ended at this many times its `seconds`, plus some more, as when its reference hangs.
_OVERRUN = 1.5
_SECONDS_TO_CONCLUDE = 10


@dataclass(frozen=True)
class Job:
    subject: str
    dtype: str | None
    """None for that of its example."""
    seed: int = 0
    seconds: float | None = None
    """None for those of its declaration."""
    cases: Path | None = None
    """The folder in which verify() saves a failure."""
    declared_by: str | None = None
    """Another subject, whose reference, inputs and limits hold in place of its own."""
    budget: Budget | None = None
    earlier: Sequence[tuple[str, Document]] = ()
    """Saved cases with their paths, whose inputs are tried too."""
    timeout: float = LOADING_SECONDS
    """For loading."""
    is_detailed: bool = False
    """Whether its heat maps are as fine as a page can show."""
    notes_code: bool = False


@dataclass(frozen=True)
class Outcome:
    result: KernelResult
    evidence: saving.Evidence | None = None
    files: set[Path] = field(default_factory=set)
    """The code that it loaded, if the job asked for that."""


def case_prefix(name: str, dtype: str) -> str:
    """No op's cases start so."""
    return f"kernel-{saving.label(name)}-{dtype}"


def without_inputs(
    subject: str, name: str, dtype: str, verdict: Verdict, sentence: str
) -> KernelResult:
    """Of a kernel that was never judged."""
    return {
        "name": name,
        "dtype": dtype,
        "subject": subject,
        "verdict": verdict,
        "sentence": printable(sentence),
        "facts": [],
        "fault": "exception" if verdict == "failed" else None,
        "is_complete": False,
        "is_interpreted": False,
        "limit": Budget().limit(""),
        "worst": None,
        "rms": None,
        "judged": 0,
        "inputs": [],
        "histogram": [],
        "maps": [],
        "case": None,
    }


def attempt(job: Job) -> Outcome:
    """Raises ValueError if the kernel cannot be loaded, or its declaration is wrong."""
    name, dtype = printable(split(job.subject)[1]), job.dtype or "float32"
    with closing(Process()) as process:
        try:
            try:
                name, dtype, seconds = process.ask(job.timeout, "load_job", job)
            except (Lost, ValueError) as error:
                raise ValueError(f"cannot load {job.subject}: {error}") from None
            try:
                outcome: Outcome = process.ask(_OVERRUN * seconds + _SECONDS_TO_CONCLUDE, "finish")
            except ValueError as error:
                raise ValueError(f"cannot verify {job.subject}: {error}") from None
        except (Lost, Unavailable) as error:
            sentence = f"{name} in {dtype} could not be judged: {error}"
            return Outcome(without_inputs(job.subject, name, dtype, "undecided", sentence))
    return outcome


def verify(job: Job) -> KernelResult:
    """Raises ValueError, as attempt() does."""
    outcome = attempt(job)
    if outcome.evidence and job.cases:
        saving.save(outcome.result, outcome.evidence, job.cases, "--cases")
    return outcome.result


def replay(path: Path, document: Document, subject: str, seconds: float) -> KernelResult:
    """`seconds` is for one call. Raises ValueError or Unavailable."""
    if not split(subject)[1]:
        raise ValueError(f"a case from verify needs --subject FILE.py:NAME, not {subject}")
    with closing(Process()) as process:
        try:
            process.ask(LOADING_SECONDS, "load_case", subject, path, document, seconds)
            result: KernelResult = process.ask(2 * seconds + LOADING_SECONDS, "finish")
        except Lost as error:
            raise Unavailable(f"{path} could not be replayed: {error}") from None
    return result
