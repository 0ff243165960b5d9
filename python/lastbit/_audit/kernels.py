"""The user's own kernels: which have references, and when a Python one is called."""

import dis
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from types import CodeType, FrameType, FunctionType
from typing import Any, Protocol

import torch
from torch._library.custom_ops import CustomOpDef
from torch._ops import OpOverload, OpOverloadPacket

from lastbit._audit import invocations
from lastbit._audit.formulas import STAND_INS
from lastbit._audit.invocations import Invocation, Stated
from lastbit._subjects.declaration import ATTRIBUTE, declaration_of
from lastbit._verify import precision
from lastbit_results.formatting import printable


class Listener(Protocol):
    def begin_kernel(self, call: Invocation) -> None: ...
    def end_kernel(self, result: Any, has_returned: bool) -> None: ...
    def note_compiled(self) -> None: ...


@dataclass(frozen=True)
class _Watched:
    name: str
    function: FunctionType
    owner: type | None
    """The class of modules, if the function is its `forward`, which others may inherit too."""
    stated: Stated


def _declared(kernel: object) -> Stated | None:
    """A custom op's declaration may be above or below its decorator."""
    formula = declaration_of(kernel).formula
    if not formula and isinstance(kernel, CustomOpDef):
        formula = declaration_of(kernel._init_fn).formula
    if not formula:
        return None
    return Stated(
        formula.reference, precision.parse(formula.precision) if formula.precision else None
    )


def _is_frame_of(frame: FrameType, function: FunctionType) -> bool:
    """Closures share their code, as do all the wrappers that one decorator makes."""
    values, cells = frame.f_locals, function.__closure__ or ()
    return frame.f_globals is function.__globals__ and all(
        name not in values or values[name] is cell.cell_contents
        for name, cell in zip(function.__code__.co_freevars, cells, strict=True)
    )


def _is_compiled(code: CodeType) -> bool:
    """Whether it is that of the wrapper that torch.compile returns."""
    is_wrapper = code.co_name in ("compile_wrapper", "_fn") and "callback" in code.co_freevars
    return is_wrapper and code.co_filename.endswith("_dynamo/eval_frame.py")


class Kernels:
    def __init__(
        self, references: Mapping[Any, Callable[..., Any]], live: Iterable[object]
    ) -> None:
        """Those among the `live` objects that are declared with a reference need no entry."""
        self._ops: dict[object, Stated] = {}
        self._functions: dict[CodeType, list[_Watched]] = defaultdict(list)
        for kernel, reference in references.items():
            if not callable(reference):
                raise TypeError(
                    f"a reference must be callable; one is a {type(reference).__name__}"
                )
            self._add(kernel, Stated(reference))
        for each in live:
            is_marked = type(each) is FunctionType and hasattr(each, ATTRIBUTE)
            if (is_marked or type(each) is CustomOpDef) and (stated := _declared(each)):
                self._add(each, stated)

    def _add(self, kernel: Any, stated: Stated) -> None:
        """The first for a kernel stands."""
        if isinstance(kernel, CustomOpDef):
            kernel = kernel._opoverload
        if isinstance(kernel, OpOverload | OpOverloadPacket):
            self._ops.setdefault(kernel, stated)
            return
        is_class = inspect.isclass(kernel) and issubclass(kernel, torch.nn.Module)
        function = kernel.forward if is_class else kernel
        if type(function) is not FunctionType:
            raise TypeError(
                "each key of references must be a Python function, a class of modules or an op of "
                f"torch.ops, and one is a {type(kernel).__name__}; give a function that calls it"
            )
        watched = _Watched(
            printable(kernel.__name__), function, kernel if is_class else None, stated
        )
        self._functions[function.__code__].append(watched)

    def stated_for(self, op: Any) -> Stated | None:
        own = STAND_INS.get(op.name())
        return self._ops.get(op.overloadpacket) or self._ops.get(op) or (own and Stated(own))

    def _invocation(self, frame: FrameType) -> Invocation | None:
        for each in self._functions[frame.f_code]:
            if _is_frame_of(frame, each.function):
                call = invocations.of_function(
                    each.name, each.function, frame.f_locals, each.stated
                )
                first = next(iter(call.arguments.values()), None)
                # One that takes NumPy's arrays has no tensors, and is an unseen kernel.
                if call.tensors and isinstance(first, each.owner or object):
                    return call
        return None

    @contextmanager
    def watching(self, listener: Listener) -> Iterator[None]:
        """A model may hold a function anywhere, so only Python's profiling hook sees every call."""
        running: list[FrameType] = []

        def hook(frame: FrameType, event: str, result: Any) -> None:
            code = frame.f_code
            if event == "call" and _is_compiled(code):
                # Dynamo gives up on code under a dispatch mode, and may leave it eager for good.
                if sys.modules["torch._dynamo"].eval_frame._stance.stance != "force_eager":
                    undo.enter_context(torch.compiler.set_stance("force_eager"))
                listener.note_compiled()
            elif event == "call" and code in self._functions and not running:
                if call := self._invocation(frame):
                    running.append(frame)
                    listener.begin_kernel(call)
            elif event == "return" and running and frame is running[0]:
                running.clear()
                listener.end_kernel(result, "RETURN" in dis.opname[code.co_code[frame.f_lasti]])

        earlier: Any = sys.getprofile()
        with ExitStack() as undo:
            sys.setprofile(hook)
            try:
                yield
            finally:
                sys.setprofile(earlier if callable(earlier) else None)
                if hasattr(earlier, "enable"):
                    # It is cProfile's, which only it can put back.
                    earlier.enable()
