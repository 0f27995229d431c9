"""The heavy half of the agent's tools. Each call runs in a process of its own, inside the sandbox."""

import os
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


class WorkError(Exception):
    """A failure that the model is told of. `failure` is one of the agent's classes."""

    def __init__(self, message: str, fix: str = "", failure: str = "parse_error") -> None:
        super().__init__(message)
        self.fix, self.failure = fix, failure


def new_artifact(name: str, folder: Path | None = None) -> Path:
    """An empty file in the run's folder. A name that is taken gets a number."""
    folder, wanted = folder or Path(os.environ["ARTIFACTS"]), Path(name)
    folder.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        file = folder / (wanted.name if number == 1 else f"{wanted.stem}-{number}{wanted.suffix}")
        try:
            file.touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return file
