"""PyTorch's fused ops in plain PyTorch. Each takes the op's arguments, and gives its results.

Results that only a backward pass reads, such as attention's log-sum-exp, are left off the end.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from lastbit._verify.symbols import Unsupported


def _working(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _attention_weights(
    q: Tensor, k: Tensor, mask: Tensor | None, is_causal: bool, scale: float | None
) -> Tensor:
    scores = _working(q) @ _working(k).mT * (q.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        seen = torch.ones(scores.shape[-2:], dtype=torch.bool, device=q.device).tril()
        scores = torch.where(seen, scores, -math.inf)
    if mask is not None:
        scores = torch.where(mask, scores, -math.inf) if mask.dtype == torch.bool else scores + mask
    weights: Tensor = torch.ops.aten._safe_softmax(scores, -1)
    return weights


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    attn_bias: Tensor | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    **_: object,
) -> Tensor:
    if dropout_p:
        raise Unsupported("it draws random numbers")
    if (group := query.shape[-3] // key.shape[-3]) > 1:
        key, value = (x.repeat_interleave(group, -3) for x in (key, value))
    mask = attn_bias if attn_mask is None else attn_mask
    weights = _attention_weights(query, key, mask, is_causal, scale)
    return (weights @ _working(value)).to(query.dtype)


def _multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    num_head: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    proj_weight: Tensor,
    proj_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: int | None = None,
    **_: object,
) -> list[Tensor]:
    """Its kernel is several, which store their results in the dtype of the inputs."""
    parts = zip((query, key, value), qkv_weight.chunk(3), qkv_bias.chunk(3), strict=True)
    q, k, v = (
        torch.unflatten(functional.linear(*each), -1, (num_head, -1)).transpose(1, 2)
        for each in parts
    )
    scores = (q * q.shape[-1] ** -0.5) @ k.mT
    if mask is not None:
        # Type 1 masks the keys of each batch. Any element that is not zero hides its place.
        hidden = mask[:, None, None] if mask_type == 1 and mask.ndim == 2 else mask
        scores = torch.where(hidden.bool(), -math.inf, scores)
    weights = scores.softmax(-1)
    output = functional.linear((weights @ v).transpose(1, 2).flatten(2), proj_weight, proj_bias)
    if not need_weights:
        return [output]
    return [output, weights.mean(1) if average_attn_weights else weights]


def _lstm_layer(
    input: Tensor,
    weight0: Tensor,
    weight1: Tensor,
    weight2: Tensor,
    weight3: Tensor,
    hx_: Tensor,
    cx_: Tensor,
    reverse: bool,
    has_biases: bool,
    **_: object,
) -> list[Tensor]:
    hidden, cell, outputs = hx_, cx_, []
    biases = (weight2, weight3) if has_biases else (None, None)
    for x in functional.linear(input, weight0, biases[0]).unbind()[:: -1 if reverse else 1]:
        gates = x + functional.linear(hidden, weight1, biases[1])
        keep_new, keep_old, new, show = gates.chunk(4, -1)
        cell = keep_old.sigmoid() * cell + keep_new.sigmoid() * new.tanh()
        hidden = show.sigmoid() * cell.tanh()
        outputs.append(hidden)
    return [torch.stack(outputs[:: -1 if reverse else 1]), hidden, cell]


def _addmm_activation(use_gelu: bool = False, **arguments: Any) -> Tensor:
    """On a GPU, the GELU is the approximation that cuBLAS offers."""
    product = torch.addmm(arguments.pop("self"), **arguments)
    if not use_gelu:
        return product.relu()
    return functional.gelu(product, approximate="tanh" if product.is_cuda else "none")


FORMULAS: dict[str, Callable[..., Any]] = {
    "_scaled_dot_product_flash_attention_for_cpu": _attention,
    "_scaled_dot_product_flash_attention": _attention,
    "_scaled_dot_product_efficient_attention": _attention,
    "_scaled_dot_product_cudnn_attention": _attention,
    "_native_multi_head_attention": _multi_head_attention,
    "mkldnn_rnn_layer": _lstm_layer,
    "_addmm_activation": _addmm_activation,
}

# The custom ops behind `lastbit.torch`. Their arguments go by position.
STAND_INS: dict[str, Callable[..., Tensor]] = {
    "lastbit::softmax": torch.softmax,
    "lastbit::log_softmax": torch.log_softmax,
    "lastbit::logsumexp": torch.logsumexp,
    "lastbit::logcumsumexp": torch.logcumsumexp,
    "lastbit::soft_margin_loss": lambda x, target, reduction: functional.soft_margin_loss(
        x, target, reduction=reduction
    ),
}
