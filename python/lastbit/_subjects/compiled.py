"""The subjects that are machine code: lastbit's own, libm, Boost.Math and shared libraries."""

from collections.abc import Callable, Sequence
from pathlib import Path

from lastbit import _core
from lastbit._arrays import borrow_output
from lastbit._calls import make_call
from lastbit._names import SIGNATURES
from lastbit._subjects.adapter import Adapter, Array, Options, Recipe, arguments_of, sources_of
from lastbit._subjects.names import NO_SUCH_OP, is_own

_BOOST_HEADERS = {"erfc": "erf", "lgamma": "gamma"}

# lastbit/subject.h and DLPack's tensor, for ctypes.
_ABI = """\
import ctypes as c
import numpy as np

Sizes = c.POINTER(c.c_int64)
def struct(*types):
    return type("Struct", (c.Structure,), {"_fields_": [(f"f{i}", t) for i, t in enumerate(types)]})
Tensor = struct(c.c_void_p, c.c_int, c.c_int, c.c_int, c.c_uint8, c.c_uint8, c.c_uint16, Sizes, Sizes, c.c_uint64)
Call = struct(c.c_char_p, c.POINTER(Tensor), c.POINTER(Tensor), Sizes, c.c_char_p, c.c_int, c.c_int, c.c_int,
              c.c_int, c.c_double, c.c_double, c.c_char_p, c.POINTER(Tensor), c.POINTER(Tensor), c.c_int64, c.POINTER(c.c_double))
Subject = struct(c.c_int, c.c_int, c.c_void_p, c.CFUNCTYPE(c.c_char_p, c.POINTER(Call)))
def sizes(values):
    return (c.c_int64 * len(values))(*values)
def tensors(*arrays):
    return (Tensor * len(arrays))(*(
        Tensor(a.ctypes.data, 1, 0, a.ndim, {"i": 0, "f": 2, "V": 4, "c": 5}[a.dtype.kind], 8 * a.itemsize, 1,
               sizes(a.shape), sizes([stride // a.itemsize for stride in a.strides]), 0)
        for a in arrays))
"""  # noqa: E501


def _later_fields(op: str, options: Options) -> str:
    """Those of a lastbit_call after dim_count. ctypes leaves the ones that are not given at 0."""
    given = sources_of(op, options)
    if "reduce" not in given:
        return f", 0, {given.get('beta', 1)}, {given.get('correction', 1)}"
    pointers = {
        "lengths": "tensors({})",
        "offsets": "tensors({})",
        "initial": "c.pointer(c.c_double({}))",
    }
    for name, pointer in pointers.items():
        given[name] = "None" if given[name] == "None" else pointer.format(given[name])
    fields = ", {unsafe}, 1, 1, b{reduce}, {lengths}, {offsets}, {axis}, {initial}"
    return fields.format(**given)


class CompiledAdapter(Adapter):
    def __init__(self, subject: str) -> None:
        self._subject = subject
        source, _, self._symbol = subject.rpartition(":")
        if not source or is_own(subject):
            self.provider = _core.Provider.built_in(subject)
        else:
            # A bare name that is no file here is left to the system's search, as libm.so.6 is.
            self._path = str(Path(source).absolute()) if Path(source).exists() else source
            self.provider = _core.Provider.from_library(self._path, self._symbol)
        self.description = self.provider.description

    def refusal(self, op: str, dtype: str) -> str | None:
        if self.provider.offers(op, dtype):
            return None
        has_op = any(self.provider.offers(op, other) for other in _core.dtypes())
        return "it lacks this dtype" if has_op else NO_SUCH_OP

    def repeatable(
        self, op: str, inputs: Sequence[Array], options: Options, out: Array
    ) -> Callable[[], object] | None:
        call = make_call(op, inputs, **arguments_of(op, options))
        output = borrow_output(out, 0)
        return (lambda: self.provider.run(call, output)) if self.provider.is_on_host else None

    def recipe(self, op: str, dtype: str, options: Options) -> Recipe | None:
        inputs = ", ".join(SIGNATURES[op].inputs)
        if self._subject == "lastbit":
            given = "".join(f", {name}={value}" for name, value in sources_of(op, options).items())
            call = f"lastbit.ops.{op}({inputs}{given}, out=output)"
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
            return Recipe(setup, f"boost::math::{op}(x)", language="c++")
        library = f"c.CDLL({self._path!r})"
        if self.provider.is_untyped:
            number = "c.c_float" if dtype == "float32" else "c.c_double"
            setup = f"kernel = c.CFUNCTYPE({number}, {number})(({self._symbol!r}, {library}))"
            call = "output = np.vectorize(kernel, otypes=[input.dtype])(input)"
            return Recipe(f"import ctypes as c\n{setup}", call)
        dims = options["dim"]
        call = (
            f"call = Call({op.encode()!r}, tensors({inputs}), tensors(output), sizes({dims}), "
            f"{options['reduction'].encode()!r}, {options['keepdim']}, "
            f"{len(SIGNATURES[op].inputs)}, {len(dims)}{_later_fields(op, options)})\n"
            "if error := run(call):\n    raise RuntimeError(error)"
        )
        setup = f"{_ABI}run = Subject.in_dll({library}, {self._symbol!r}).f3"
        return Recipe(setup, call, fills_output=True)
