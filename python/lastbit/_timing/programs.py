"""Drives any Google Benchmark program."""

import json
import math
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lastbit._system import processes

_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
# No name is empty.
_NOTHING = "^$"

Record = dict[str, Any]
"""One repetition, as the program reports it."""


class BenchmarkError(RuntimeError):
    """The benchmark program did not time all that it was asked to."""


def nanoseconds(record: Record, clock: str = "real_time") -> float:
    return float(record[clock] * _NANOSECONDS[record["time_unit"]])


def _pattern(names: Sequence[str]) -> str:
    # POSIX allows a backslash only before these, so re.escape will not do.
    escaped = (re.sub(r"[.[\\()*+?{|^$]", r"\\\g<0>", name) for name in names)
    return f"^({'|'.join(escaped)})$"


def _repetitions(name: str, records: Sequence[Record]) -> list[Record]:
    own = [record for record in records if record["run_name"] == name]
    for record in own:
        if record.get("error_occurred") or record.get("skipped"):
            raise BenchmarkError(record.get("error_message") or record.get("skip_message") or "")
    if len({(r.get("family_index"), r.get("per_family_instance_index")) for r in own}) > 1:
        raise BenchmarkError("several benchmarks have this name")
    # A benchmark can choose to report only its aggregates.
    found = [record for record in own if record["run_type"] == "iteration"] or [
        record for record in own if record["aggregate_name"] == "median"
    ]
    if not found:
        raise BenchmarkError(f"{name} was not timed")
    return found


@dataclass(frozen=True)
class Program:
    path: Path
    arguments: tuple[str, ...] = ()
    folder: Path | None = None
    timeout: float | None = None

    def _run(self, *flags: str) -> subprocess.CompletedProcess[str]:
        command: list[str | Path] = [self.path.absolute(), *flags, *self.arguments]
        try:
            return processes.run(command, self.folder, self.timeout)
        except subprocess.TimeoutExpired:
            raise BenchmarkError(f"it did not end within {self.timeout:g} seconds") from None

    def _listed(self, pattern: str) -> list[str]:
        done = self._run("--benchmark_list_tests=true", f"--benchmark_filter={pattern}")
        if "Could not compile benchmark re" in done.stderr:
            raise ValueError(f"the filter {pattern!r} is not a POSIX extended regular expression")
        # Some programs end with an error when nothing matches.
        if "Failed to match any benchmarks" in done.stderr:
            return [] if pattern != _NOTHING else done.stdout.splitlines()
        if pattern == _NOTHING and done.returncode == 0:
            raise ValueError(f"{self.path} is not a Google Benchmark program")
        _require_success(done)
        return done.stdout.splitlines()

    def names(self, pattern: str = ".") -> list[str]:
        """Those that match, in the program's order."""
        # Whatever the program prints of its own accord, it also prints when it lists nothing.
        chatter = set(self._listed(_NOTHING))
        return [line for line in dict.fromkeys(self._listed(pattern)) if line not in chatter]

    def measure(
        self, names: Sequence[str], repetitions: int, seconds: float, *flags: str
    ) -> dict[str, list[Record]]:
        """In one process. Each repetition takes at least `seconds`. Raises BenchmarkError."""
        with tempfile.NamedTemporaryFile(prefix="lastbit-", suffix=".json") as file:
            done = self._run(
                f"--benchmark_filter={_pattern(names)}",
                f"--benchmark_repetitions={repetitions}",
                # Releases before 1.8 refuse a unit here, and later ones only warn of its absence.
                f"--benchmark_min_time={seconds:.9f}",
                f"--benchmark_out={file.name}",
                "--benchmark_out_format=json",
                *flags,
            )
            _require_success(done)
            try:
                # Google Benchmark leaves most control characters unescaped.
                text = file.read().decode(errors="replace")
                records = json.loads(text, strict=False)["benchmarks"]
            except ValueError:
                raise BenchmarkError("it ended without writing its results") from None
        return {name: _repetitions(name, records) for name in names}

    def fastest(self, name: str, repetitions: int, seconds: float, clock: str) -> float:
        """The least of the repetitions' mean nanoseconds. Raises BenchmarkError."""
        records = self.measure([name], repetitions, seconds)[name]
        least = min(nanoseconds(record, clock) for record in records)
        if not 0 < least < math.inf:
            raise BenchmarkError(f"it reports a time of {least:g}")
        return least


def _require_success(done: subprocess.CompletedProcess[str]) -> None:
    if done.returncode != 0:
        last_words = done.stderr.strip().rpartition("\n")[2][:300]
        how = f"{Path(done.args[0]).name} {processes.ending(done.returncode)}"
        raise BenchmarkError(f"{how}; its last message was: {last_words}" if last_words else how)
