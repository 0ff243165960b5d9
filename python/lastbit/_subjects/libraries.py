"""PyTorch, JAX, NumPy and SciPy as subjects.

Each op is a Python expression. The same text is run here and printed in snippets, so the two cannot
drift apart.
"""

import importlib.util
import shlex
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lastbit import _core
from lastbit._names import SIGNATURES, is_function
from lastbit._subjects.adapter import (
    Array,
    ArrayKind,
    Options,
    PythonAdapter,
    Recipe,
    arguments_of,
    describe_error,
)


@dataclass(frozen=True)
class Library:
    title: str
    package: str
    setup: str
    arrays: ArrayKind
    function: str
    """For any function of one number that `expressions` does not name."""
    expressions: dict[str, str]
    backward: str = ""
    jvp: str = ""
    compiler: str = "{}"
    takes_0d: bool = False
    """Whether a 0-d array has a dim, as in PyTorch. If not, it is passed as a row of one."""


_TORCH = Library(
    title="PyTorch",
    package="torch",
    setup="import torch",
    arrays="torch",
    function="torch.{op}(input)",
    expressions={
        "soft_margin_loss": "torch.nn.functional.soft_margin_loss("
        "input, target.expand_as(input), reduction={reduction!r})",
        "softmax": "torch.softmax(input, {dim})",
        "log_softmax": "torch.log_softmax(input, {dim})",
        "logsumexp": "torch.logsumexp(input, {dim}, {keepdim})",
        "logcumsumexp": "torch.logcumsumexp(input, {dim})",
        "silu": "torch.nn.functional.silu(input)",
        "gelu": "torch.nn.functional.gelu(input)",
        "gelu_tanh": "torch.nn.functional.gelu(input, approximate='tanh')",
    },
    backward="torch.func.vjp(lambda input: {}, input)[1](grad_output)[0]",
    jvp="torch.func.jvp(lambda input: {}, (input,), (tangent,))[1]",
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
            **{op: f"jax.lax.{op}(input)" for op in ("erf", "erfc", "lgamma", "rsqrt")},
            **{op: f"jax.nn.{op}(input)" for op in ("sigmoid", "silu")},
            "gelu": "jax.nn.gelu(input, approximate=False)",
            "gelu_tanh": "jax.nn.gelu(input, approximate=True)",
        },
        backward="jax.vjp(lambda input: {}, input)[1](grad_output)[0]",
        jvp="jax.jvp(lambda input: {}, (input,), (tangent,))[1]",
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
            "sigmoid": "scipy.special.expit(input)",
        },
    ),
}


def install_hint(package: str) -> str:
    return f"it is not installed; run {shlex.quote(sys.executable)} -m pip install {package}"


def _template(library: Library, op: str) -> str | None:
    """A derivative comes from the library's own autodiff of the forward op."""
    for suffix, derivative in (("_backward", library.backward), ("_jvp", library.jvp)):
        if op.endswith(suffix):
            forward = _template(library, op.removesuffix(suffix))
            return derivative.format(forward) if derivative and forward else None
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
        exec(library.setup, self._names)
        super().__init__(library.arrays, shared)
        version = importlib.import_module(library.package).__version__
        self.description = f"{library.title} {version}"

    def _expression(self, op: str, options: Options) -> str:
        return str(_template(self._library, op)).format(**arguments_of(op, options))

    def _function_source(self, op: str, options: Options) -> str:
        source = f"lambda {', '.join(SIGNATURES[op].inputs)}: {self._expression(op, options)}"
        return self._library.compiler.format(source)

    def compute(self, op: str, inputs: Sequence[Any], options: Options, out: Array) -> Any:
        source = self._function_source(op, options)
        if source not in self._functions:
            self._functions[source] = eval(source, self._names)
        if inputs[0].ndim == 0 and "dim" in SIGNATURES[op].options and not self._library.takes_0d:
            return self._functions[source](*(each.reshape(1) for each in inputs)).reshape(())
        return self._functions[source](*inputs)

    def refusal(self, op: str, dtype: str) -> str | None:
        if _template(self._library, op) is None:
            return "it has no such op"
        # Only this one plain call may refuse. Any later exception is a fault.
        try:
            result = self.try_plain_call(op, dtype)
        except AttributeError:
            return "it has no such op"
        except (NotImplementedError, TypeError) as error:
            return describe_error(error)
        except Exception as error:
            return describe_error(error) if "not implemented" in str(error).lower() else None
        return None if result.dtype.name == dtype else f"it returns {result.dtype}"

    def recipe(self, op: str, dtype: str, options: Options) -> Recipe:
        call = self._expression(op, options)
        if self._library.compiler != "{}":
            call = f"{self._function_source(op, options)}({', '.join(SIGNATURES[op].inputs)})"
        return Recipe(self._library.setup, f"output = {call}", self.arrays)
