"""Finding the project that a command is typed in."""

import os
from pathlib import Path

from ponens.bindings.parse import DEFAULT_FILE
from ponens.workspace.configuration import PYTEST_FILES
from ponens.workspace.reading import Workspace, default_file, open_workspace

# Beside our own file, those by which pytest picks its rootdir.
_MARKS = (DEFAULT_FILE, *PYTEST_FILES, "setup.py")


def nearest_root() -> Path:
    """The working directory or the first folder above it that looks like a project, within one repository."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if any(os.path.lexists(folder / name) for name in _MARKS):
            return Path(os.path.relpath(folder))
        if os.path.lexists(folder / ".git"):
            break
    return Path()


def open_project(file: Path | None, cwd: Path | None) -> Workspace:
    """The workspace that `--file` and `--cwd` name, or else the nearest."""
    if file:
        return open_workspace(file, cwd)
    root = cwd or nearest_root()
    return open_workspace(default_file(root), root)
