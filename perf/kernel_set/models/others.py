"""References that index, sort, resample, recur or train."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .building import function, integers, mask, module, positive, probabilities
from .singles import BATCHES, HEADS, ROWS

IMAGES = BATCHES[2]
TOKENS = (2, 10, 16)
LABELS = integers(40, 12)


def _distinct_columns() -> Tensor:
    """Which of two writes to one place wins is not defined."""
    return torch.rand(ROWS).argsort(1)[:, :8]


def _adam(weight: Tensor, grad: Tensor, mean: Tensor, square: Tensor) -> tuple[Tensor, ...]:
    mean, square = mean.lerp(grad, 0.1), (0.999 * square).addcmul(grad, grad, value=0.001)
    root = (square / (1 - 0.999**10)).sqrt() + 1e-8
    return weight.addcdiv(mean, root, value=-1e-3 / (1 - 0.9**10)), mean, square


def _quantise_rows(x: Tensor) -> Tensor:
    scale = x.abs().amax(1, keepdim=True) / 127
    return (x / scale).round().to(torch.int8) * scale


def _rotate_as_complex(x: Tensor, angles: Tensor) -> Tensor:
    turns = torch.polar(torch.ones_like(angles), angles)
    points = torch.view_as_complex(torch.unflatten(x, -1, (-1, 2)))
    return torch.view_as_real(points * turns).flatten(-2)


def _route(scores: Tensor) -> Tensor:
    best, experts = scores.topk(2)
    return torch.zeros_like(scores).scatter(1, experts, best.softmax(1))


def _encoder_layer() -> nn.Module:
    return nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True)


INDEXING = {
    "embedding": module(lambda: nn.Embedding(40, 16, padding_idx=0), integers(40, 4, 10)),
    "embedding_bag": module(lambda: nn.EmbeddingBag(40, 16), integers(40, 8, 5)),
    "gather": function(lambda x, i: x.gather(1, i), ROWS, integers(40, 12, 8)),
    "scatter": function(lambda x, i, y: x.scatter(1, i, y), ROWS, _distinct_columns, (12, 8)),
    "scatter_add": function(lambda x, i, y: x.scatter_add(1, i, y), ROWS, integers(9, *ROWS), ROWS),
    "scatter_max": function(
        lambda x, i, y: x.scatter_reduce(1, i, y, "amax"), ROWS, integers(40, *ROWS), ROWS
    ),
    "index_select": function(lambda x, i: x.index_select(1, i), ROWS, LABELS),
    "index_add": function(lambda x, i, y: x.index_add(1, i, y), ROWS, LABELS, (12, 12)),
    "index_put": function(
        lambda x, i, y: x.index_put((i,), y, accumulate=True), ROWS, integers(12, 6), (6, 40)
    ),
    "one_hot": function(lambda x, i: (x * F.one_hot(i, 40)).sum(1), ROWS, LABELS),
    "roll": function(lambda x: x - x.roll(3, 1), ROWS),
    "repeat_interleave": function(lambda x: x.repeat_interleave(2, 0), ROWS),
}

ORDERING = {
    "sort": function(lambda x: x.sort(1).values, ROWS),
    "topk": function(lambda x: tuple(x.topk(5)), ROWS),
    "median": function(lambda x: x.median(1).values, ROWS),
    "cummax": function(lambda x: x.cummax(1).values, ROWS),
    "expert_routing": function(_route, ROWS),
}

RESAMPLING = {
    **{
        f"pad_{mode}": function(partial(F.pad, pad=(2, 1, 1, 2), mode=mode), IMAGES)
        for mode in ("constant", "reflect", "replicate", "circular")
    },
    **{
        f"interpolate_{mode}": function(partial(F.interpolate, size=(14, 16), mode=mode), IMAGES)
        for mode in ("nearest", "bilinear", "bicubic")
    },
    "unfold": function(partial(F.unfold, kernel_size=3, padding=1), IMAGES),
    "fold": function(partial(F.fold, output_size=6, kernel_size=3), (2, 18, 16)),
    "pixel_shuffle": function(lambda x: F.pixel_shuffle(x, 2), IMAGES),
    "adaptive_avg_pool": module(lambda: nn.AdaptiveAvgPool2d(4), IMAGES),
}

SEQUENCES = {
    "masked_attention": function(F.scaled_dot_product_attention, *[HEADS] * 3, mask(12, 12)),
    "biased_attention": function(F.scaled_dot_product_attention, *[HEADS] * 3, (12, 12)),
    "causal_attention": function(
        partial(F.scaled_dot_product_attention, is_causal=True), *[HEADS] * 3
    ),
    "grouped_query_attention": function(
        partial(F.scaled_dot_product_attention, enable_gqa=True), (2, 4, 12, 8), HEADS, HEADS
    ),
    "multihead_attention": module(
        lambda: nn.MultiheadAttention(16, 2, batch_first=True), *[TOKENS] * 3
    ),
    "encoder_layer": module(_encoder_layer, TOKENS),
    "encoder_layer_eval": module(lambda: _encoder_layer().eval(), TOKENS),
    "lstm_cell": module(lambda: nn.LSTMCell(40, 16), ROWS),
    "gru_cell": module(lambda: nn.GRUCell(40, 16), ROWS, (12, 16)),
    "complex_rotary": function(_rotate_as_complex, TOKENS, (10, 8)),
    "logcumsumexp": function(lambda x: x.logcumsumexp(1), ROWS),
}

TRAINING = {
    "bce": function(F.binary_cross_entropy, *[probabilities(*ROWS)] * 2),
    "bce_with_logits": function(F.binary_cross_entropy_with_logits, ROWS, probabilities(*ROWS)),
    "label_smoothing": function(partial(F.cross_entropy, label_smoothing=0.1), ROWS, LABELS),
    "weighted_nll": function(F.nll_loss, ROWS, LABELS, positive(40)),
    "adam": function(_adam, ROWS, ROWS, ROWS, positive(*ROWS)),
    "clip_by_norm": function(lambda x: x * (1 / (x.norm() + 1e-6)).clamp(max=1), ROWS),
    "fake_quantise": function(
        lambda x: torch.fake_quantize_per_tensor_affine(x, 0.05, 0, -128, 127), ROWS
    ),
    "quantise_rows": function(_quantise_rows, ROWS),
}

ARITHMETIC = {
    "cdist": function(torch.cdist, ROWS, (9, 40)),
    "std_mean": function(lambda x: torch.std_mean(x, 1), ROWS),
    "lerp": function(torch.lerp, ROWS, ROWS, probabilities(*ROWS)),
    "glu": function(F.glu, ROWS),
    "prelu": module(lambda: nn.PReLU(4), IMAGES),
    "log_sigmoid": function(F.logsigmoid, ROWS),
    "logaddexp": function(torch.logaddexp, ROWS, ROWS),
    "atan2": function(torch.atan2, ROWS, ROWS),
    "rms_norm": module(lambda: nn.RMSNorm(40), ROWS),
    "local_response_norm": module(lambda: nn.LocalResponseNorm(3), IMAGES),
    "bilinear": module(lambda: nn.Bilinear(40, 6, 5), ROWS, (12, 6)),
}

OTHERS = INDEXING | ORDERING | RESAMPLING | SEQUENCES | TRAINING | ARITHMETIC
