"""The process in which subjects run. client.py starts it, and makes the requests."""

import contextlib
import dataclasses
import json
import mmap
import os
import resource
import sys
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from lastbit import _core
from lastbit._subjects import interpreter, limits, loaded_files
from lastbit._subjects.adapter import Adapter, Fault, Placement, Program, describe_error
from lastbit._subjects.compiled import CompiledAdapter
from lastbit._subjects.dynamo import RanEagerly, compiled_only
from lastbit._subjects.functions import FunctionAdapter
from lastbit._subjects.intake import Intake
from lastbit._subjects.libraries import LIBRARIES, LibraryAdapter
from lastbit._subjects.names import is_own, is_shared_library
from lastbit._subjects.onnx_timing import OnnxAdapter
from lastbit._subjects.stopwatch import Stopwatch
from lastbit._system.processes import fork_supervised


def _adapter(subject: str, given: limits.Limits) -> Adapter:
    source, _, symbol = subject.rpartition(":")
    adapter: Adapter
    if subject == "onnxruntime":
        adapter = OnnxAdapter()
    elif subject in LIBRARIES:
        adapter = LibraryAdapter(LIBRARIES[subject])
    elif not source or is_own(subject) or is_shared_library(source):
        adapter = CompiledAdapter(subject)
    else:
        return FunctionAdapter(source, symbol, given)
    if (device := "cuda" if adapter.is_on_gpu else "cpu") not in (given.devices or [device]):
        raise ValueError(f"it runs on {device} alone")
    return adapter


class _Server:
    def __init__(
        self,
        shared: np.ndarray[Any, Any],
        recorder: loaded_files.Recorder,
        send: Callable[[object], None],
    ) -> None:
        self._shared = shared
        self._send = send
        self.note_libraries = recorder.note_libraries
        self._adapters: dict[str, Adapter] = {}
        self._mode_changes: dict[str, str] = {}
        self._stopwatch = Stopwatch(self._adapters)
        self._timed = ""

    def load(self, subject: str, record: object) -> object:
        given = limits.from_record(record)
        try:
            change = _core.mode_change_by(
                lambda: self._adapters.update({subject: _adapter(subject, given)})
            )
        except _core.Unavailable as error:
            return {"unavailable": str(error)}
        except (ValueError, OSError) as error:
            return {"error": str(error)}
        except (Exception, SystemExit) as error:
            return {"error": describe_error(error)}
        self.note_libraries()
        # A file is loaded once, however many of its subjects are named.
        source = subject.rpartition(":")[0] or subject
        self._mode_changes[source] = self._mode_changes.get(source) or change
        adapter = self._adapters[subject]
        facts = ("description", "is_untyped", "takes_programs", "dtypes")
        intake = adapter.intake if isinstance(adapter, FunctionAdapter) else Intake(given)
        return {name: getattr(adapter, name) for name in facts} | {"intake": intake.record()}

    @contextlib.contextmanager
    def _guarded(self, subject: str) -> Iterator[None]:
        """Around a call, so that a user's function does what it would in real use."""
        if not isinstance(self._adapters.get(subject), FunctionAdapter):
            yield
            return
        # The client stops its clock while it compiles, and for the imports that these make.
        with contextlib.ExitStack() as stack:
            self._send("compiling")
            stack.enter_context(
                compiled_only(lambda begins: self._send("compiling" if begins else "compiled"))
            )
            stack.enter_context(interpreter.as_on_a_gpu(interpreter.Use()))
            self._send("compiled")
            yield

    def refusal(self, subject: str, op: str, dtype: str) -> object:
        reply: dict[str, str | None] = {}
        try:
            # If it runs eagerly, the real calls say so.
            with contextlib.suppress(RanEagerly), self._guarded(subject):
                _core.mode_change_by(
                    lambda: reply.update(reason=self._adapters[subject].refusal(op, dtype))
                )
        except ValueError as error:
            return {"error": str(error)}
        return reply

    def recipe(self, subject: str, program: Program, places: list[Placement]) -> object:
        recipe = self._adapters[subject].recipe(program, places)
        return recipe and dataclasses.asdict(recipe)

    def time(self, verb: str, arguments: list[Any]) -> object:
        try:
            if verb == "prepare":
                self._timed = arguments[0]
            with self._guarded(self._timed):
                return {"result": getattr(self._stopwatch, verb)(*arguments)}
        except (Exception, SystemExit) as error:
            return {"error": describe_error(error)}

    def call(self, subject: str, program: Program, places: list[Placement]) -> Fault | None:
        if subject not in self._adapters:
            return "crash", "it could not be loaded again"
        fault = None
        try:
            with self._guarded(subject):
                fault = self._adapters[subject].serve(program, places, self._shared)
        except RanEagerly as eager:
            return fault if fault and fault[0] == "exception" else ("undecided", eager.reason)
        if not fault and (change := self._mode_changes[subject.rpartition(":")[0] or subject]):
            return "changed_mode", f"loading it set the processor to {change}"
        return fault


def main() -> None:
    parent, link, memory, notes = map(int, sys.argv[1:])
    # A subject that crashes leaves no core file.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A subject's own children would outlive the run, and hold the link open after a crash.
    fork_supervised(parent, [link])
    connection = Connection(link)

    def send(message: object) -> None:
        connection.send_bytes(json.dumps(message).encode())

    shared = np.frombuffer(mmap.mmap(memory, 0), np.uint8)
    server = _Server(shared, loaded_files.Recorder(notes), send)
    with contextlib.suppress(EOFError, OSError):
        while True:
            verb, *arguments = json.loads(connection.recv_bytes())
            reply = getattr(server, verb)(*arguments)
            sys.stdout.flush()
            send(reply)
    # The link is closed. Whatever threads a subject has left are not waited for.
    os._exit(0)


if __name__ == "__main__":
    main()
