"""Sees the modules and calls of a running model, and changes none of their results."""

import dataclasses
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._ops import HigherOrderOperator
from torch.nn import Module
from torch.nn.modules import module as hooks
from torch.utils._pytree import tree_leaves

from lastbit._audit import auditor, invocations, ops
from lastbit._audit.auditor import Auditor, Pending
from lastbit._audit.invocations import Invocation
from lastbit._audit.kernels import Kernels
from lastbit._audit.names import Names
from lastbit._verify.calls import module_of, tensors_of
from lastbit._verify.modes import DispatchMode
from lastbit_results.formatting import printable

_Result = TypeVar("_Result")
_TORCH, _OWN = (f"{Path(file).parent}/" for file in (torch.__file__, __file__))


def tensors_in(value: Any) -> list[Tensor]:
    """Also those in dataclasses, and in mappings that are no dicts."""
    found = []
    for leaf in tree_leaves(value):
        if isinstance(leaf, Tensor):
            found.append(leaf)
        elif isinstance(leaf, Mapping):
            found += tensors_of(list(leaf.values()))
        elif dataclasses.is_dataclass(leaf) and not isinstance(leaf, type):
            found += tensors_of([getattr(leaf, x.name, None) for x in dataclasses.fields(leaf)])
    return found


def _calling_line(skip: int = 0) -> str:
    """The innermost line outside PyTorch since the model was called, after `skip` others."""
    frame = inspect.currentframe()
    while frame and frame.f_code is not Observer.run.__code__:
        if not frame.f_code.co_filename.startswith((_TORCH, _OWN)) and (skip := skip - 1) < 0:
            return printable(f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}")
        frame = frame.f_back
    return ""


class Observer(DispatchMode):  # type: ignore[no-untyped-call]
    supports_higher_order_operators = True

    def __init__(
        self, model: Callable[..., Any], judge: Auditor, kernels: Kernels, aside: Executor
    ) -> None:
        """`aside` has one thread, which the model's dispatch modes and autocast do not reach."""
        super().__init__()
        self._model, self._auditor, self._kernels, self._aside = model, judge, kernels, aside
        self._thread = threading.get_ident()
        self._names = Names(module_of(model))
        self._running: list[tuple[Module, str]] = []
        self._is_in_op = False
        self._kernel: Pending | None = None
        """The user's function that is running, if it is judged as one call."""

    def _do(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        return self._aside.submit(work, *arguments).result()

    def _follows(self, module: Module) -> bool:
        is_hidden = self._is_in_op or self._kernel or threading.get_ident() != self._thread
        return not is_hidden and module is not self._model

    def _enter(self, module: Module, args: Any) -> None:
        if self._follows(module):
            name = self._names.of(module, ["", *(name for _, name in self._running)])
            self._running.append((module, name))
            self._do(self._auditor.enter, name, type(module).__name__, tensors_in(args))

    def _leave(self, module: Module, args: Any, result: Any) -> None:
        # If an earlier hook raised, this one is called although `_enter` was not.
        if self._follows(module) and self._running and self._running[-1][0] is module:
            self._running.pop()
            self._do(self._auditor.leave, tensors_in(result), tensors_in(args))

    @contextmanager
    def _hooked(self) -> Iterator[None]:
        """Hooks on the modules themselves would turn PyTorch's fast paths off."""
        with (
            hooks.register_module_forward_pre_hook(self._enter),
            hooks.register_module_forward_hook(self._leave, always_call=True),
        ):
            yield

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any], state: list[Tensor]) -> Any:
        """`state` has the tensors that exist already, and that the model may write to."""
        root = module_of(self._model)
        kind = type(root).__name__ if root else getattr(self._model, "__name__", "the model")
        self._do(self._auditor.enter, "", kind, [])
        self._do(self._auditor.note_given, state)
        with self._hooked(), self, self._kernels.watching(self):
            result = self._model(*args, **kwargs)
        self._do(self._auditor.leave, tensors_in(result), state)
        return result

    def begin_kernel(self, call: Invocation) -> None:
        if not self._is_in_op:
            self._kernel = self._do(self._auditor.begin, call, _calling_line(skip=1))

    def end_kernel(self, result: Any, has_returned: bool) -> None:
        pending, self._kernel = self._kernel, None
        if pending and has_returned:
            self._do(self._auditor.end, pending, result)

    def note_compiled(self) -> None:
        if self._kernel:
            self._kernel.refusal = auditor.RAN_EAGERLY
        else:
            record = self._auditor.add_undecided
            self._do(record, auditor.COMPILED, [], _calling_line(), auditor.RAN_EAGERLY)

    def _call(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        was_in_op, self._is_in_op = self._is_in_op, True
        try:
            return op(*args, **kwargs)
        finally:
            self._is_in_op = was_in_op

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, judge = kwargs or {}, self._auditor
        if isinstance(op, HigherOrderOperator):
            named = {"operands": tensors_of((args, kwargs))}
            call = Invocation(f"higher_order.{op.__name__}", named, op)
            return self._judged(op, args, kwargs, call, "runs a function that no ATen call shows")
        if any(each.__torch_dispatch__ is not Tensor.__torch_dispatch__ for each in types):
            # The subclass turns the op into ops on plain tensors, which come back here.
            return NotImplemented
        stated = self._kernels.stated_for(op)
        if not stated and (key := ops.opening_key(op, (args, kwargs))) is not None:
            with self:
                return op._op_dk(key, *args, **kwargs)
        if ops.is_resize(op):
            self._do(judge.check, [args[0]], False)
            was_empty, result = args[0].numel() == 0, op(*args, **kwargs)
            self._do(judge.note_given, [result], was_empty)
            return result
        if ops.is_view(op):
            # `torch.tensor` makes its constant unseen. Memory from NumPy cannot be resized.
            if ops.aten_name(op) == "lift_fresh" and args[0].untyped_storage().resizable():
                self._do(judge.note_given, [args[0]])
            return op(*args, **kwargs)
        if ops.is_fill(op) and not self._kernel:
            result = op(*args, **kwargs)
            self._do(judge.note_given, [result], ops.is_empty(op))
            return result
        call = invocations.of_op(op, args, kwargs, stated)
        return self._judged(op, args, kwargs, call, auditor.refusal_of(op, call))

    def _judged(
        self, op: Any, args: Any, kwargs: dict[str, Any], call: Invocation, refusal: str | None
    ) -> Any:
        if self._kernel:
            result = self._call(op, args, kwargs)
            given = {x.untyped_storage() for x in call.tensors.values() if ops.is_plain(x)}
            fresh = [
                y
                for y in tensors_of(result)
                if ops.is_plain(y) and y.untyped_storage() not in given
            ]
            self._do(self._auditor.note_hidden, fresh)
            return result
        pending = self._do(self._auditor.begin, call, _calling_line(), refusal)
        result = self._call(op, args, kwargs)
        self._do(self._auditor.end, pending, result)
        return result
