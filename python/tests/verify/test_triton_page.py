"""Follows docs/triton.md in a new repository."""

import os
import re
import subprocess
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[3] / "docs/triton.md").read_text("utf-8")


@pytest.mark.slow
def test_the_page_gives_a_test_a_failing_gate_and_a_site():
    identity = {
        f"GIT_{role}_{key}": "x" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
    }
    subprocess.run(["git", "init", "--quiet"], check=True)
    for name, text in re.findall(r'```python title="(.*?)"\n(.*?)```', PAGE, re.DOTALL):
        Path(name).write_text(text)
    lines = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)).splitlines()
    for line in lines:
        done = subprocess.run(
            line, shell=True, capture_output=True, text=True, env=os.environ | identity
        )
        is_gate = line.startswith("lastbit gate")
        assert done.returncode == int(is_gate), (line, done.stdout, done.stderr)
        assert done.stdout.startswith("FAILED") == is_gate
    assert " passed\n" in Path("lastbit-history/report/index.html").read_text()
