"""Checks and times the CUDA kernels on a GPU host with no network.

  ci/gpu pack             beforehand, on Debian or Ubuntu after ./run: gathers the libraries
  ci/gpu [STAGE...]       on the GPU host: runs the stages, and leaves one archive
  ci/gpu record ARCHIVE   afterwards: labels the kernels device-verified, if they passed

Exit status: 0 passed, 1 a stage failed, 2 bad usage.
"""

import argparse
import json
import signal
import subprocess
import sys
import tarfile
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import gpu_pack
from gpu_pack import ROOT
from gpu_stages import STAGES, Session, StageError

VERSION = 1
_NEEDS_GPU = ("accuracy", "bits", "python", "sanitizer")
_VERIFYING = ("build", "tests", *_NEEDS_GPU)


def _write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n")


def verification(state: dict[str, Any], ops: list[str]) -> dict[str, Any] | None:
    """The record of a pass, only if every check passed on a real GPU."""
    if state["rehearsal"] or any(state["stages"].get(name) != "passed" for name in _VERIFYING):
        return None
    return {key: state[key] for key in ("version", "gpu", "date", "source_hash")} | {"ops": ops}


def _graded_ops(session: Session) -> list[str]:
    """From the names of the accuracy stage's tests, which end in /<op>_<dtype>."""
    reports = (json.loads(path.read_bytes()) for path in session.results.glob("accuracy-*.json"))
    tests = (
        test for each in reports for suite in each["testsuites"] for test in suite["testsuite"]
    )
    return sorted({test["name"].rpartition("/")[2].rpartition("_")[0] for test in tests})


def _save(session: Session, state: dict[str, Any]) -> Path:
    """After every stage, so that a later failure or a kill loses nothing."""
    ops = _graded_ops(session) if state["stages"].get("accuracy") == "passed" else []
    _write_json(session.results / "state.json", state | {"record": verification(state, ops)})
    partial = session.folder / "results.partial"
    with tarfile.open(partial, "w:gz") as archive:
        archive.add(session.results, "results")
    return partial.replace(session.folder / "results.tar.gz")


def _load_state(session: Session) -> dict[str, Any]:
    """Earlier stages count only if they saw the same source, GPU and mode."""
    identity = {
        "version": VERSION,
        "source_hash": session.source_hash(),
        "gpu": session.gpu_name(),
        "rehearsal": session.is_rehearsal,
    }
    path = session.results / "state.json"
    earlier = json.loads(path.read_bytes()) if path.exists() else {}
    is_same = all(earlier.get(key) == value for key, value in identity.items())
    today = datetime.now(UTC).date().isoformat()
    return identity | {"date": today, "stages": earlier["stages"] if is_same else {}}


def _run_stage(session: Session, state: dict[str, Any], name: str) -> str:
    if session.is_rehearsal and name in _NEEDS_GPU:
        return "not run: needs a GPU"
    if name != "build" and state["stages"].get("build") != "passed":
        return "failed: the build stage has not passed on this source"
    try:
        with (session.results / f"{name}.log").open("w") as session.log:
            STAGES[name](session)
    except (StageError, OSError) as error:
        return f"failed: {error}"
    return "passed"


def run_stages(session: Session, names: list[str]) -> int:
    session.results.mkdir(parents=True, exist_ok=True)
    state = _load_state(session)
    for name in names:
        started = time.monotonic()
        state["stages"][name] = "failed: did not finish"
        _save(session, state)
        outcome = state["stages"][name] = _run_stage(session, state, name)
        print(f"{name:<10} {time.monotonic() - started:4.0f} s  {outcome}", flush=True)
        if outcome.startswith("failed"):
            print(session.log_tail(name), flush=True)
    print(f"Archive: {_save(session, state)}")
    return int(any(state["stages"][name].startswith("failed") for name in names))


def record(archive_path: Path, destination: Path = ROOT / "impl/gpu-record.json") -> None:
    with tarfile.open(archive_path) as archive:
        member = archive.extractfile("results/state.json")
        state = json.load(member) if member else {}
    if state.get("version") != VERSION:
        raise ValueError(f"{archive_path} is not a version {VERSION} archive of ci/gpu")
    if state["record"] is None:
        raise ValueError(f"{archive_path} is no pass on a GPU; its stages: {state['stages']}")
    _write_json(destination, state["record"])
    print(f"Wrote {destination}; commit it.")


def main() -> int:
    parser = argparse.ArgumentParser(
        "ci/gpu", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="STAGE", help=", ".join(STAGES))
    parser.add_argument("--rehearse", action="store_true", help="run what needs no GPU")
    parser.add_argument("--folder", type=Path, default=ROOT / "build-gpu", help="where to work")
    parser.add_argument("--seconds", type=float, default=570, help="the time limit for all stages")
    options = parser.parse_args()
    # So that a stage's processes, which are in a group of their own, end too.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        match options.words:
            case ["pack"]:
                gpu_pack.pack()
            case ["record", archive]:
                record(Path(archive))
            case names if set(names) <= STAGES.keys():
                deadline = time.monotonic() + options.seconds
                session = Session(options.folder.resolve(), options.rehearse, deadline)
                return run_stages(session, names or list(STAGES))
            case names:
                parser.error(f"cannot do {' '.join(names)}; the stages are {', '.join(STAGES)}")
    except (ValueError, KeyError, OSError, tarfile.TarError, subprocess.SubprocessError) as error:
        print(f"ci/gpu: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
