"""The process in which subjects run. client.py starts it, and makes the requests."""

import contextlib
import dataclasses
import json
import mmap
import os
import resource
import sys
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from lastbit import _core
from lastbit._processes import fork_supervised
from lastbit._subjects import loaded_files, race, timing
from lastbit._subjects.adapter import Adapter, describe_error
from lastbit._subjects.compiled import CompiledAdapter
from lastbit._subjects.functions import FunctionAdapter
from lastbit._subjects.libraries import LIBRARIES, LibraryAdapter
from lastbit._subjects.names import is_own, is_shared_library


def _adapter(subject: str, shared: np.ndarray[Any, Any]) -> Adapter:
    if subject in LIBRARIES:
        return LibraryAdapter(LIBRARIES[subject], shared)
    source, _, symbol = subject.rpartition(":")
    if not source or is_own(subject) or is_shared_library(source):
        return CompiledAdapter(subject)
    return FunctionAdapter(source, symbol, shared)


class _Server:
    def __init__(self, shared: np.ndarray[Any, Any], recorder: loaded_files.Recorder) -> None:
        self._shared = shared
        self.note_libraries = recorder.note_libraries
        self._adapters: dict[str, Adapter] = {}
        self._mode_changes: dict[str, str] = {}

    def load(self, subject: str) -> object:
        try:
            change = _core.mode_change_by(
                lambda: self._adapters.update({subject: _adapter(subject, self._shared)})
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
        return {"description": adapter.description, "is_untyped": adapter.provider.is_untyped}

    def refusal(self, subject: str, op: str, dtype: str) -> object:
        reply: dict[str, str | None] = {}
        try:
            _core.mode_change_by(
                lambda: reply.update(reason=self._adapters[subject].refusal(op, dtype))
            )
        except ValueError as error:
            return {"error": str(error)}
        return reply

    def recipe(self, subject: str, op: str, dtype: str, options: dict[str, Any]) -> object:
        recipe = self._adapters[subject].recipe(op, dtype, options)
        return recipe and dataclasses.asdict(recipe)

    def time(self, subject: str | None, call: list[Any]) -> float | None:
        """With no subject, it times a copy of an input."""
        op, dtype, shape, options, seconds = call
        inputs, out = timing.arrays_for(op, dtype, shape, options)
        if subject is None:
            copy = np.empty_like(inputs[-1])
            return timing.nanoseconds(lambda: np.copyto(copy, inputs[-1]), seconds)
        try:
            repeat = self._adapters[subject].repeatable(op, inputs, options, out)
            return timing.nanoseconds(repeat, seconds) if repeat else None
        except (Exception, SystemExit):
            return None

    def race(self, fields: list[Any], subjects: list[str], rounds: int, seconds: float) -> object:
        trial = race.Trial(*fields)
        trial = trial._replace(workload=timing.Workload(*trial.workload))
        adapters = {name: None if is_own(name) else self._adapters[name] for name in subjects}
        try:
            return {"samples": race.race(trial, adapters, rounds, seconds)}
        except (Exception, SystemExit) as error:
            return {"error": describe_error(error)}

    def call(self, subject: str, request: str) -> str:
        if subject not in self._adapters:
            return json.dumps({"fault": "crash", "message": "it could not be loaded again"})
        reply = self._adapters[subject].provider.serve(request, self._shared)
        if reply == "{}" and (change := self._mode_changes[subject.rpartition(":")[0] or subject]):
            message = f"loading it set the processor to {change}"
            return json.dumps({"fault": "changed_mode", "message": message})
        return reply


def main() -> None:
    parent, link, memory, notes = map(int, sys.argv[1:])
    # A subject that crashes leaves no core file.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A subject's own children would outlive the run, and hold the link open after a crash.
    fork_supervised(parent, [link])
    connection = Connection(link)
    server = _Server(np.frombuffer(mmap.mmap(memory, 0), np.uint8), loaded_files.Recorder(notes))
    with contextlib.suppress(EOFError, OSError):
        while True:
            verb, *arguments = json.loads(connection.recv_bytes())
            reply = getattr(server, verb)(*arguments)
            sys.stdout.flush()
            connection.send_bytes(json.dumps(reply).encode())
    # The link is closed. Whatever threads a subject has left are not waited for.
    os._exit(0)


if __name__ == "__main__":
    main()
