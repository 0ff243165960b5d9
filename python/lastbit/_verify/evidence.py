"""Turns a failure into what is saved of it."""

from lastbit._verify import calls, cases, snippets
from lastbit._verify.kernel import Kernel
from lastbit._verify.saving import Evidence
from lastbit._verify.verdicts import Conclusion
from lastbit_results.formatting import printable


def of(
    found: Conclusion, kernel: Kernel, name: str, subject: str, prefix: str, loader: str = ""
) -> Evidence | None:
    """If a case cannot hold the failure, it adds why to the facts."""
    if not (failure := found.failure):
        return None
    module = calls.module_of(kernel.function)
    state = dict(module.state_dict()) if module else {}
    made = [(each.given, each.expected) for each in (failure.earlier, failure) if each]
    limit, names = found.tally.budget.limit(failure.given.family), list(kernel.names)
    case = cases.Case(subject, str(failure.kind), names, state, made, kernel.arrays, limit)
    try:
        return Evidence(prefix, cases.encode(case), *snippets.write(failure, kernel, name, loader))
    except ValueError as error:
        found.facts.append(("not saved", printable(str(error))))
        return None
