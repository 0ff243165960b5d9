"""Convolution and pooling."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .arithmetic import half_of, in_float32, tf32
from .examples import draw, normal
from .pairs import FLOAT32, Family
from .products import tiled_product
from .summation import accumulate

IMAGES = (2, 6, 12, 12)
FILTERS = (8, 6, 3, 3)
BORDER = (1, 1, 1, 1)

family = Family()


def _im2col(x: Tensor, weight: Tensor, dilation: tuple[int, int] = (1, 1)) -> Tensor:
    """With 3 by 3 filters and no padding."""
    output = tiled_product(weight.flatten(1), F.unfold(x, 3, dilation))
    return torch.unflatten(output, -1, (x.shape[-2] - 2 * dilation[0], -1))


def _taps(x: Tensor, stride: int = 1) -> tuple[Tensor, ...]:
    """The image as each of the nine taps of a 3 by 3 window sees it."""
    return x.unfold(2, 3, stride).unfold(3, 3, stride).flatten(-2).unbind(-1)


@family.twins(
    "the padding repeats the edge",
    lambda x, weight, bias: F.conv2d(x, weight, bias, padding=1),
    normal(IMAGES, FILTERS, (8,)),
)
@in_float32
def im2col_convolution(x: Tensor, weight: Tensor, bias: Tensor, *, faulty: bool) -> Tensor:
    padded = F.pad(x, BORDER, "replicate" if faulty else "constant")
    return _im2col(padded, weight) + bias[:, None, None]


@family.twins("the taps are accumulated in 16 bits", F.conv2d, normal(IMAGES, FILTERS))
def direct_convolution(x: Tensor, weight: Tensor, *, faulty: bool) -> Tensor:
    taps = zip(_taps(x.float()), weight.float().flatten(2).unbind(-1), strict=True)
    parts = (torch.einsum("nchw,oc->nohw", image, tap) for image, tap in taps)
    return accumulate(parts, half_of(x.dtype) if faulty else torch.float32).to(x.dtype)


@family.twins(
    "only the columns are dilated",
    lambda x, weight: F.conv2d(x, weight, dilation=2),
    normal(IMAGES, FILTERS),
    FLOAT32,
    precision={"products": "tf32"},
)
def tf32_dilated_convolution(x: Tensor, weight: Tensor, *, faulty: bool) -> Tensor:
    return _im2col(tf32(x), tf32(weight), (1 if faulty else 2, 2))[:, :, : x.shape[-2] - 4]


@family.twins(
    "the filters are flipped, as if for a plain convolution",
    lambda x, weight: F.conv_transpose2d(x, weight, stride=2, padding=1),
    normal((2, 8, 7, 7), FILTERS),
)
@in_float32
def col2im_transposed_convolution(x: Tensor, weight: Tensor, *, faulty: bool) -> Tensor:
    filters = weight.flip(2, 3) if faulty else weight
    columns = tiled_product(filters.flatten(1).T, x.flatten(2))
    size = (2 * x.shape[-2] - 1, 2 * x.shape[-1] - 1)
    return F.fold(columns, size, 3, padding=1, stride=2)


@family.twins(
    "a tile of 256 steps does not see the end of the tile before",
    lambda x, weight: F.conv1d(F.pad(x, (3, 0)), weight, groups=len(weight)),
    lambda dtype: lambda length=200: draw(dtype, (2, 8, length), (8, 1, 4)),
)
@in_float32
def causal_depthwise_convolution(x: Tensor, weight: Tensor, *, faulty: bool) -> Tensor:
    pieces = torch.split(x, 256, -1) if faulty else (x,)
    windows = torch.cat([F.pad(piece, (3, 0)).unfold(-1, 4, 1) for piece in pieces], -2)
    return accumulate((windows * weight).unbind(-1))


@family.twins(
    "the padding is counted",
    lambda x: F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
    normal((2, 6, 15, 15)),
)
@in_float32
def average_pool(x: Tensor, *, faulty: bool) -> Tensor:
    counted = F.pad(torch.ones_like(x), BORDER, value=1 if faulty else 0)
    return accumulate(_taps(F.pad(x, BORDER), 2)) * accumulate(_taps(counted, 2)).reciprocal()


@family.twins(
    "the padding is 0, not -inf", lambda x: F.max_pool2d(x, 3, 2, 1), normal((4, 12, 9, 9))
)
def max_pool(x: Tensor, *, faulty: bool) -> Tensor:
    return torch.stack(_taps(F.pad(x, BORDER, value=0 if faulty else -torch.inf), 2)).amax(0)
