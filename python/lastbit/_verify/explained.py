"""What the results of `verify` and `audit` share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    # It loads pydantic, which `import lastbit` must not need.
    from lastbit_results.schema import Verdict


@dataclass(frozen=True)
class ExplainedVerdict:
    verdict: "Verdict"
    """"passed", "failed" or "undecided"."""
    explanation: str

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    def __bool__(self) -> bool:
        """So that asserting the result cannot pass a failure."""
        return self.passed

    def __str__(self) -> str:
        return self.explanation
