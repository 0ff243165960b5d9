"""From the arguments of `verify` to its verdict."""

import math
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from lastbit._verify import calls, diagnosis, exact, explaining, precision, saving, sizes
from lastbit._verify.campaign import Campaign
from lastbit._verify.kernel import Kernel, matched_parameters
from lastbit._verify.reference import Reference, argument_names
from lastbit._verify.shrinking import shrink
from lastbit._verify.symbols import TooLarge, Unsupported
from lastbit._verify.tally import Tally
from lastbit._verify.variations import ESSENTIAL, Variations
from lastbit_results.formatting import printable

# A copy for the kernel, one for the trace, the doubles, and a variation with its own doubles.
_BYTES_FOR_ELEMENT = 64


@dataclass(frozen=True)
class Options:
    backward: bool
    precision: precision.Named
    fixed: Any
    sizes: Mapping[str, Collection[int]]
    seed: int
    seconds: float
    out: str | PathLike[str] | None

    def __post_init__(self) -> None:
        if not 0 < self.seconds < math.inf:
            raise ValueError(f"seconds must be a positive number, not {self.seconds!r}")
        if not isinstance(self.seed, int) or not 0 <= self.seed < 2**63:
            raise ValueError(f"seed must be an integer from 0 to 2^63 - 1, not {self.seed!r}")


def name_of(function: Any) -> str:
    function = function.func if isinstance(function, partial) else function
    name = getattr(function, "__name__", type(function).__name__)
    return "the kernel" if name == "<lambda>" else printable(name)


def _fixed_places(fixed: Any, arguments: calls.Arguments, *names: Sequence[str]) -> set[int]:
    """Each is a position, a name in the reference or the kernel, or the tensor itself."""
    places = set()
    for each in [fixed] if isinstance(fixed, int | str | torch.Tensor) else fixed or ():
        found = [
            at
            for at, argument in enumerate(arguments)
            if (type(each) is int and each in (at, at - len(arguments)))
            or (isinstance(each, str) and each in [listed[at] for listed in names])
            or (isinstance(each, torch.Tensor) and each is argument)
        ]
        if not found:
            what = "a tensor" if isinstance(each, torch.Tensor) else repr(each)
            raise ValueError(
                f"fixed has {what}, which is none of the inputs: {', '.join(names[0])}"
            )
        places.add(found[0])
    return places


def conclude(
    name: str, tally: Tally, names: Sequence[str], refusal: Unsupported | None = None
) -> tuple[str, str, explaining.Facts]:
    """The verdict, its sentence, and the facts below it."""
    if tally.has_failed and tally.shown:
        facts = explaining.of_trial(tally.shown, names)
        return "failed", f"{name} {explaining.cause(tally.shown)}", facts
    if isinstance(refusal, TooLarge):
        advice = [("hint", "give smaller inputs, or more seconds= if time is what it lacks")]
        return "undecided", f"the reference is too large: {refusal}", advice
    if refusal:
        return "undecided", f"the reference has no exact result: {refusal}", []
    if tally.unproven:
        reason = f"zeros would have passed for most of the {tally.unproven[0]} of {name}"
        return "undecided", reason, explaining.caveats(tally)
    return "passed", f"{name} {explaining.summary(tally)}", explaining.caveats(tally)


def _page(verdict: str, sentence: str, facts: explaining.Facts, tally: Tally) -> Any:
    # It loads matplotlib, which only a report needs.
    from lastbit._verify import pages

    return pages.page_of(verdict, sentence, facts, tally)


def outcome(verdict: str, sentence: str, facts: explaining.Facts, tally: Tally) -> dict[str, Any]:
    """The fields of a Verification."""
    return {
        "verdict": verdict,
        "explanation": explaining.text(f"{verdict.upper()}: {sentence}.", facts),
        "_page": partial(_page, verdict, sentence, facts, tally),
    }


def _follow_up(campaign: Campaign, options: Options, facts: explaining.Facts) -> dict[str, Any]:
    """Adds to the facts of a failure, and returns the files that it was saved in."""
    failure = campaign.tally.shown
    assert failure
    facts.append(("fails on", explaining.extent(campaign.tally)))
    small = shrink(campaign, failure, options.sizes)
    if narrower := diagnosis.narrower_precision(campaign, failure):
        facts.append(("precision", narrower))
    if diagnosis.is_shared_by_the_reference(campaign, failure):
        facts.append(("reference", "as PyTorch runs it, it is too far off on this input as well"))
    if small is not failure:
        facts.append(("shrunk to", explaining.shapes(small.given.arguments, campaign.kernel.names)))
    if options.out is None:
        return {}
    try:
        saved = saving.save(
            small, campaign.kernel, name_of(campaign.kernel.function), Path(options.out)
        )
    except (OSError, ValueError) as error:
        facts.append(("not saved", printable(str(error))))
        return {}
    facts += [("replay", saved.replay_command), ("snippet", saved.snippet_command)]
    return {"case": saved.case, "snippet": saved.snippet}


def decide(
    kernel: Callable[..., Any], reference: Callable[..., Any], inputs: Any, options: Options
) -> dict[str, Any]:
    for role, function in (("kernel", kernel), ("reference", reference)):
        if not callable(function):
            raise TypeError(f"the {role} must be callable; this is a {type(function).__name__}")
    if options.sizes and not callable(inputs):
        raise ValueError("sizes limits inputs that are a function of sizes, and these are a tuple")
    sized = sizes.SizedInputs(inputs, options.sizes) if callable(inputs) else None
    arguments = sized.draw(sized.defaults, options.seed) if sized else sizes.as_arguments(inputs)
    kernel_names = argument_names(kernel, [f"input {at}" for at in range(len(arguments))])
    names = argument_names(reference, kernel_names)
    fixed = _fixed_places(options.fixed, arguments, names, kernel_names)
    # Another stream than the example's, which the same seed may have drawn.
    variations = Variations(names, fixed, options.seed ^ 0x5EED_5EED)
    defaults = sized.defaults if sized else {}
    example = calls.Input("the example", arguments, variations.next_seed(), True, sizes=defaults)
    campaign = Campaign(
        Kernel(kernel, names, {}),
        Reference(
            reference, names, options.backward, fixed, options.seconds * exact.THREADS / ESSENTIAL
        ),
        precision.parse(options.precision),
        options.seconds,
    )

    # Varied inputs make PyTorch warn of such things as a variance of one element.
    with warnings.catch_warnings(action="ignore"), torch.inference_mode(False):
        refusal = None
        try:
            exact.require_memory(
                _BYTES_FOR_ELEMENT * sum(x.numel() for x in calls.tensors_of(arguments))
            )
            if options.backward:
                campaign.kernel.parameters = matched_parameters(kernel, reference)
            campaign.run(example, variations, sized)
        except Unsupported as error:
            refusal = error
        verdict, sentence, facts = conclude(name_of(kernel), campaign.tally, names, refusal)
        files = _follow_up(campaign, options, facts) if verdict == "failed" else {}
    return outcome(verdict, sentence, facts, campaign.tally) | files
