"""Finds the installed programs that Hobgate starts itself."""

import os
import sys
from pathlib import Path


def find_program(name: str) -> str | None:
    """Return the whole path of a program, given by that path or by its name on PATH. This reads the disk.

    On Windows, `shutil.which` and a bare name both try the working directory first, where the agent can write.
    `shutil.which` also finds batch files, whose arguments cmd would read as commands.
    """
    if sys.platform == "win32":
        name = f"{name.removesuffix('.exe')}.exe"
    for folder in os.get_exec_path():
        program = Path(folder, name)
        if program.is_absolute() and os.access(program, os.X_OK) and program.is_file():
            return str(program)
    return None
