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
def test_plain_faults_fail_without_a_budget(output, fault):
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


def test_assert_accurate_shows_the_failure_in_decimal_and_hex():
    x = torch.tensor([[1.0, 1.0], [0, -20]])
    assert lastbit.testing.assert_accurate(
        "log_softmax", lastbit.ops.log_softmax(x, -1), x, dim=-1
    ).passed
    with pytest.raises(AssertionError) as error:
        lastbit.testing.assert_accurate("log_softmax", x.log_softmax(-1), x, dim=-1, ulps=2)
    summary, arrays = str(error.value).split("\ninput:\n")
    assert arrays.startswith(lastbit.ops.format_tensor(x))
    assert summary.splitlines() == [
        "log_softmax is not within 2 ULP",
        "over budget in 1 of 4 outputs:",
        "  call        shape (2, 2), dim=-1",
        "  input       [0, -20]",
        "              [0x0p+0, -0x1.4p+4]",
        "  index       (1, 0)",
        "  got         0  (0x0p+0)",
        "  exact       -2.0611536204e-09  (-0x1.1b48655a8p-29)",
        "  error       9282611 ULP",
    ]


def test_gelu_takes_pytorchs_name_for_its_other_form():
    x = torch.linspace(0, 3, 50)
    y = torch.nn.functional.gelu(x, approximate="tanh")
    assert lastbit.grade("gelu", y, x, approximate="tanh", ulps=4).passed
    assert not lastbit.grade("gelu", y, x, approximate="none", ulps=4).passed


@pytest.mark.parametrize(
    ("op", "dim"), [("softmax", 1), ("logcumsumexp", 0), ("logsumexp", (0, 2))]
)
def test_a_large_strided_output_is_screened_and_its_one_fault_found(op, dim):
    x = (
        np.random.default_rng(0)
        .normal(size=(40, 60, 50))
        .astype(np.float32)
        .transpose(2, 0, 1)[::-1]
    )
    y = np.asfortranarray(getattr(lastbit.ops, op)(x, dim))
    index = (17, 3, 41)[: y.ndim]
    y[index] += 3 * np.spacing(y[index])
    graded = lastbit.grade(op, y, x, dim, contract=True)
    assert (graded.faults, graded.worst.index) == ({"over_budget": 1}, index)
    assert 2.5 <= graded.max_ulp <= 3.5
    assert graded.screened > 0.9 * y.size


def test_a_long_row_of_equal_logits_is_measured_in_the_right_ulp():
    x = np.zeros(2**14, np.float32)
    y = np.full_like(x, 2**-14)
    y[5000] += np.spacing(y[0])
    assert lastbit.grade("softmax", y, x, 0).max_ulp == 1
