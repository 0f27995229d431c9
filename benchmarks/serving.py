"""A Hobgate of the benchmark's own."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

_KEPT_VARIABLES = ("HOBGATE_MODELS_DIR", "HOBGATE_THREADS")


@contextmanager
def serving(folder: Path, config: str = "") -> Iterator[httpx.Client]:
    """With its state and its workspace, `work`, in `folder`. It uses the models that are installed."""
    for name in ("home", "work"):
        (folder / name).mkdir(exist_ok=True)
    (folder / "home" / "hobgate.toml").write_text(config)
    variables = {
        name: value for name, value in os.environ.items() if not name.startswith("HOBGATE_") or name in _KEPT_VARIABLES
    }
    command = [
        sys.executable,
        "-P",
        "-m",
        "gateway",
        "serve",
        "--port",
        "0",
        "--no-pull",
        "--workspace",
        folder / "work",
    ]
    with (log := folder / "server.log").open("wb") as stream:
        server = subprocess.Popen(
            list(map(str, command)), env=variables | {"HOBGATE_HOME": str(folder / "home")}, stderr=stream
        )
    try:
        deadline = time.monotonic() + 60
        while not (found := re.search(r"Hobgate is at (http://[\d.]+:\d+)", log.read_text())):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"The server did not start:\n{log.read_text()}")
            time.sleep(0.05)
        with httpx.Client(base_url=found[1], timeout=7200, trust_env=False) as client:
            yield client
    finally:
        server.terminate()
        server.wait(60)
