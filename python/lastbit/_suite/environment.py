"""Describes the build and the machine that a run's figures come from."""

import platform
import re
from pathlib import Path

from lastbit import __version__, _core


def _processor() -> str:
    model = re.search(r"^model name\s*:\s*(.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def describe() -> dict[str, str]:
    return {
        "lastbit": __version__,
        "commit": Path(_core.__file__).with_name("commit.txt").read_text(),
        "cpu": _processor(),
        "threads": str(_core.get_num_threads()),
        "target": _core.get_target(),
        "system": platform.platform(),
        "python": platform.python_version(),
        **_core.build_info(),
    }
