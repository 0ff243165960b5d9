import pytest

from lastbit_results import formatting


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.5, "0.500"), (0.51, "0.510"), (0.51001, "0.511"), (62.34, "62.3"), (1.68e7, "1.7e7")],
)
def test_an_error_never_reads_as_within_a_budget_that_it_exceeds(value, text):
    assert formatting.ulps(value) == text


def test_shares_round_against_the_subject():
    assert formatting.budget_share(1.00001) == "100.1%"
    assert (
        formatting.correctly_rounded({"measured": 10**6, "correctly_rounded": 10**6 - 1})
        == "99.99%"
    )
