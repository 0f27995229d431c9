"""This package does the heavy work of the agent's tools. Each call runs in a process of its own, in the sandbox."""

import os
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


class WorkError(Exception):
    """This failure is reported to the model, with advice in `fix`. `failure` is a value of `agent.trace.Failure`."""

    def __init__(self, message: str, fix: str = "", failure: str = "parse_error") -> None:
        super().__init__(message)
        self.fix = fix
        self.failure = failure


def new_artifact(name: str, folder: Path | None = None) -> Path:
    """Create an empty file in the run's folder, and return its path. A name that is taken gets a number."""
    folder = folder or Path(os.environ["ARTIFACTS"])
    folder.mkdir(parents=True, exist_ok=True)
    wanted = Path(name)
    for number in count(1):
        file = folder / (wanted.name if number == 1 else f"{wanted.stem}-{number}{wanted.suffix}")
        try:
            file.touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return file
