"""What the page of one audit shows."""

from lastbit._audit.explaining import Facts
from lastbit._audit.tally import Tally
from lastbit._graph import NOISE_LIMIT
from lastbit._verify.records import heat_map
from lastbit_reports.audit import Page

_MOST_CELLS = 256
"""Along each side of the heat map."""


def page_of(verdict: str, sentence: str, facts: Facts, tally: Tally) -> Page:
    shown = heat_map(tally.worst_output, "", _MOST_CELLS) if tally.worst_output else None
    return Page(
        verdict, sentence, facts, NOISE_LIMIT, tally.calls, tally.modules, tally.worst, shown
    )
