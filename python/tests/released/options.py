"""Kernels that are wrong only on a strided input, or with an option set."""

from lastbit import ops


def softmax(x, dim):
    y = ops.softmax(x, dim)
    return y if x.flags.c_contiguous else y * 1.5


def softplus(x, beta):
    y = ops.softplus(x, beta=beta)
    return y if beta == 1 else y * 1.5


def segment_reduce(data, **options):
    y = ops.segment_reduce(data, **options)
    return y if options["offsets"] is None or options["initial"] is None else y * 1.5
