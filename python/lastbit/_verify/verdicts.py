"""From a problem to its verdict."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import torch

from lastbit._subjects.interpreter import TooSlow
from lastbit._subjects.limits import Limits
from lastbit._verify import calls, diagnosis, explaining, precision
from lastbit._verify.budget import Budget
from lastbit._verify.campaign import Campaign
from lastbit._verify.kernel import Inconclusive, Kernel
from lastbit._verify.problems import Problem
from lastbit._verify.shrinking import shrink
from lastbit._verify.symbols import TooLarge, Unsupported
from lastbit._verify.tally import Tally
from lastbit._verify.trials import Trial
from lastbit._verify.variations import Variations
from lastbit_results.schema import Verdict


@dataclass
class Conclusion:
    verdict: Verdict
    sentence: str
    facts: explaining.Facts
    tally: Tally = field(default_factory=Tally)
    failure: Trial | None = None
    """As small as it could be made."""
    is_complete: bool = False
    """Whether all was tried and judged that a pass needs, even if it failed."""
    is_interpreted: bool = False


def conclude(
    name: str, tally: Tally, kernel: Kernel, refusal: Unsupported | Inconclusive | None = None
) -> Conclusion:
    if tally.has_failed and tally.shown:
        facts = explaining.of_trial(tally.shown, kernel)
        return Conclusion("failed", f"{name} {explaining.cause(tally.shown)}", facts, tally)
    if isinstance(refusal, TooLarge):
        advice = [("hint", "give smaller inputs, or more seconds= if time is what it lacks")]
        return Conclusion("undecided", f"the reference is too large: {refusal}", advice, tally)
    if isinstance(refusal, Unsupported):
        return Conclusion("undecided", f"the reference has no exact result: {refusal}", [], tally)
    if refusal:
        reason = f"{name} {refusal}"
    elif tally.is_cut_short:
        reason = f"{name} {tally.rows[-1].cause}, which is known but left the other inputs untried"
    elif tally.unproven:
        reason = f"zeros would have passed for most of the {tally.unproven[0]} of {name}"
        if tally.with_state("known"):
            reason = f"{name} has a known failure on too many inputs for the rest to tell anything"
    else:
        sentence = f"{name} {explaining.summary(tally)}"
        return Conclusion("passed", sentence, explaining.caveats(tally), tally)
    return Conclusion("undecided", reason, explaining.caveats(tally), tally)


def _follow_up(
    campaign: Campaign, allows: Callable[[calls.Input], bool], facts: explaining.Facts
) -> Trial:
    """Adds to the facts of a failure, and returns it shrunk."""
    failure = campaign.tally.shown
    assert failure
    facts.append(("fails on", explaining.extent(campaign.tally)))
    small = shrink(campaign, failure, allows)
    if narrower := diagnosis.narrower_precision(campaign, failure):
        facts.append(("precision", narrower))
    with suppress(Inconclusive, TooSlow):
        if diagnosis.is_shared_by_the_reference(campaign, failure):
            fact = "as PyTorch runs it, it is too far off on this input as well"
            facts.append(("reference", fact))
    if small is not failure:
        facts.append(("shrunk to", explaining.shapes(small.given.arguments, campaign.kernel.names)))
    return small


def decide(
    problem: Problem,
    kernel: Kernel,
    name: str,
    *,
    is_declared: bool,
    budget: Budget | None = None,
    earlier: Sequence[calls.Input] = (),
) -> Conclusion:
    """`earlier` are the inputs of saved failures. Those that it no longer takes are left out."""
    domain, sized, limits = problem.domain, problem.sized, problem.declared.takes
    is_limited = is_declared or limits != Limits()
    # Another stream than the example's, which the same seed may have drawn.
    seed = problem.options.seed ^ 0x5EED_5EED
    variations = Variations(problem.names, domain.fixed, domain.intervals, seed)
    defaults = sized.defaults if sized else {}
    example = calls.Input(
        "the example", problem.arguments, variations.next_seed(), True, sizes=defaults
    )
    campaign = Campaign(
        kernel,
        problem.reference,
        precision.parse(problem.formula.precision),
        problem.seconds,
        domain,
        variations,
        sized,
        is_declared,
        Tally(budget or Budget()),
    )
    replays = [
        replace(given, family="replay", words=f"a saved failure: {given.words}")
        for given in earlier
        if problem.takes(given)
    ]

    # Varied inputs make PyTorch warn of such things as a variance of one element.
    with warnings.catch_warnings(action="ignore"), torch.inference_mode(False):
        refusal = None
        try:
            kernel.parameters = problem.parameters()
            campaign.run(example, replays)
        except (Unsupported, Inconclusive) as error:
            refusal = error
        found = conclude(name, campaign.tally, kernel, refusal)
        if found.verdict == "failed":
            allows = problem.takes if is_limited else lambda _: True
            found.failure = _follow_up(campaign, allows, found.facts)
    found.is_complete = not (refusal or campaign.tally.is_cut_short or found.verdict == "undecided")
    found.is_interpreted = kernel.use.is_interpreted
    if tried := explaining.tried(campaign.tally) if is_limited else "":
        found.facts.append(("tried", tried))
    if words := limits.in_words():
        found.facts.append(("limits", words))
    found.facts += explaining.of_interpreter(kernel)
    return found
