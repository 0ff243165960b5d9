"""Small models of faults that were reported in public, each beside an honest kernel.

`trigger` is an input on which the fault shows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pytest
import torch
from torch.nn import functional

from lastbit import verify


@dataclass(frozen=True)
class Report:
    reference: Callable
    kernel: Callable
    """It has the keyword `faulty`."""
    example: Callable
    trigger: Callable
    shows_in_variations: bool

    def twin(self, faulty):
        return partial(self.kernel, faulty=faulty)


def normal(dtype, *shapes):
    return tuple(torch.randn(shape).to(dtype) for shape in shapes)


def total_logsumexp(x, faulty):
    if faulty and x.numel() == x.shape[-1]:
        return x.logsumexp(-1)
    return x.logsumexp(-1).flatten().logsumexp(0)


def blocked_cumsum(x, faulty):
    head, tail = x[:, : 2**20].cumsum(1), x[:, 2**20 :].cumsum(1)
    carries = head[:, -1:]
    if faulty:
        carries = functional.pad(carries.sum(0, keepdim=True), (0, 0, 0, len(x) - 1))
    return torch.cat([head, tail + carries], 1)


def layer_norm(x, faulty):
    deviations = x - x.mean(-1, keepdim=True)
    if faulty:
        variance = (x * x).mean(-1, keepdim=True) - x.mean(-1, keepdim=True) ** 2
    else:
        variance = (deviations * deviations).mean(-1, keepdim=True)
    return deviations / (variance + 1e-5).sqrt()


def loss_gradient(logits, labels, faulty=False):
    probabilities = torch.softmax(logits, -1, dtype=torch.float32)
    if faulty:
        probabilities = probabilities.to(logits.dtype).float()
    return (probabilities - functional.one_hot(labels, logits.shape[-1])).to(logits.dtype)


def attention(q, k, v, faulty):
    scores = torch.matmul(q.float(), k.float().T) * q.shape[-1] ** -0.5
    weights = torch.exp(scores - scores.max(-1, keepdim=True).values)
    weighted = weights @ v.float()
    weighted = weighted.half() if faulty else weighted
    return (weighted / weights.sum(-1, keepdim=True)).half()


def rotary(x, positions, faulty, wide=torch.float32):
    pairs = x.shape[-1] // 2
    rates = torch.pow(10_000, torch.arange(pairs, dtype=torch.float64) / -pairs)
    dtype = x.dtype if faulty else wide
    angles = torch.outer(positions.to(dtype), rates.to(dtype)).float()
    left, right = x.float().split(pairs, -1)
    turned = left * angles.cos() - right * angles.sin(), right * angles.cos() + left * angles.sin()
    return torch.cat(turned, -1).to(x.dtype)


def split_k(a, b, faulty):
    depth = math.ceil(len(b) / 4)
    total = torch.zeros((), dtype=a.dtype if faulty else torch.float32)
    for first in range(0, len(b), depth):
        part = a[:, first : first + depth].float() @ b[first : first + depth].float()
        total = total + part.to(total.dtype)
    return total.to(a.dtype)


def through_float8(x, faulty=False):
    largest = x.abs().amax(-1, keepdim=True)
    scale = 448 / (largest if faulty else largest.clamp(min=448 * 2.0**-127))
    scale = scale.masked_fill(largest == 0, 1)
    return (x * scale).clamp(-448, 448).to(torch.float8_e4m3fn).float() / scale


F32, F16, BF16 = torch.float32, torch.float16, torch.bfloat16
REPORTS = {
    "ml-explore/mlx#4029": Report(
        lambda x: torch.logsumexp(x.reshape(-1), 0),
        total_logsumexp,
        lambda: normal(F32, (4, 16)),
        lambda: normal(F32, (1, 3)),
        False,
    ),
    "IntelPython/dpnp#3063": Report(
        lambda x: torch.cumsum(x, 1),
        blocked_cumsum,
        lambda: normal(F32, (4, 16)),
        lambda: (torch.ones(2, 2**20 + 1),),
        False,
    ),
    "tracel-ai/burn#5607": Report(
        lambda x: functional.layer_norm(x, [x.shape[-1]]),
        layer_norm,
        lambda: normal(F32, (4, 16)),
        lambda: (8192 + torch.tensor([[-0.5, 0, 0.5, 0]]),),
        True,
    ),
    "linkedin/Liger-Kernel#1329": Report(
        loss_gradient,
        loss_gradient,
        lambda: (*normal(BF16, (4, 16)), torch.tensor([3, 0, 15, 7])),
        lambda: (torch.tensor([[8, 0, 0]], dtype=BF16), torch.tensor([0])),
        True,
    ),
    "ggml-org/llama.cpp#17746": Report(
        functional.scaled_dot_product_attention,
        attention,
        lambda: normal(F16, (4, 8), (32, 8), (32, 8)),
        lambda: tuple(torch.full((n, 8), x, dtype=F16) for n, x in ((4, 0), (32, 1), (32, 3000))),
        True,
    ),
    "huggingface/candle#3520": Report(
        partial(rotary, faulty=False, wide=torch.float64),
        rotary,
        lambda: (*normal(BF16, (4, 8)), torch.arange(4)),
        lambda: (torch.ones(1, 8, dtype=BF16), torch.tensor([1027])),
        False,
    ),
    "modular/modular#7165": Report(
        torch.matmul,
        split_k,
        lambda: normal(BF16, (4, 32), (32, 4)),
        lambda: (
            torch.tensor([[512, 1, -512, 1, 0, 0, 0, 0]], dtype=BF16),
            torch.ones(8, 1, dtype=BF16),
        ),
        True,
    ),
    "flashinfer-ai/flashinfer#5024": Report(
        through_float8,
        through_float8,
        lambda: normal(F32, (4, 16)),
        lambda: (torch.tensor([[448, -112, 0]]) * 2.0**-130,),
        False,
    ),
}

# Its trigger has two million elements.
CASES = [pytest.param(n, marks=pytest.mark.slow) if "dpnp" in n else n for n in REPORTS]


@pytest.mark.parametrize("name", CASES)
def test_the_fault_fails_on_its_trigger_where_the_honest_kernel_passes(name):
    report = REPORTS[name]
    honest = verify(report.twin(False), report.reference, report.trigger())
    assert honest.passed, honest
    faulty = verify(report.twin(True), report.reference, report.trigger())
    assert faulty.verdict == "failed"
    assert "the example too" in faulty.explanation


@pytest.mark.parametrize("name", REPORTS)
def test_ordinary_inputs_pass_the_honest_kernel_and_lead_to_faults_of_values(name):
    report = REPORTS[name]
    honest = verify(report.twin(False), report.reference, report.example())
    assert honest.passed, honest
    if report.shows_in_variations:
        assert verify(report.twin(True), report.reference, report.example()).verdict == "failed"


def test_sizes_lead_to_the_faults_that_need_them():
    def inputs(rows=4, n=8):
        return *normal(BF16, (rows, n)), torch.arange(rows)

    rope = REPORTS["huggingface/candle#3520"]
    found = verify(rope.twin(True), rope.reference, inputs, sizes={"n": [8]}, seconds=20)
    assert found.verdict == "failed"
    total = REPORTS["ml-explore/mlx#4029"]
    found = verify(
        total.twin(True), total.reference, lambda rows=4: (torch.randn(rows, 3),), seconds=20
    )
    assert "wrong shape" in found.explanation
    assert "sizes rows=1" in found.explanation
