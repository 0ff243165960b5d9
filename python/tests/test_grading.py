import numpy as np
import pytest
import torch

import lastbit

X = np.float32([[0, 0], [1, 1]])
HALVES = np.full((2, 2), 0.5, np.float32)


def off_by(ulps):
    output = HALVES.copy()
    output[1, 0] += ulps * 2.0**-24
    return output


def test_measures_and_names_the_worst_output():
    graded = lastbit.grade("softmax", off_by(3), X, dim=-1)
    assert (graded.max_ulp, graded.mean_ulp, graded.correctly_rounded) == (3, 0.75, 0.75)
    assert graded.worst.index == (1, 0)
    assert graded.worst.inputs == {"input": ["0x1p+0", "0x1p+0"]}
    assert (graded.worst.got, graded.worst.exact) == ("0x1.000006p-1", "0x1p-1")


@pytest.mark.parametrize(
    ("budget", "passed"),
    [({}, True), ({"ulps": 3}, True), ({"ulps": 2.9}, False), ({"contract": True}, False)],
)
def test_the_budget_decides(budget, passed):
    assert lastbit.grade("softmax", off_by(3), X, -1, **budget).passed is passed


@pytest.mark.parametrize(
    ("output", "fault"),
    [
        (off_by(np.nan), "wrong_class"),
        (off_by(np.inf), "wrong_class"),
        (HALVES[0], "wrong_shape"),
        (HALVES.astype(np.float64), "wrong_dtype"),
    ],
)
def test_gross_faults_fail_without_a_budget(output, fault):
    graded = lastbit.grade("softmax", output, X, dim=-1)
    assert not graded.passed
    assert graded.faults == {fault: 1}
    assert list(graded.first_faults) == [fault]


def test_finds_what_allclose_hides():
    x = torch.linspace(-80, 80, 1001, requires_grad=True)
    t = torch.ones(1)
    textbook = torch.log(1 + torch.exp(-t * x))
    torch.testing.assert_close(textbook, lastbit.ops.soft_margin_loss(x.detach(), t, "none"))
    graded = lastbit.grade("soft_margin_loss", textbook, x, t, reduction="none", ulps=2)
    assert not graded.passed
    assert graded.max_ulp > 1e7


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        (("sofmax", HALVES, X, 0), {}, ValueError, "did you mean 'softmax'"),
        (("softmax", HALVES, X), {}, TypeError, "missing a required argument: 'dim'"),
        (("softmax", HALVES, X, 0), {"axis": 0}, TypeError, "unexpected keyword argument 'axis'"),
        (("softmax", HALVES, X, 5), {}, IndexError, "dim 5 is out of range"),
        (("softmax", HALVES, X, 0), {"ulps": -1}, ValueError, "ulps is -1"),
        (("softmax", HALVES, X, 0), {"ulps": "2"}, TypeError, "ulps is '2'"),
        (("softmax", HALVES, X, 0), {"ulps": 1, "contract": True}, ValueError, "two budgets"),
    ],
)
def test_bad_arguments_are_named(arguments, keywords, error, message):
    with pytest.raises(error, match=message):
        lastbit.grade(*arguments, **keywords)
