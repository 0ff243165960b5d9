"""What each subject is held to, and budget files. docs/budgets.md describes them."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from lastbit import _core
from lastbit._names import SIGNATURES, Profile, case_count, choose, dtype_name, family_names
from lastbit._subjects.client import Allowance, Noise
from lastbit._subjects.names import is_own, known_subject
from lastbit_results import faults, files
from lastbit_results.formats import BUDGETS

MOST_BYTES = 1 << 24


class Where(NamedTuple):
    op: str
    dtype: str
    subject: str | None = None
    family: str | None = None
    kernel: str | None = None


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            choose("key", key, cls.model_fields)
        return table


class _Entry(_Table):
    """A key that is left out matches everything."""

    subject: Annotated[str, AfterValidator(known_subject)] | None = None
    op: Annotated[str, AfterValidator(lambda op: choose("op", op, SIGNATURES))] | None = None
    dtype: Annotated[str, AfterValidator(dtype_name)] | None = None
    family: str | None = None
    kernel: str | None = None
    """The name of a declared kernel, in place of an op."""

    @model_validator(mode="after")
    def _has_known_family(self) -> "_Entry":
        if self.kernel is not None and self.op is not None:
            raise ValueError("give either op or kernel")
        if self.family is not None and self.kernel is not None:
            choose("family", self.family, faults.KERNEL_FAMILIES)
        elif self.family is not None:
            known = family_names([self.op] if self.op else SIGNATURES)
            choose("family", self.family, [*known, "sweep", "search", "replay"])
        return self

    def given(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in Where._fields if getattr(self, key) is not None}


class BudgetEntry(_Entry):
    ulps: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    noise: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None

    @model_validator(mode="after")
    def _has_one_limit(self) -> "BudgetEntry":
        if (self.ulps is None) == (self.noise is None):
            raise ValueError("give either ulps or noise")
        if self.kernel is not None and self.noise is None:
            raise ValueError("a declared kernel is held to its noise, so give noise and not ulps")
        return self


class KnownFailure(_Entry):
    fault: str
    count: Annotated[int, Field(ge=0)] | None = None
    reason: str = ""

    @model_validator(mode="after")
    def _has_known_fault(self) -> "KnownFailure":
        choose("fault", self.fault, excusable() if self.kernel is None else faults.OF_KERNELS)
        if self.kernel is not None and self.count is not None:
            raise ValueError("a declared kernel's failures are known by family, with no count")
        return self


class BudgetFile(_Table):
    version: int = BUDGETS.version
    recorded_with: str | None = None
    """The inputs on which the known failures were counted."""
    budget: list[BudgetEntry] = []
    known_failure: list[KnownFailure] = []


def excusable() -> list[str]:
    never = ("undecided", *faults.ONLY_WITHOUT_A_BUDGET)
    return [fault for fault in _core.faults() if fault not in never]


def read(path: Path) -> BudgetFile:
    content = files.read(path, MOST_BYTES, "a budget file")
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8, as TOML must be; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    if not BUDGETS.has(version := document.setdefault("version", 1), path):
        raise ValueError(f"{path} has version {version!r}, which is not a whole number from 1")
    try:
        return BudgetFile.model_validate(BUDGETS.migrated(document))
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(f"entry {p + 1}" if isinstance(p, int) else p for p in first["loc"])
        problem = first["msg"].removeprefix("Value error, ")
        raise ValueError(f"{path}: {place}{': ' * bool(place)}{problem}") from None


_AnEntry = TypeVar("_AnEntry", bound=_Entry)


def closest(entries: Sequence[_AnEntry], where: Where) -> _AnEntry | None:
    """The match with the most keys, and of those the last."""
    matches = [each for each in entries if each.given().items() <= where._asdict().items()]
    return max(reversed(matches), key=lambda each: len(each.given()), default=None)


def _chances(where: Where, fault: str, inputs: str | None) -> int | None:
    """How many outputs or calls of the family could have the fault, on inputs as `recorded_with`
    names them. None if they are not a family's generated cases.
    """
    found = re.fullmatch(r"--profile (quick|nightly) --seed (\d{1,20})", inputs or "")
    family = {each.name: each for each in _core.families(*where[:2])}.get(where.family or "")
    if not (found and family and int(found[2]) < 2**64):
        return None
    cases = case_count(where.op, family, Profile(found[1]))
    if fault in faults.OF_CALLS:
        return cases
    return _core.CaseRange(*where[:2], family.name, int(found[2]), 0, cases, 1).output_count()


@dataclass(frozen=True)
class Policy:
    ulps: Allowance = None
    file: BudgetFile | None = None
    inputs: str | None = None
    """Identifies the inputs of this run, as `recorded_with` does."""
    exempt: frozenset[str] = frozenset()
    """Subjects that keep their default, whatever the user's budgets say."""

    def __post_init__(self) -> None:
        if not isinstance(self.ulps, str | Noise | None):
            _core.require_ulps(self.ulps)

    def allowance(self, where: Where) -> Allowance:
        if where.subject in self.exempt:
            return Policy().allowance(where)
        if self.file and (entry := closest(self.file.budget, where)):
            return entry.ulps if entry.noise is None else Noise(entry.noise)
        if self.ulps is not None:
            return self.ulps
        if is_own(where.subject or ""):
            return "contract"
        if self.file:
            raise ValueError(
                f"the budget file has no budget for {' '.join(filter(None, where))}; add one, "
                "or give --ulps for all that it leaves out"
            )
        return None

    def _is_known(self, where: Where, fault: str, count: int) -> bool:
        assert self.file
        entry = closest([each for each in self.file.known_failure if each.fault == fault], where)
        if entry is None or entry.count is None:
            return entry is not None
        if self.file.recorded_with not in (None, self.inputs):
            now, then = (_chances(where, fault, i) for i in (self.inputs, self.file.recorded_with))
            if now and then:
                return not faults.is_far_commoner(count, now, entry.count, then)
        return count <= entry.count

    def merge(self, where: Where, summaries: Iterable[_core.Summary]) -> _core.Summary:
        """The summary of a whole family, with its known failures set aside."""
        merged = _core.Summary()
        for summary in summaries:
            merged.merge(summary)
        for fault, count in merged.faults.items() if self.file else ():
            if self._is_known(where, fault, count):
                merged.excuse(fault)
        return merged


def write(file: BudgetFile, path: Path) -> None:
    import tomli_w

    # Version 3 only where it is needed, so that earlier releases can read the rest.
    has_kernels = any(each.kernel for each in (*file.budget, *file.known_failure))
    version = BUDGETS.version if has_kernels else 2
    with path.open("xb") as stream:
        tomli_w.dump({"version": version, **file.model_dump(exclude_defaults=True)}, stream)
