"""The stages of ci/gpu. Each raises StageError unless it passed."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from gpu_pack import PACK, ROOT, system_files_used

_CORES = len(os.sched_getaffinity(0))


class StageError(Exception):
    pass


@dataclass
class Session:
    folder: Path
    is_rehearsal: bool
    deadline: float
    log: TextIO = sys.stdout

    @property
    def results(self) -> Path:
        return self.folder / "results"

    @property
    def build(self) -> Path:
        return self.folder / "build"

    @property
    def libraries(self) -> Path:
        return self.folder / "libraries"

    @property
    def site(self) -> Path:
        return self.folder / "site"

    def run(self, *command: str | Path, **environment: str) -> None:
        name = Path(command[0]).name
        with subprocess.Popen(
            command,
            stdout=self.log,
            stderr=subprocess.STDOUT,
            env=os.environ | environment,
            process_group=0,
        ) as process:
            try:
                status = process.wait(max(self.deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                raise StageError(f"{name} ran out of time") from None
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if status != 0:
            raise StageError(f"{name} ended with status {status}")

    def source_hash(self) -> str:
        origin = self.results / "origin.json"
        script = ROOT / "cmake/record_origin.cmake"
        subprocess.run(["cmake", f"-DOUTPUT={origin}", "-P", script], check=True)
        return str(json.loads(origin.read_bytes())["cuda_source_hash"])

    def gpu_name(self) -> str:
        if self.is_rehearsal:
            return "none"
        if shutil.which("nvidia-smi") is None:
            raise ValueError("nvidia-smi is missing; without a GPU, use --rehearse")
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        names = subprocess.run(query, capture_output=True, text=True, check=True).stdout
        return ", ".join(sorted(set(names.splitlines())))

    def log_tail(self, stage: str) -> str:
        log = self.results / f"{stage}.log"
        return log.read_text(errors="replace")[-3000:] if log.exists() else ""


def _gtest(
    session: Session, name: str, command: list[str | Path], pattern: str, shards: int = 1
) -> None:
    """Runs the tests that match. Running none, or skipping one, is not a pass."""

    def run_shard(index: int) -> list[str]:
        report = session.results / f"{name}-{index}.json"
        report.unlink(missing_ok=True)
        flags = (f"--gtest_filter={pattern}", f"--gtest_output=json:{report}")
        sharding = {"GTEST_TOTAL_SHARDS": str(shards), "GTEST_SHARD_INDEX": str(index)}
        breadth = {} if session.is_rehearsal else {"LASTBIT_TEST_EVERY_CASE": "1"}
        session.run(*command, *flags, RC_PARAMS="seed=1", **sharding, **breadth)
        suites = json.loads(report.read_bytes())["testsuites"]
        return [test["result"] for suite in suites for test in suite["testsuite"]]

    with ThreadPoolExecutor(shards) as pool:
        outcomes = {outcome for some in pool.map(run_shard, range(shards)) for outcome in some}
    if outcomes != {"COMPLETED"}:
        raise StageError(f"the outcomes of {pattern} were {sorted(outcomes)}")


def _gpu_tests(session: Session) -> Path:
    return session.build / "accuracy/gpu_tests"


def build(session: Session) -> None:
    libraries = session.libraries
    if not PACK.exists():
        raise StageError(f"{PACK} is missing; run `ci/gpu pack` beforehand, and bring it along")
    libraries.mkdir(exist_ok=True)
    session.run("tar", "-xzf", PACK, "-C", libraries)
    triplet = next(libraries.glob("usr/lib/*-linux-gnu")).name
    # An old-style run path also serves the libraries' own dependencies.
    link_flags = f"'-Wl,--disable-new-dtags,-rpath,{libraries}/usr/lib/{triplet}'"
    settings = {
        "CMAKE_PREFIX_PATH": libraries / "usr",
        "CMAKE_CXX_FLAGS": f"-isystem '{libraries}/usr/include/{triplet}'",
        "CMAKE_EXE_LINKER_FLAGS": link_flags,
        "CMAKE_MODULE_LINKER_FLAGS": link_flags,
        "CMAKE_DEPENDS_USE_COMPILER": "ON",
        "Python_EXECUTABLE": sys.executable,
        "LASTBIT_CUDA": "ON",
        "LASTBIT_PYTHON": "ON",
        # They give the scalar kernels' bits, and take longer to compile than the CUDA ones.
        "LASTBIT_SIMD": "OFF",
        # A GPU host may have another compiler, with other warnings.
        "LASTBIT_WERROR": "ON" if session.is_rehearsal else "OFF",
    }
    defines = (f"-D{name}={value}" for name, value in settings.items())
    configure: tuple[str | Path, ...] = (
        "cmake",
        "-G",
        "Unix Makefiles",
        "-S",
        ROOT,
        "-B",
        session.build,
        *defines,
    )
    session.run(*configure, PYTHONPATH=str(libraries / "python"))
    session.run(
        "cmake", "--build", session.build, "-j", str(_CORES), "--target", "lastbit_gpu_host"
    )

    shutil.copytree(ROOT / "python/lastbit", session.site / "lastbit", dirs_exist_ok=True)
    session.run(
        "cmake", "--install", session.build, "--component", "package", "--prefix", session.site
    )
    programs = [_gpu_tests(session), *session.build.glob("python/_core*.so")]
    programs.append(session.build / "perf/lastbit-bench")
    if session.is_rehearsal and (used := system_files_used(libraries, session.build, programs)):
        raise StageError(f"the build used the system's own {', '.join(sorted(used)[:5])}")


def _python(session: Session, *arguments: str | Path) -> None:
    packed = next(session.libraries.glob("usr/lib/*-linux-gnu"))
    path = os.pathsep.join(filter(None, [str(packed), os.environ.get("LD_LIBRARY_PATH")]))
    session.run(
        sys.executable, "-B", *arguments, PYTHONPATH=str(session.site), LD_LIBRARY_PATH=path
    )


def tests(session: Session) -> None:
    on_cpu = "-*Huge*:Ops/EveryOp.*"
    _gtest(session, "tests-cpu", [session.build / "impl/impl_tests"], on_cpu, min(_CORES, 4))
    if not session.is_rehearsal:
        _gtest(session, "tests-gpu", [_gpu_tests(session)], "Device.*:Cuda/Small.*")


def accuracy(session: Session) -> None:
    pattern = "Cuda/Accuracy.*:Cuda/LongColumns.*"
    _gtest(session, "accuracy", [_gpu_tests(session)], pattern, min(_CORES, 8))


def bits(session: Session) -> None:
    _gtest(session, "bits", [_gpu_tests(session)], "Bits.*")


def python(session: Session) -> None:
    report = f"--junit-xml={session.results / 'python.xml'}"
    _python(session, "-m", "pytest", "--noconftest", report, ROOT / "python/tests/gpu")


def sanitizer(session: Session) -> None:
    for tool in ("memcheck", "racecheck"):
        command: list[str | Path] = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
        command.append(_gpu_tests(session))
        _gtest(session, tool, command, "Cuda/Small.Cases*", min(_CORES, 8))


def bench(session: Session) -> None:
    """A rehearsal takes the same path with small CPU benchmarks."""
    size = "cache/1/(lastbit|naive:[a-z1_]+|copy)/" if session.is_rehearsal else "gpu/"
    # Each workload fills gigabytes, so most ops have time for their first one only.
    in_full = "(soft_margin_loss|softmax|log_softmax|logsumexp|logcumsumexp)/[^/]+"
    first = "[^/]+/(rows_of_1024|reduction_none|sum_of_64|between_0_and_1|normal)"
    timings = session.results / "benchmarks.json"
    session.run(
        session.build / "perf/lastbit-bench",
        f"--benchmark_filter=^({in_full}|{first})/(float32|complex64)/{size}",
        "--benchmark_repetitions=3",
        f"--benchmark_min_time={0.001 if session.is_rehearsal else 0.03}",
        f"--benchmark_out={timings}",
    )
    table = session.results / "against-pytorch.md"
    _python(session, ROOT / "perf/against_pytorch.py", timings, table)


STAGES: dict[str, Callable[[Session], None]] = {
    stage.__name__: stage for stage in (build, tests, accuracy, bits, python, bench, sanitizer)
}
