"""What passes, what fails and what is undecided."""

import math

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from lastbit import verify
from lastbit.testing import assert_verified


def rms_norm(x, weight):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * weight


def misplaced_epsilon(x, weight):
    return x / (x.square().mean(-1, keepdim=True).sqrt() + 1e-6) * weight


def in_tf32(a, b):
    a, b = ((x.contiguous().view(torch.int32) & ~0x1FFF).view(torch.float32) for x in (a, b))
    return a @ b


def one(dtype=torch.float32):
    return (torch.randn(6, 40).to(dtype),)


def factors(dtype=torch.float32):
    return torch.randn(12, 32, dtype=dtype), torch.randn(32, 20, dtype=dtype)


def assert_says(found, verdict, *phrases):
    assert (found.verdict, found.passed, bool(found)) == (verdict, *[verdict == "passed"] * 2), (
        found
    )
    assert found.explanation.startswith(verdict.upper())
    for phrase in phrases:
        assert phrase in found.explanation, found


def test_a_fault_that_the_example_hides_is_explained_in_one_screen():
    inputs = torch.randn(8, 64), torch.randn(64)
    torch.testing.assert_close(misplaced_epsilon(*inputs), rms_norm(*inputs))
    found = verify(misplaced_epsilon, rms_norm, inputs)
    assert_says(found, "failed", "scaled by 2^-7", "got", "exact", "expected noise", "everywhere")
    assert_says(
        found, "failed", "the example passed", "shrunk to: x: float32[2, 2], weight: float32[2]"
    )
    assert "precision" not in found.explanation
    assert len(found.explanation.splitlines()) <= 15


def test_the_same_seed_gives_the_same_verdict_and_leaves_the_random_state_alone():
    def run(seed):
        return verify(
            misplaced_epsilon,
            rms_norm,
            lambda n=8: (torch.randn(2, n), torch.randn(n)),
            sizes={"n": [8, 9]},
            seed=seed,
        ).explanation

    state = torch.get_rng_state()
    assert run(1) == run(1) != run(2)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("spoilt", "words"),
    [
        ((..., slice(-3, None)), "only the last 3 columns"),
        ((0,), "only the first row"),
        ((..., slice(1, None, 2)), "only one column in 2, from 1"),
        ((slice(4, 6), slice(0, 10)), "only the first 10 columns of rows 4 to 5"),
    ],
)
def test_a_failure_says_where_the_bad_outputs_lie(spoilt, words):
    def kernel(a, b):
        product = a @ b
        product[spoilt] *= 1.1
        return product

    assert_says(verify(kernel, torch.matmul, factors(), out=None), "failed", words)


def test_a_narrower_precision_is_named_and_can_be_allowed():
    assert_says(verify(in_tf32, torch.matmul, factors()), "failed", "this is what TF32 would give")
    assert_says(verify(in_tf32, torch.matmul, factors(), precision="tf32"), "passed")
    narrower = verify(
        lambda a, b: (a.bfloat16() @ b.bfloat16()).float() * 1.1,
        torch.matmul,
        factors(),
        precision="tf32",
    )
    assert_says(narrower, "failed")


def test_sums_are_named_apart_from_other_arithmetic():
    def kernel(x):
        total = torch.zeros(len(x), dtype=torch.bfloat16)
        for column in x.T:
            total += column
        return total

    inputs = (torch.randn(4, 600).bfloat16(),)
    assert_says(verify(kernel, lambda x: x.sum(1), inputs, precision="bfloat16"), "failed")
    assert_says(
        verify(kernel, lambda x: x.sum(1), inputs, precision={"sums": "bfloat16"}), "passed"
    )


def test_truncation_fails_by_its_bias_though_no_output_is_far_off():
    def kernel(x):
        return (x.float().exp().view(torch.int32) & ~0xFFFF).view(torch.float32).bfloat16()

    assert_says(verify(kernel, torch.exp, one(torch.bfloat16)), "failed", "toward zero")


def test_errors_that_are_all_somewhat_large_fail_by_their_root_mean_square():
    found = verify(lambda x: (x.double() * 3 * (1 + 8 * 2**-24)).float(), lambda x: x * 3, one())
    assert_says(found, "failed", "as a root mean square")


def test_float64_is_judged_with_mpfr():
    inputs = (torch.randn(4, 8, dtype=torch.float64),)
    assert_says(verify(lambda x: x.softmax(-1), lambda x: x.softmax(-1), inputs), "passed")
    spoilt = verify(lambda x: x.exp() * (1 + 2**-46), torch.exp, inputs)
    assert_says(spoilt, "failed")


def test_a_reference_in_float64_asks_for_float32_accuracy():
    assert_says(verify(torch.matmul, lambda a, b: a.double() @ b.double(), factors()), "passed")


CACHE = {}


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        (lambda x: x.exp() + {}["missing"], "raises KeyError: 'missing', at test_verdicts.py:"),
        (lambda x: x.exp()[:, :1], "wrong shape: its output has [6, 1]"),
        (lambda x: x.exp().half(), "wrong dtype: its output is float16"),
        (lambda x: (x.exp(), x), "returns 2 outputs, where the reference has 1"),
        (lambda x: None, "returns 0 outputs"),
        (lambda x: x.exp_(), "changes its input x"),
        (lambda x: np.exp(x.numpy(), out=x.numpy()), "changes its input x"),
        (lambda x: CACHE.setdefault(x.shape, x.exp()), "returns a cached result"),
        (lambda x: CACHE.setdefault(id(x), x.exp()), "returns a cached result"),
        (lambda x: x.as_strided(x.shape, (x.shape[1], 1)).exp(), "with a stride of 2"),
        (lambda x: x.exp().masked_fill(x > 2, math.nan), "has a wrong value"),
    ],
)
def test_a_kernel_that_misbehaves_fails_with_the_cause(kernel, cause):
    CACHE.clear()
    inputs = one()
    before = inputs[0].clone()
    assert_says(verify(kernel, lambda x: x.exp(), inputs), "failed", cause)
    assert torch.equal(inputs[0], before)


def test_an_input_that_the_reference_changes_is_an_output():
    def update(weight, grad):
        weight.sub_(grad, alpha=0.1)

    assert_says(verify(update, update, one() + one()), "passed")
    assert_says(
        verify(lambda weight, grad: None, update, one() + one()), "failed", "weight after the call"
    )


def branches(x):
    return x if x.sum() > 0 else -x


def swallows_the_refusal(x):
    try:
        return x * x.max().item()
    except Exception:
        return x


@pytest.mark.parametrize(
    ("reference", "phrases"),
    [
        (branches, ["control flow", "test_verdicts.py:", "x.sum() > 0"]),
        (swallows_the_refusal, ["control flow"]),
        (lambda x: x[x > 0], ["aten.index"]),
        (lambda x: F.dropout(x), ["random numbers", "F.dropout"]),
        (lambda x: x + torch.randn_like(x), ["random numbers"]),
        (lambda x: torch.linalg.qr(x).R, ["aten.linalg_qr", "no formula"]),
        (lambda x: torch.from_numpy(np.exp(x.numpy())), ["out of PyTorch"]),
        (lambda x: torch.tensor(x.tolist()), ["out of PyTorch"]),
        (lambda x: torch.tensor([x[0, 0], x[0, 1]]), ["no exact result"]),
        (lambda x: x.view(torch.int32) + 1, ["reads torch.float32 as torch.int32"]),
        (lambda x: torch.fft.fft(x).real, ["no exact result"]),
        (lambda x: x * 0, ["zeros would have passed"]),
        (lambda x: x * math.nan, ["zeros would have passed"]),
        (
            lambda x: (x + 1, (x.abs() + 1) * 1e30 * 1e30 * 1e30),
            ["zeros would have passed for most of the output 1"],
        ),
    ],
)
def test_what_cannot_be_checked_is_undecided(reference, phrases):
    assert_says(verify(reference, reference, one()), "undecided", *phrases)


def test_a_reference_that_is_too_large_is_refused_before_it_runs():
    def never(*_):
        pytest.fail("the kernel ran")

    wide = torch.randn(1, 1).expand(40_000, 40_000)
    assert_says(verify(never, torch.exp, (wide.expand(1000, -1, -1),)), "undecided", "memory")
    found = verify(never, torch.matmul, (torch.randn(3000, 3000),) * 2, seconds=0.5)
    assert_says(found, "undecided", "too large", "seconds")
    found = verify(never, lambda x: (x[:, None] - x).abs().sum(), (torch.randn(10**6),))
    assert_says(found, "undecided", "too large")


def test_what_is_not_judged_is_counted():
    assert_says(verify(torch.log, torch.log, one()), "passed", "whose exact result is not finite")
    assert_says(verify(torch.exp, torch.exp, one()), "passed", "own steps may overflow")
    last_of_ties = verify(lambda x: 39 - x.flip(1).argmax(1), lambda x: x.argmax(1), one())
    assert_says(last_of_ties, "passed", "could send either way")
    assert_says(verify(lambda x: x.argmin(1), lambda x: x.argmax(1), one()), "failed")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_quantisation_is_judged_away_from_its_edges(dtype):
    def quantised(x, rounding=torch.round):
        scale = x.abs().amax(-1, keepdim=True) / 7
        return (rounding(x / scale) + 8).clamp(0, 15).to(torch.uint8), scale

    assert_says(verify(quantised, quantised, one(dtype)), "passed")
    assert_says(verify(lambda x: quantised(x, torch.trunc), quantised, one(dtype)), "failed")


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8])
def test_an_integer_that_wraps_around_is_not_judged_but_the_ends_of_its_range_are(dtype):
    low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max

    def wrapping(x):
        return (x * 60).round().to(dtype).float()

    def saturating(x, low=low):
        return (x * 60).round().clamp(low, high).to(dtype).float()

    assert_says(verify(wrapping, wrapping, one()), "passed", "may overflow")
    assert_says(verify(saturating, saturating, one()), "passed")
    assert_says(verify(lambda x: saturating(x, low + 1), saturating, one()), "failed")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_pytorchs_cross_entropy_passes_in_16_bits(dtype):
    assert_verified(F.log_softmax, F.log_softmax, (*one(dtype), -1))
    assert_verified(F.cross_entropy, F.cross_entropy, (*one(dtype), torch.arange(6)))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_bias_may_be_added_to_the_stored_product(dtype):
    inputs = torch.randn(20).to(dtype), *factors(dtype)
    assert_verified(lambda bias, a, b: a @ b + bias, torch.addmm, inputs)


def test_an_overflow_that_the_reference_does_not_share_fails():
    def early(x):
        return (x + 2).exp() / math.exp(2)

    assert_says(verify(early, torch.exp, (torch.randn(40, 400),)), "failed", "got inf")
    assert_says(verify(early, torch.exp, (torch.tensor([88.0]),)), "failed", "got inf")


def test_a_scaled_product_of_float8_is_judged_with_its_scales():
    def scaled(a, b, scale):
        return torch._scaled_mm(a, b.T, scale, scale, out_dtype=torch.bfloat16)

    inputs = *torch.randn(2, 16, 64).to(torch.float8_e4m3fn), torch.tensor(1.5)
    assert_says(verify(scaled, scaled, inputs), "passed")
    assert_says(verify(lambda a, b, scale: scaled(a, b, scale.sqrt()), scaled, inputs), "failed")


def test_a_wrong_output_of_one_element_may_have_any_stride():
    def kernel(x):
        return x.sum().clamp(min=-1e3, max=1e3).as_strided([1], [7])

    assert_says(verify(kernel, lambda x: x.sum()[None], one()), "failed")


def test_a_failure_says_if_pytorchs_run_of_the_reference_shares_it():
    def reference(x):
        return torch.zeros(99, dtype=x.dtype).index_put_((torch.arange(3000) % 99,), x, True)

    found = verify(lambda x: reference(x), reference, (torch.randn(3000).bfloat16(),))
    assert_says(found, "failed", "as PyTorch runs it", "sums in bfloat16")
    assert "PyTorch" not in verify(torch.sin, torch.cos, one()).explanation


def test_an_output_that_is_nearly_always_on_an_edge_is_undecided():
    def reference(x):
        return (x * 1.1 / 1.1 == x) | (torch.arange(40) == 0), x * 2

    assert_says(verify(reference, reference, one()), "undecided", "output 0", "either way")


def test_a_lost_nan_a_flush_and_an_extreme_input_are_remarks():
    assert_says(verify(lambda x: x.sqrt().nan_to_num(), torch.sqrt, one()), "passed", "came out as")

    def flushes(x):
        return (x / 8).masked_fill((x.float() / 8).abs() < 2**-14, 0)

    assert_says(verify(flushes, lambda x: x / 8, one(torch.float16)), "passed", "flushed to zero")
    found = verify(lambda x: x.clamp(max=2**30) * 3, lambda x: x * 3, one())
    assert_says(found, "passed", "extreme input", "scaled by 2^40")


def test_a_mask_that_is_missing_from_an_ordinary_result_fails():
    def masked(x, diagonal=1):
        return x.masked_fill(torch.ones_like(x, dtype=torch.bool).triu(diagonal), -math.inf)

    assert_says(verify(lambda x: masked(x, 2), masked, one()), "failed", "exact -inf")


@pytest.mark.parametrize("how", ["position", "name", "tensor"])
def test_fixed_inputs_and_integers_keep_their_values(how):
    table, labels = torch.rand(40), torch.arange(40)

    def kernel(x, scales, places, power):
        assert torch.equal(scales, table)
        assert torch.equal(places, labels)
        return (x * scales)[:, places] ** power

    fixed = {"position": [1], "name": "scales", "tensor": (table,)}[how]
    inputs = (*one(), table, labels, 2)
    found = verify(
        kernel,
        lambda x, scales, places, power: (x * scales)[:, places] ** power,
        inputs,
        fixed=fixed,
    )
    assert_says(found, "passed")


def test_sizes_stay_within_their_limits():
    seen = set()

    def kernel(x):
        seen.add(tuple(x.shape))
        return x.sum(1)

    limits = {"rows": [2, 5], "n": range(16, 3000, 16)}
    found = verify(
        kernel, lambda x: x.sum(1), lambda rows=2, n=32: (torch.randn(rows, n),), sizes=limits
    )
    assert_says(found, "passed")
    assert {rows for rows, _ in seen} == {2, 5}
    assert {16, 272, 2064, 2992} <= {n for _, n in seen} <= set(limits["n"])


class Spoilt(torch.nn.Linear):
    def forward(self, x):
        bias = self.bias + (self.bias - self.bias.detach()) * 0.01
        return F.linear(x, self.weight, bias)


def test_the_gradients_of_parameters_are_judged():
    reference, twin, spoilt = torch.nn.Linear(40, 5), torch.nn.Linear(40, 5), Spoilt(40, 5)
    for module in (twin, spoilt):
        module.load_state_dict(reference.state_dict())
    assert_says(verify(twin, reference, one(), backward=True), "passed")
    assert_says(verify(spoilt, reference, one()), "passed")
    assert_says(
        verify(spoilt, reference, one(), backward=True), "failed", "gradient of parameter bias"
    )
    assert reference.weight.grad is None
    detached = verify(lambda x: x.detach().exp(), torch.exp, one(), backward=True)
    assert_says(detached, "failed", "gradient of x")


def test_a_module_keeps_its_running_statistics():
    norm = torch.nn.BatchNorm1d(40)
    assert_says(verify(norm, norm, one()), "passed")
    assert not norm.running_mean.any()
    assert norm.num_batches_tracked == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": "half"}, "'half' is not one of"),
        ({"precision": {"adds": "float16"}}, "the key 'adds'"),
        ({"fixed": ["y"]}, "none of the inputs: x"),
        ({"sizes": {"n": [1]}}, "these are a tuple"),
        ({"seconds": 0}, "positive number"),
        ({"seed": -1}, "seed must be"),
        ({"inputs": lambda n: (torch.randn(n),)}, "needs a default"),
        ({"inputs": lambda n=4: (torch.randn(n),), "sizes": {"m": [4]}}, "sizes names 'm'"),
        (
            {"inputs": lambda n=4: (torch.randn(n),), "sizes": {"n": (1, 9)}},
            "must allow its default, which is 4",
        ),
        ({"inputs": (torch.ones(2), 1)}, "the reference raises TypeError"),
        ({"inputs": 3}, "must be a tuple"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        verify(torch.exp, lambda x: x.exp(), **{"inputs": one()} | options)


def test_assert_verified_raises_unless_it_passed():
    assert assert_verified(torch.exp, torch.exp, one()).passed
    with pytest.raises(AssertionError, match=r"^FAILED"):
        assert_verified(torch.expm1, torch.exp, one())
    with pytest.raises(AssertionError, match=r"^UNDECIDED"):
        assert_verified(branches, branches, one())
