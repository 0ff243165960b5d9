"""What every kind of subject provides to the process that runs it."""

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
"""`dim` as a list, `keepdim` and `reduction`, whichever of them the op takes."""


@dataclass(frozen=True)
class Recipe:
    """How to make a call without lastbit."""

    setup: str
    statement: str
    """Sets or fills `output`, from variables named as the op's inputs. In C or C++, it is an
    expression in `x`."""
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


def arguments_of(op: str, options: Options) -> dict[str, Any]:
    """The op's own options, as lastbit.ops takes them."""
    dims = options["dim"]
    given = {**options, "dim": dims[0] if len(dims) == 1 else tuple(dims)}
    return {name: given[name] for name in SIGNATURES[op].options}


def _to_kind(array: Array, kind: ArrayKind) -> Any:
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
    def compute(self, op: str, inputs: Sequence[Any], options: Options, out: Array) -> Any:
        """Returns the result, which may be `out`."""

    def repeatable(
        self, op: str, inputs: Sequence[Array], options: Options, out: Array
    ) -> Callable[[], object] | None:
        if self.arrays == "torch:cuda":
            return None
        arrays = [_to_kind(each, self.arrays) for each in inputs]
        if self.arrays == "jax":
            return lambda: self.compute(op, arrays, options, out).block_until_ready()
        return lambda: self.compute(op, arrays, options, out)

    def try_plain_call(self, op: str, dtype: str) -> Array:
        inputs = [
            _to_kind(np.full(4, 0.5, numpy_dtype(dtype)), self.arrays)
            for _ in SIGNATURES[op].inputs
        ]
        options = {"dim": [0], "keepdim": False, "reduction": "none"}
        shape = () if "keepdim" in SIGNATURES[op].options else (4,)
        return _to_numpy(self.compute(op, inputs, options, np.empty(shape, numpy_dtype(dtype))))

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
        dim: list[int],
        keepdim: bool,
        reduction: str,
    ) -> tuple[str, str] | None:
        out = self._view(output)
        try:
            arrays = [_to_kind(self._view(tensor), self.arrays) for tensor in inputs]
            options = {"dim": dim, "keepdim": keepdim, "reduction": reduction}
            returned = self.compute(op, arrays, options, out)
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
