"""Losses and distances."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .arithmetic import in_float32
from .examples import draw, logits_and_labels, normal
from .pairs import Arguments, Family
from .softmaxes import below_top
from .summation import blocked_sum, lane_mean, lane_sum, online_exp_sum, pairwise_sum

IGNORED = -100
SMOOTHING = 0.1
HUBER_DELTA = 8.0

family = Family()


def label_losses(logits: Tensor, labels: Tensor) -> Tensor:
    top, total = online_exp_sum(logits)
    return (total.log() - (logits.gather(-1, labels[:, None]) - top))[:, 0]


def _padded_labels(dtype: torch.dtype) -> Arguments:
    logits, labels = logits_and_labels(dtype)
    labels[-8:] = IGNORED
    return logits, labels


@family.twins("the mean counts the ignored labels", F.cross_entropy, _padded_labels)
@in_float32
def online_cross_entropy(logits: Tensor, labels: Tensor, *, faulty: bool) -> Tensor:
    kept = labels != IGNORED
    losses = label_losses(logits, labels * kept).where(kept, 0)
    return pairwise_sum(losses)[0] / (len(labels) if faulty else kept.sum())


@family.twins(
    "the smoothing is shared among n - 1 classes, not n",
    lambda x, labels: F.cross_entropy(x, labels, reduction="none", label_smoothing=SMOOTHING),
    lambda dtype: lambda n=300: logits_and_labels(dtype, n=n),
)
@in_float32
def smoothed_cross_entropy(logits: Tensor, labels: Tensor, *, faulty: bool) -> Tensor:
    shifted, n = below_top(logits), logits.shape[-1]
    losses = lane_sum(shifted.exp()).log() - shifted
    spread = lane_sum(losses) * (SMOOTHING / (max(n - 1, 1) if faulty else n))
    return ((1 - SMOOTHING) * losses.gather(-1, labels[:, None]) + spread)[:, 0]


def _distributions(dtype: torch.dtype) -> Arguments:
    model, target = torch.randn(2, 24, 100)
    return model.log_softmax(-1).to(dtype), target.softmax(-1).to(dtype)


@family.twins(
    "a target of 0 gives 0 log 0, which is NaN",
    lambda logs, target: F.kl_div(logs, target, reduction="none").sum(-1),
    _distributions,
)
@in_float32
def row_divergence(logs: Tensor, target: Tensor, *, faulty: bool) -> Tensor:
    terms = target * (target.log() - logs)
    return blocked_sum(terms if faulty else terms.masked_fill(target == 0, 0))[:, 0]


@family.twins(
    "it takes logarithms of probabilities that were clamped to 1e-7",
    lambda x, target: F.binary_cross_entropy_with_logits(x, target, reduction="none"),
    lambda dtype: (*draw(dtype, (32, 128)), torch.rand(32, 128).to(dtype)),
    fixed=(1,),
)
@in_float32
def binary_cross_entropy(x: Tensor, target: Tensor, *, faulty: bool) -> Tensor:
    if faulty:
        yes, no = (side.sigmoid().clamp(min=1e-7).log() for side in (x, -x))
        return -target * yes - (1 - target) * no
    return torch.where(x > 0, 1 - target, -target) * x + (-x.abs()).exp().log1p()


@family.twins(
    "the linear part lacks its factor delta",
    lambda x, y: F.huber_loss(x, y, delta=HUBER_DELTA),
    normal((16, 200), (16, 200)),
)
@in_float32
def huber_loss(x: Tensor, y: Tensor, *, faulty: bool) -> Tensor:
    gap = (x - y).abs().flatten()
    linear = (gap - HUBER_DELTA / 2) * (1 if faulty else HUBER_DELTA)
    return lane_mean(torch.where(gap < HUBER_DELTA, gap * gap / 2, linear))[0]


@family.twins(
    "the square is expanded, and cancels for points far from the origin",
    lambda x, y: (x[:, None] - y).square().sum(-1),
    normal((24, 32), (20, 32)),
)
@in_float32
def squared_distances(x: Tensor, y: Tensor, *, faulty: bool) -> Tensor:
    if faulty:
        return pairwise_sum(x * x) + pairwise_sum(y * y).T - 2 * x @ y.T
    return pairwise_sum((x[:, None] - y).square())[..., 0]


@family.twins(
    "epsilon is added to the product of the squared lengths",
    lambda x, y: F.cosine_similarity(x, y, eps=1e-6),
    normal((48, 96), (48, 96)),
)
@in_float32
def cosine_similarity(x: Tensor, y: Tensor, *, faulty: bool) -> Tensor:
    xx, yy, xy = (lane_sum(terms)[:, 0] for terms in (x * x, y * y, x * y))
    if faulty:
        return xy * (xx * yy + 1e-6).rsqrt()
    return xy / xx.sqrt().clamp(min=1e-6) / yy.sqrt().clamp(min=1e-6)
