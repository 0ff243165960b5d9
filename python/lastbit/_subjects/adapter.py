"""What every kind of subject provides to the process that runs it."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from lastbit import _core
from lastbit._libraries import is_bfloat16, numpy_dtype, torch_of
from lastbit._names import SIGNATURES

Array = np.ndarray[Any, Any]
ArrayKind = Literal["numpy", "torch", "torch:cuda", "jax"]
Options = Mapping[str, Any]
"""As in a saved case: see docs/results.md."""

PLAIN_OPTIONS = {
    "dim": [0],
    "keepdim": False,
    "reduction": "none",
    "lengths": {"dtype": "int64", "shape": [4], "values": [1, 1, 1, 1]},
}
"""Those of a call on four elements, whatever the op."""


@dataclass(frozen=True)
class Recipe:
    """How to make a call without lastbit."""

    setup: str
    statement: str
    """Sets or fills `output`, from variables named as the op's inputs and boundaries. In C or
    C++, it is an expression in `x`."""
    arrays: ArrayKind = "numpy"
    fills_output: bool = False
    language: Literal["python", "c", "c++"] = "python"


class Adapter(ABC):
    description: str
    provider: _core.Provider

    @abstractmethod
    def refusal(self, op: str, dtype: str) -> str | None:
        """Why this is not offered, or None. Raises ValueError if the subject cannot be called."""

    @abstractmethod
    def recipe(self, op: str, dtype: str, options: Options) -> Recipe | None: ...

    @abstractmethod
    def repeatable(
        self, op: str, inputs: Sequence[Array], options: Options, out: Array
    ) -> Callable[[], object] | None:
        """The call with its arguments ready, for timing. None if it runs on a GPU."""


def describe_error(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__}: {first_line}".removesuffix(": ")


def arguments_of(op: str, options: Options, kind: ArrayKind = "numpy") -> dict[str, Any]:
    """The op's own options, as lastbit.ops takes them."""
    dims = options["dim"]
    defaults = {"beta": 1.0, "correction": 1.0, "reduce": "sum", "axis": 0, "unsafe": False}
    given = {**defaults, **options, "dim": dims[0] if len(dims) == 1 else tuple(dims)}
    arguments = {name: given.get(name) for name in SIGNATURES[op].options}
    for name in arguments.keys() & options.keys():
        if name in ("beta", "correction", "initial"):
            arguments[name] = float.fromhex(options[name])
        elif name in boundaries_of(op, options):
            values, dtype, shape = (options[name][key] for key in ("values", "dtype", "shape"))
            arguments[name] = to_kind(np.array(values, dtype).reshape(shape), kind)
    return arguments


def boundaries_of(op: str, options: Options) -> list[str]:
    """The names of the options that are arrays in this call."""
    taken = SIGNATURES[op].options
    return [name for name in ("lengths", "offsets") if name in options and name in taken]


def sources_of(op: str, options: Options) -> dict[str, str]:
    """The op's own options as Python expressions. Boundaries are variables of their own names."""
    arrays = boundaries_of(op, options)
    others = arguments_of(
        op, {name: value for name, value in options.items() if name not in arrays}
    )
    return {name: name if name in arrays else _literal(value) for name, value in others.items()}


def _literal(value: object) -> str:
    is_named = isinstance(value, float) and not math.isfinite(value)
    return f"float('{value}')" if is_named else repr(value)


def to_kind(array: Array, kind: ArrayKind) -> Any:
    if kind == "numpy":
        return array
    if kind == "jax":
        import jax

        return jax.device_put(array)

    import torch

    # PyTorch has no negative strides. It keeps all others, on a GPU too.
    array = array.copy() if min(array.strides, default=0) < 0 else array
    if is_bfloat16(array.dtype):
        tensor = torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    else:
        tensor = torch.from_numpy(array)
    if kind == "torch":
        return tensor
    layout = (tensor.shape, tensor.stride())
    return torch.empty_strided(*layout, dtype=tensor.dtype, device="cuda").copy_(tensor)


def _to_numpy(result: Any) -> Array:
    if torch := torch_of(result):
        result = result.detach().cpu().resolve_conj().resolve_neg()
        if result.dtype == torch.bfloat16:
            return np.asarray(result.view(torch.int16)).view(numpy_dtype("bfloat16"))
    is_only_dlpack = hasattr(result, "__dlpack__") and not hasattr(result, "__array__")
    return np.from_dlpack(result) if is_only_dlpack else np.asarray(result)


class PythonAdapter(Adapter):
    """A subject that takes arrays and returns one."""

    def __init__(self, arrays: ArrayKind, shared: Array) -> None:
        self.arrays = arrays
        self._shared = shared
        self.provider = _core.Provider.from_callback(self._serve)
        if arrays == "torch:cuda":
            import torch

            if not torch.cuda.is_available():
                raise _core.Unavailable("PyTorch finds no GPU")
        if arrays == "jax":
            import jax

            jax.config.update("jax_enable_x64", True)
        # Overflows and NaNs are what the inputs are for.
        np.seterr(all="ignore")

    @abstractmethod
    def bound(
        self, op: str, inputs: Sequence[Any], options: Options, out: Array
    ) -> Callable[[], Any]:
        """The call, with its arguments ready. It returns the result, which may be `out`."""

    def repeatable(
        self, op: str, inputs: Sequence[Array], options: Options, out: Array
    ) -> Callable[[], object] | None:
        if self.arrays == "torch:cuda":
            return None
        return self.prepared(op, [to_kind(each, self.arrays) for each in inputs], options, out)

    def prepared(
        self, op: str, inputs: Sequence[Any], options: Options, out: Array
    ) -> Callable[[], Any]:
        """As `repeatable`, for inputs that are of the subject's kind already."""
        call = self.bound(op, inputs, options, out)
        return (lambda: call().block_until_ready()) if self.arrays == "jax" else call

    def try_plain_call(self, op: str, dtype: str) -> Array:
        signature = SIGNATURES[op]
        reduced = () if "keepdim" in signature.options else (4,)
        shapes = [reduced if name == "grad_output" else (4,) for name in signature.inputs]
        inputs = [to_kind(np.full(each, 0.5, numpy_dtype(dtype)), self.arrays) for each in shapes]
        out = np.empty((4,) if signature.primary else reduced, numpy_dtype(dtype))
        return _to_numpy(self.bound(op, inputs, PLAIN_OPTIONS, out)())

    def _view(self, tensor: _core.Tensor) -> Array:
        dtype = numpy_dtype(tensor.dtype)
        offset = tensor.address - self._shared.ctypes.data
        strides = [stride * dtype.itemsize for stride in tensor.strides]
        return np.ndarray(tensor.shape, dtype, self._shared, offset, strides)

    def _serve(
        self,
        op: str,
        inputs: Sequence[_core.Tensor],
        output: _core.Tensor,
        options: str,
    ) -> tuple[str, str] | None:
        out = self._view(output)
        try:
            arrays = [to_kind(self._view(tensor), self.arrays) for tensor in inputs]
            returned = self.bound(op, arrays, json.loads(options), out)()
            result = _to_numpy(returned)
        except BaseException as error:
            return "exception", describe_error(error).encode(errors="replace").decode()
        if returned is None:
            return "wrong_shape", "it returned None"
        if result.shape != out.shape:
            return "wrong_shape", f"the output has shape {result.shape}, not {out.shape}"
        if result.dtype.name != out.dtype.name:
            return "wrong_dtype", f"the output has dtype {result.dtype}, not {out.dtype}"
        if result is not out:
            out[...] = result
        return None
