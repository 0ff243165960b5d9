"""The ops that ONNX has, each run by ONNX Runtime as a model of one node."""

from lastbit._subjects.names import NO_SUCH_DTYPE, NO_SUCH_OP

OPSET = 21
"""Of an op whose expression names no other."""

# The variable is read once, as the library loads.
SETUP = f"""\
import functools
import os
os.environ['ORT_DISABLE_TELEMETRY'] = '1'
import numpy as np
import onnx
import onnxruntime

def model(op, opset, dtypes, attributes):
    make = onnx.helper
    types = [make.np_dtype_to_tensor_dtype(dtype) for dtype in dtypes]
    inputs = [make.make_tensor_value_info(f'x{{i}}', each, None) for i, each in enumerate(types)]
    node = make.make_node(op, [each.name for each in inputs], ['y'], **dict(attributes))
    graph = make.make_graph([node], op, inputs, [make.make_tensor_value_info('y', types[0], None)])
    opsets = [make.make_opsetid('', opset)]
    return make.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()

@functools.cache
def session(*node):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model(*node), options, ['CPUExecutionProvider'])

def run(op, *inputs, opset={OPSET}, **attributes):
    ready = session(op, opset, tuple(x.dtype for x in inputs), tuple(attributes.items()))
    return ready.run(None, {{f'x{{i}}': x for i, x in enumerate(inputs)}})[0]"""

# ONNX's Softplus has no beta. Scaling in float16 would add errors that are not the library's.
HELPERS = {
    "softplus": """\
def softplus(x, beta):
    if beta == 1:
        return run('Softplus', x)
    wide = x.astype(np.promote_types(x.dtype, np.float32))
    return np.asarray(run('Softplus', np.asarray(wide * beta)) / beta, x.dtype)""",
}

_FUNCTIONS = "acos asin asinh atan cos cosh erf exp log sigmoid sin sinh sqrt tan tanh"
_REDUCTIONS = {
    "sum": "Sum",
    "mean": "Mean",
    "prod": "Prod",
    "amax": "Max",
    "amin": "Min",
    "logsumexp": "LogSumExp",
}

EXPRESSIONS = {
    **{op: f"run('{op.title()}', input)" for op in _FUNCTIONS.split()},
    **{
        op: f"run('Reduce{name}', input, np.int64([{{dim}}]).ravel(), keepdims={{keepdim}})"
        for op, name in _REDUCTIONS.items()
    },
    "softmax": "run('Softmax', input, axis={dim})",
    "log_softmax": "run('LogSoftmax', input, axis={dim})",
    "cumsum": "run('CumSum', input, np.array({dim}))",
    "softplus": "softplus(input, {beta})",
    "gelu": "run('Gelu', input)",
    "gelu_tanh": "run('Gelu', input, approximate='tanh')",
    "matmul": "run('MatMul', input, other)",
    "silu": "run('Swish', input, opset=24)",
    "expm1": "run('Expm1', input, opset=29)",
    "log1p": "run('Log1p', input, opset=29)",
    "logcumsumexp": "run('LogCumSumExp', input, opset=29, axis={dim})",
}

REFUSALS = {
    # The op's opset is newer than this release of the runtime.
    "official support for domain|No Op registered": NO_SUCH_OP,
    "NOT_IMPLEMENTED|INVALID_GRAPH": NO_SUCH_DTYPE,
}
