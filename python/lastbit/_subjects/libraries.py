"""PyTorch, JAX, NumPy and SciPy as subjects.

Each op is a Python expression. The same text is run here and printed in snippets, so the two cannot
drift apart.
"""

import importlib.util
import shlex
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from lastbit import _core
from lastbit._names import SIGNATURES, is_function
from lastbit._subjects.adapter import (
    Array,
    ArrayKind,
    Options,
    PythonAdapter,
    Recipe,
    arguments_of,
    boundaries_of,
    describe_error,
    sources_of,
    to_kind,
)
from lastbit._subjects.names import NO_SUCH_OP


@dataclass(frozen=True)
class Library:
    title: str
    package: str
    setup: str
    arrays: ArrayKind
    function: str
    """For any function of one number that `expressions` does not name."""
    expressions: dict[str, str]
    helpers: dict[str, str] = field(default_factory=dict)
    """By op, the definition of what its expression calls."""
    into_out: dict[str, str] = field(default_factory=dict)
    """By op, an expression that fills `out`, for timing."""
    pullback: str = ""
    jvp: str = ""
    compiler: str = "{}"
    takes_0d: bool = False
    """Whether a 0-d array has a dim, as in PyTorch. If not, it is passed as a row of one."""


# torch.prod takes one dim only.
_TORCH_PROD = """\
def prod(x, dim, keepdim):
    if isinstance(dim, int):
        return torch.prod(x, dim, keepdim)
    dims = [each % x.ndim for each in dim] or list(range(x.ndim))
    kept = [1 if each in dims else size for each, size in enumerate(x.shape)]
    result = x.movedim(dims, list(range(len(dims)))).flatten(0, len(dims) - 1).prod(0)
    return result.reshape(kept) if keepdim else result"""


def _numpy_like(module: str) -> dict[str, str]:
    """There an empty tuple of dims reduces nothing, and None reduces all."""
    over = "input, {axes}, keepdims={keepdim}"
    return {
        **{op: f"{module}.{op}({over})" for op in ("sum", "mean", "prod", "amax", "amin")},
        "cumsum": f"{module}.cumsum(input, {{dim}})",
        "logaddexp": f"{module}.logaddexp(input, other)",
    }


_TORCH = Library(
    title="PyTorch",
    package="torch",
    setup="import torch",
    arrays="torch",
    function="torch.{op}(input)",
    expressions={
        "soft_margin_loss": "torch.nn.functional.soft_margin_loss("
        "input, target.expand_as(input), reduction={reduction})",
        "softmax": "torch.softmax(input, {dim})",
        "log_softmax": "torch.log_softmax(input, {dim})",
        "logsumexp": "torch.logsumexp(input, {dim}, {keepdim})",
        "logcumsumexp": "torch.logcumsumexp(input, {dim})",
        "segment_reduce": "torch.segment_reduce(data, {reduce}, lengths={lengths}, "
        "offsets={offsets}, axis={axis}, unsafe={unsafe}, initial={initial})",
        **{
            op: f"torch.{op}(input, {{dim}}, {{keepdim}})" for op in ("sum", "mean", "amax", "amin")
        },
        **{
            op: f"torch.{op}(input, {{dim}}, correction={{correction}}, keepdim={{keepdim}})"
            for op in ("var", "std")
        },
        "prod": "prod(input, {dim}, {keepdim})",
        "cumsum": "torch.cumsum(input, {dim})",
        "softplus": "torch.nn.functional.softplus(input, {beta})",
        "logsigmoid": "torch.nn.functional.logsigmoid(input)",
        "logaddexp": "torch.logaddexp(input, other)",
        "silu": "torch.nn.functional.silu(input)",
        "gelu": "torch.nn.functional.gelu(input)",
        "gelu_tanh": "torch.nn.functional.gelu(input, approximate='tanh')",
    },
    helpers={"prod": _TORCH_PROD},
    into_out={
        "soft_margin_loss": "torch.ops.aten.soft_margin_loss.out("
        "input, target, ('none', 'mean', 'sum').index({reduction}), out=out)",
        "soft_margin_loss_backward": "torch.ops.aten.soft_margin_loss_backward.grad_input("
        "grad_output, input, target, ('none', 'mean', 'sum').index({reduction}), grad_input=out)",
        **{op: f"torch._{op}(input, {{dim}}, False, out=out)" for op in ("softmax", "log_softmax")},
        **{op: f"torch.{op}(input, {{dim}}, {{keepdim}}, out=out)" for op in ("logsumexp", "sum")},
        "logcumsumexp": "torch.logcumsumexp(input, {dim}, out=out)",
        "var": "torch.var(input, {dim}, correction={correction}, keepdim={keepdim}, out=out)",
    },
    pullback="torch.func.vjp(lambda {x}: {forward}, {x})[1]",
    jvp="torch.func.jvp(lambda {x}: {forward}, ({x},), (tangent,))[1]",
    takes_0d=True,
)

LIBRARIES = {
    "torch": _TORCH,
    "torch:cuda": replace(_TORCH, arrays="torch:cuda"),
    "jax": Library(
        title="JAX",
        package="jax",
        setup="import jax\njax.config.update('jax_platforms', 'cpu')",
        arrays="jax",
        function="jax.numpy.{op}(input)",
        expressions={
            "softmax": "jax.nn.softmax(input, {dim})",
            "log_softmax": "jax.nn.log_softmax(input, {dim})",
            "logsumexp": "jax.nn.logsumexp(input, {dim}, keepdims={keepdim})",
            "logcumsumexp": "jax.lax.cumlogsumexp(input, {dim} % input.ndim)",
            **_numpy_like("jax.numpy"),
            "logsigmoid": "jax.nn.log_sigmoid(input)",
            **{op: f"jax.lax.{op}(input)" for op in ("erf", "erfc", "lgamma", "rsqrt")},
            **{op: f"jax.nn.{op}(input)" for op in ("sigmoid", "silu")},
            "gelu": "jax.nn.gelu(input, approximate=False)",
            "gelu_tanh": "jax.nn.gelu(input, approximate=True)",
        },
        pullback="jax.vjp(lambda {x}: {forward}, {x})[1]",
        jvp="jax.jvp(lambda {x}: {forward}, ({x},), (tangent,))[1]",
        compiler="jax.jit({})",
    ),
    "numpy": Library(
        title="NumPy",
        package="numpy",
        setup="import numpy as np",
        arrays="numpy",
        function="np.{op}(input)",
        expressions={
            "logsumexp": "np.logaddexp.reduce(input, {dim}, keepdims={keepdim})",
            "logcumsumexp": "np.logaddexp.accumulate(input, {dim})",
            **_numpy_like("np"),
            **{
                op: f"np.{op}(input, {{axes}}, ddof={{correction}}, keepdims={{keepdim}})"
                for op in ("var", "std")
            },
        },
    ),
    "scipy": Library(
        title="SciPy",
        package="scipy",
        setup="import scipy.special",
        arrays="numpy",
        function="scipy.special.{op}(input)",
        expressions={
            "softmax": "scipy.special.softmax(input, {dim})",
            "log_softmax": "scipy.special.log_softmax(input, {dim})",
            "logsumexp": "scipy.special.logsumexp(input, {dim}, keepdims={keepdim})",
            "lgamma": "scipy.special.gammaln(input)",
            "logsigmoid": "scipy.special.log_expit(input)",
            "sigmoid": "scipy.special.expit(input)",
        },
    ),
}


_PULL = "(grad_output)[0]"


def install_hint(package: str) -> str:
    return f"it is not installed; run {shlex.quote(sys.executable)} -m pip install {package}"


def _template(library: Library, op: str) -> str | None:
    """A derivative comes from the library's own autodiff of the forward op."""
    for suffix, derivative in (("_backward", library.pullback), ("_jvp", library.jvp)):
        if op.endswith(suffix):
            forward = _template(library, op.removesuffix(suffix))
            if not (derivative and forward):
                return None
            x = SIGNATURES[op].inputs[SIGNATURES[op].primary]
            return derivative.format(x=x, forward=forward) + _PULL * (suffix == "_backward")
    return library.expressions.get(op, library.function.format(op=op) if is_function(op) else None)


class LibraryAdapter(PythonAdapter):
    def __init__(self, library: Library, shared: Array) -> None:
        if importlib.util.find_spec(library.package) is None:
            raise _core.Unavailable(install_hint(library.package))
        self._library = library
        self._names: dict[str, Any] = {}
        self._functions: dict[str, Callable[..., Any]] = {}
        # The user can do nothing about how a library likes these calls.
        warnings.simplefilter("ignore")
        exec("\n".join([library.setup, *library.helpers.values()]), self._names)
        super().__init__(library.arrays, shared)
        version = importlib.import_module(library.package).__version__
        self.description = f"{library.title} {version}"

    def _expression(self, op: str, options: Options) -> str:
        sources = sources_of(op, options)
        axes = sources.get("dim") if options["dim"] else None
        return str(_template(self._library, op)).format(**sources, axes=axes)

    def _function_source(self, op: str, options: Options, expression: str) -> str:
        variables = ", ".join([*SIGNATURES[op].inputs, *boundaries_of(op, options)])
        return self._library.compiler.format(f"lambda {variables}: {expression}")

    def _bind(
        self, op: str, inputs: Sequence[Any], options: Options, expression: str
    ) -> Callable[[], Any]:
        source = self._function_source(op, options, expression)
        if source not in self._functions:
            self._functions[source] = eval(source, self._names)
        function, arguments = self._functions[source], arguments_of(op, options, self.arrays)
        is_0d = inputs[SIGNATURES[op].primary].ndim == 0
        if is_0d and "dim" in arguments and not self._library.takes_0d:
            is_row = [
                name != "grad_output" or "keepdim" not in arguments or arguments["keepdim"]
                for name in SIGNATURES[op].inputs
            ]
            rows = [
                each.reshape(1) if row else each for each, row in zip(inputs, is_row, strict=True)
            ]
            return lambda: function(*rows).reshape(())
        return partial(function, *inputs, *(arguments[name] for name in boundaries_of(op, options)))

    def bound(
        self, op: str, inputs: Sequence[Any], options: Options, out: Array
    ) -> Callable[[], Any]:
        return self._bind(op, inputs, options, self._expression(op, options))

    def prepared(
        self, op: str, inputs: Sequence[Any], options: Options, out: Array
    ) -> Callable[[], Any]:
        """A backward op is timed without the forward pass, unless a compiler joins the two."""
        if not op.endswith("_backward") or self._library.compiler != "{}":
            return super().prepared(op, inputs, options, out)
        expression = self._expression(op, options).removesuffix(_PULL)
        return partial(self._bind(op, inputs, options, expression)(), inputs[0])

    def fastest(
        self, op: str, inputs: Sequence[Array], options: Options, out: Array | None
    ) -> Callable[[], object] | None:
        """As `repeatable`, but it writes to `out`, if that is given and the library can."""
        if out is None or op not in self._library.into_out:
            return self.repeatable(op, inputs, options, np.empty(0))
        expression = self._library.into_out[op].format(**sources_of(op, options))
        function = eval(
            f"lambda {', '.join(SIGNATURES[op].inputs)}, out: {expression}", self._names
        )
        return partial(function, *(to_kind(each, self.arrays) for each in (*inputs, out)))

    def refusal(self, op: str, dtype: str) -> str | None:
        if _template(self._library, op) is None:
            return NO_SUCH_OP
        # Only this one plain call may refuse. Any later exception is a fault.
        try:
            result = self.try_plain_call(op, dtype)
        except AttributeError:
            return NO_SUCH_OP
        except (NotImplementedError, TypeError) as error:
            return describe_error(error)
        except Exception as error:
            return describe_error(error) if "not implemented" in str(error).lower() else None
        return None if result.dtype.name == dtype else f"it returns {result.dtype}"

    def recipe(self, op: str, dtype: str, options: Options) -> Recipe:
        call = self._expression(op, options)
        if self._library.compiler != "{}":
            call = f"{self._function_source(op, options, call)}({', '.join(SIGNATURES[op].inputs)})"
        helper = self._library.helpers.get(op)
        setup = self._library.setup + (f"\n\n{helper}" if helper else "")
        return Recipe(setup, f"output = {call}", self.arrays)
