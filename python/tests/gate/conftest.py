import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass(frozen=True)
class Folder:
    path: Path

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def git(self, *arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        command = ["git", "-C", self.path, *identity, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def commit(self, tag, files):
        self.git("init")
        self.write(files)
        self.git("add", ".")
        self.git("commit", "--allow-empty", "-m", tag)
        self.git("tag", tag)

    def state(self):
        """All that a gate must leave as it was."""
        listings = (["status", "--porcelain", "--ignored"], ["worktree", "list"], ["diff"])
        return [self.git(*listing) for listing in listings]


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    return lambda name="their café": Folder(tmp_path_factory.mktemp(name))
