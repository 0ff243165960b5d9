"""Keeps a kernel made with torch.compile from running eagerly unnoticed.

Dynamo falls back to eager code with at most a warning, and mostly for every later call too. PyTorch
has no public way to learn of that, so three of its functions are replaced for the length of a call.
"""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType, ModuleType
from typing import Any

from lastbit._subjects.patching import patch

_DYNAMO = "torch._dynamo"
_COMPILING_STANCES = ("default", "fail_on_recompile")
# The second is its name in PyTorch 2.6.
_LIMIT_CHECKS = ("exceeds_recompile_limit", "exceeds_cache_size_limit")


class RanEagerly(Exception):
    """Code that was to be compiled ran eagerly, so its result says nothing of the compiled code."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def compile_seconds() -> float:
    """What Dynamo and Inductor have spent so far in this process, on backward graphs too."""
    dynamo = sys.modules.get(_DYNAMO)
    return float(dynamo.utils.calculate_time_spent()["total_wall_time"]) if dynamo else 0.0


def _frames(dynamo: Any) -> tuple[int, int]:
    """How many Dynamo has tried to compile, and on how many of those it gave up."""
    counts = dynamo.utils.counters["frames"]
    return counts["total"], counts["total"] - counts["ok"]


class _Watch:
    """Over one call. It is also an import hook, since torch.compile loads much on its first use."""

    failures_seen: int | None = 0
    """When the last watch ended. Any more, or None, means that some code may be marked as eager."""

    def __init__(self, undo: ExitStack, on_compile: Callable[[bool], object]) -> None:
        self.reasons: list[str] = []
        self._undo, self._on_compile = undo, on_compile
        self._skipped: list[CodeType] = []
        self._is_disabled = False
        self._compilations = 0

    def find_spec(self, name: str, path: Sequence[str] | None, _: object = None) -> Any:
        is_wanted = name == _DYNAMO or (name.startswith("torch.") and not self._compilations)
        spec: ModuleSpec | None = PathFinder.find_spec(name, path) if is_wanted else None
        if spec and spec.loader:
            loader: Any = spec.loader

            def load_and_watch(module: ModuleType) -> None:
                del loader.exec_module
                with self._compiling():
                    loader.exec_module(module)
                if name == _DYNAMO:
                    self.begin(module)

            loader.exec_module = load_and_watch
        return spec

    @contextmanager
    def _compiling(self) -> Iterator[None]:
        self._on_compile(True)
        self._compilations += 1
        try:
            yield
        finally:
            self._compilations -= 1
            self._on_compile(False)

    def begin(self, dynamo: Any) -> None:
        if os.environ.get("TORCHDYNAMO_DISABLE") == "1":
            # torch.compile has then returned the function itself, and left no trace.
            self.reasons.append("TORCHDYNAMO_DISABLE=1 turns torch.compile off; unset it")
        if _frames(dynamo)[1] != _Watch.failures_seen:
            dynamo.reset_code_caches()
        self._undo.callback(self._end, dynamo)
        for name in _LIMIT_CHECKS:
            if hasattr(dynamo.convert_frame, name):
                patch(self._undo, dynamo.convert_frame, name, lambda *_: (False, ""))
        self._watch_entries(dynamo)
        self._watch_frames(dynamo)

    def _end(self, dynamo: Any) -> None:
        # One odd input must not leave a function eager for all the others.
        for code in self._skipped:
            dynamo.eval_frame.reset_code(code)
        _Watch.failures_seen = None if self._is_disabled else _frames(dynamo)[1]

    def _watch_entries(self, dynamo: Any) -> None:
        choose = dynamo.eval_frame._callback_from_stance

        def entered(callback: object) -> object:
            stance = dynamo.eval_frame._stance.stance
            if callback and stance not in _COMPILING_STANCES:
                self.reasons.append(f"the stance of torch.compile is {stance}; make it default")
            elif callback and dynamo.config.disable:
                self._is_disabled = True
                self.reasons.append(
                    "TORCH_COMPILE_DISABLE or torch._dynamo.config.disable turns torch.compile off"
                )
            return choose(callback)

        patch(self._undo, dynamo.eval_frame, "_callback_from_stance", entered)

    def _watch_frames(self, dynamo: Any) -> None:
        convert = dynamo.convert_frame.CatchErrorsWrapper.__call__

        def converted(wrapper: object, frame: Any, *more: object) -> object:
            (tried, failed), code = _frames(dynamo), frame.f_code
            reason = (
                f"torch.compile could not compile {code.co_name} ({code.co_filename}:"
                f"{code.co_firstlineno}), which ran eagerly; fullgraph=True shows why"
            )
            try:
                with self._compiling():
                    result = convert(wrapper, frame, *more)
            except Exception:
                # The kernel may catch this, and go on without compiling.
                self.reasons.append(reason)
                raise
            if _frames(dynamo)[1] > failed:
                self.reasons.append(reason)
            if _frames(dynamo)[0] > tried and getattr(result, "guarded_code", result) is None:
                self._skipped.append(code)
            return result

        patch(self._undo, dynamo.convert_frame.CatchErrorsWrapper, "__call__", converted)


@contextmanager
def compiled_only(on_compile: Callable[[bool], object] = bool) -> Iterator[None]:
    """Around one call of a kernel. Raises RanEagerly at its end, unless the kernel itself raises.

    No recompile limit applies meanwhile. What lies between graph breaks, or is marked with
    torch.compiler.disable, is eager by design. `on_compile` is told True when compiling begins, and
    False when it ends.
    """
    with ExitStack() as undo:
        watch = _Watch(undo, on_compile)
        sys.meta_path.insert(0, watch)
        undo.callback(sys.meta_path.remove, watch)
        if dynamo := sys.modules.get(_DYNAMO):
            watch.begin(dynamo)
        yield
    if watch.reasons:
        raise RanEagerly(watch.reasons[0])
