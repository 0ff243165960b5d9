"""The subjects that are machine code: lastbit's own, libm, Boost.Math and shared libraries."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from lastbit import _core
from lastbit._kernels.arrays import borrow_output
from lastbit._kernels.calls import make_call
from lastbit._names import SIGNATURES, split_dtypes
from lastbit._subjects.adapter import (
    Adapter,
    Array,
    Arrays,
    Attributes,
    Fault,
    Placement,
    Program,
    Recipe,
    options_of,
    sources_of,
)
from lastbit._subjects.names import NO_SUCH_DTYPE, NO_SUCH_OP, is_own

_BOOST_HEADERS = {"erfc": "erf", "lgamma": "gamma"}


class CompiledAdapter(Adapter):
    def __init__(self, subject: str) -> None:
        self._subject = subject
        source, _, self._symbol = subject.rpartition(":")
        if not source or is_own(subject):
            self._provider = _core.Provider.built_in(subject)
        else:
            # A bare name that is no file here is left to the system's search, as libm.so.6 is.
            self._path = str(Path(source).absolute()) if Path(source).exists() else source
            self._provider = _core.Provider.from_library(self._path, self._symbol)
        self.description = self._provider.description
        self.is_untyped = self._provider.is_untyped
        self.is_on_gpu = not self._provider.is_on_host

    def refusal(self, op: str, dtype: str) -> str | None:
        given, wanted = split_dtypes(dtype)
        if self._provider.offers(op, given):
            return None if given == wanted else f"it returns {given}"
        has_op = any(self._provider.offers(op, other) for other in _core.dtypes())
        return NO_SUCH_DTYPE if has_op else NO_SUCH_OP

    def serve(self, program: Program, places: list[Placement], shared: Array) -> Fault | None:
        # Compiled code would write its input's dtype, whatever room the output has.
        given, wanted = places[0]["dtype"], places[-1]["dtype"]
        if program["name"] in SIGNATURES and given != wanted:
            return "wrong_dtype", f"the output has dtype {given}, not {wanted}"
        return self._provider.serve(program, places, shared)

    def repeatable(
        self, op: str, arrays: Arrays, attributes: Attributes, out: Array, may_fill: bool
    ) -> Callable[[], object]:
        inputs = [arrays[name] for name in SIGNATURES[op].inputs]
        call = make_call(op, inputs, **options_of(op, arrays, attributes))
        return partial(self._provider.run, call, borrow_output(out, 0))

    def recipe(self, program: Program, places: list[Placement]) -> Recipe | None:
        op, dtype, node = program["name"], places[0]["dtype"], program["nodes"][0]
        if op not in SIGNATURES or self.is_on_gpu:
            return None
        if self._subject == "lastbit":
            options = sources_of(op, node["arguments"], node["attributes"]).items()
            given = [*SIGNATURES[op].inputs, *(f"{name}={value}" for name, value in options)]
            call = f"lastbit.ops.{op}({', '.join(given)}, out=output)"
            return Recipe("import lastbit", call, fills_output=True)
        if is_own(self._subject):
            return None
        if self._subject == "libm":
            suffix = "f" if dtype == "float32" else ""
            return Recipe("#include <math.h>", f"{op}{suffix}(x)", language="c")
        if self._subject == "boost":
            setup = (
                "#define BOOST_MATH_DOMAIN_ERROR_POLICY ignore_error\n"
                "#define BOOST_MATH_POLE_ERROR_POLICY ignore_error\n"
                "#define BOOST_MATH_OVERFLOW_ERROR_POLICY ignore_error\n"
                f"#include <boost/math/special_functions/{_BOOST_HEADERS.get(op, op)}.hpp>"
            )
            return Recipe(setup, f"boost::math::{op}(x)", language="c")
        if not self.is_untyped:
            return Recipe(self._path, self._symbol, language="abi")
        number = "c.c_float" if dtype == "float32" else "c.c_double"
        symbol = f"({self._symbol!r}, c.CDLL({self._path!r}))"
        return Recipe(
            f"import ctypes as c\nkernel = c.CFUNCTYPE({number}, {number})({symbol})",
            "output = np.vectorize(kernel, otypes=[input.dtype])(input)",
        )
