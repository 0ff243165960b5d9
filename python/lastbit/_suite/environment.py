"""Describes the build and the machine that a run's figures come from."""

import json
import platform
import re
from pathlib import Path
from typing import Any

from lastbit import __version__, _core


def origin() -> Any:
    """What cmake/record_origin.cmake found out about the sources when they were built."""
    return json.loads(Path(_core.__file__).with_name("origin.json").read_bytes())


def _processor() -> str:
    model = re.search(r"^model name\s*:\s*(.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def describe() -> dict[str, str]:
    return {
        "lastbit": __version__,
        "commit": origin()["commit"],
        "cpu": _processor(),
        "gpu": "none" if _core.cuda_unavailable_reason() else _core.cuda_device_name(),
        "threads": str(_core.get_num_threads()),
        "target": _core.get_target(),
        "system": platform.platform(),
        "python": platform.python_version(),
        **_core.build_info(),
    }
