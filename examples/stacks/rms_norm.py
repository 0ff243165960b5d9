"""One RMS norm in torch.compile, JAX, NumPy and ONNX Runtime, declared for `lastbit verify`."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

import lastbit

EPSILON = 1e-6

Kernel = Callable[[Any], Any]


def rms_norm(x: Tensor) -> Tensor:
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + EPSILON)


def declared(**options: Any) -> Callable[[Kernel], Kernel]:
    """Each new shape or stride would be compiled again, so this example has one of each."""
    inputs = (torch.randn(8, 200),)
    return lastbit.subject(reference=rms_norm, inputs=inputs, layouts="contiguous", **options)


@cache
def _compiled() -> Any:
    return torch.compile(rms_norm)


@declared()
def with_inductor(x: Tensor) -> Any:
    return _compiled()(x)


@declared(arrays="jax", backward=True)
def with_jax(x: Any) -> Any:
    import jax

    return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + EPSILON)


@declared(arrays="numpy")
def with_numpy(x: Any) -> Any:
    return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + EPSILON)


@cache
def _session() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnx.parser
    import onnxruntime

    model = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : 17]>
        norm (float[M, N] x) => (float[M, N] y) <float epsilon = {{{EPSILON}}}> {{
            squares = Mul(x, x)
            mean = ReduceMean<axes = [-1]>(squares)
            shifted = Add(mean, epsilon)
            root = Sqrt(shifted)
            y = Div(x, root)
        }}""")
    return onnxruntime.InferenceSession(model.SerializeToString())


@declared(arrays="numpy")
def with_onnx_runtime(x: Any) -> Any:
    return _session().run(None, {"x": x})[0]
