"""Gathers the libraries that a GPU host lacks, and checks that a build took them from there."""

import os
import re
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACK = ROOT / "gpu-pack" / "libraries.tar.gz"
_MOST_BYTES = 50_000_000

_DEVELOPMENT_PACKAGES = (
    "libbenchmark-dev",
    "libdlpack-dev",
    "libgmock-dev",
    "libgtest-dev",
    "libhwy-dev",
    "libmpfi-dev",
    "libopenblas-dev",
    "librapidcheck-dev",
    "libtbb-dev",
)
# What comes with the host's own compiler must not be replaced.
_TOOLCHAIN = re.compile(r"lib(c6|c-|gcc|stdc\+\+|udev|crypt|nsl)")
# Debian links to this folder's files only on installing, so the pack holds them one folder up.
_OPENBLAS = "openblas-pthread/"
_UNUSED = re.compile(_OPENBLAS + r"(.*[.]a$|liblapack|libblas|cmake|pkgconfig)")


def _output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def _native(package: str) -> str:
    """The name with this machine's architecture, as ci/check-aarch64 installs a second copy."""
    installed = _output("dpkg-query", "-W", "-f=${Architecture} ", package).split()
    native = _output("dpkg", "--print-architecture").strip()
    return f"{package}:{native}" if native in installed else package


def _packages() -> set[str]:
    """The development packages, and the libraries that they depend on."""
    boost = _output("dpkg-query", "-S", "/usr/include/boost/version.hpp").split(":")[0]
    found: set[str] = set()
    pending = [*_DEVELOPMENT_PACKAGES, boost]
    while pending:
        package = _native(pending.pop())
        if package in found or _TOOLCHAIN.match(package):
            continue
        found.add(package)
        depends = _output("dpkg-query", "-W", "-f=${Depends}", package)
        pending += re.findall(r"(?:^|, )(lib[^ ,:]+)", depends)
    return found


def _files() -> Iterator[Path]:
    for line in _output("dpkg-query", "-L", *sorted(_packages())).splitlines():
        if line.startswith(("/usr/include/", "/usr/lib/", "/usr/share/cmake/")):
            yield from [] if Path(line).is_dir() or _UNUSED.search(line) else [Path(line)]


def pack() -> None:
    nanobind = next(ROOT.glob(".venv/lib/*/site-packages/nanobind"), None)
    if nanobind is None:
        raise ValueError("run ./run --version first, which installs what is to be packed")
    PACK.parent.mkdir(exist_ok=True)
    with tarfile.open(PACK, "w:gz", compresslevel=6) as archive:
        for path in _files():
            archive.add(path, str(path.relative_to("/")).replace(_OPENBLAS, ""))
        archive.add(nanobind, "python/nanobind")
    size = PACK.stat().st_size
    if size > _MOST_BYTES:
        raise ValueError(f"{PACK} has {size:,} bytes, over the limit of {_MOST_BYTES:,}")
    print(f"Packed {size / 1e6:.0f} MB into {PACK}")


def system_files_used(libraries: Path, build: Path, programs: list[Path]) -> set[str]:
    """The headers and libraries that a build took from the system although the pack has them."""
    texts = [path.read_text() for path in build.rglob("*.o.d")]
    if not texts:
        raise ValueError(f"{build} has no dependency files to check")
    texts += [path.read_text() for path in build.rglob("link.txt")]
    texts += [_output("ldd", program) for program in programs]
    used = {path for text in texts for path in re.findall(r"(?<!\S)/(?:usr|lib)/\S+", text)}
    return {
        path
        for path in used
        if os.path.lexists(libraries / "usr" / path.removeprefix("/usr").lstrip("/"))
        and not Path(path).is_dir()
    }
