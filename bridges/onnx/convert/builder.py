"""This module runs onnxruntime-genai's own builder, for architectures that Hobgate's converter does not know.

The builder needs transformers, which cannot be installed beside our version of tokenizers. So the extra holds
only uv, which gives the builder an environment of its own.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

INSTALL_ADVICE = "Run `uv sync --extra builder` in a clone, or install `hobgate[builder]`, to use the official builder"
_PACKAGES = ("torch>=2.6,<3", "transformers>=5,<6", "onnx", "onnx-ir", "tqdm")
MAX_BUILD_SECONDS = 3 * 60 * 60
_POLL_SECONDS = 5
# The program exits when its input closes, which happens however this process ends.
_PROGRAM = """
import os, runpy, sys, threading
from importlib.util import find_spec
threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
sys.path.insert(0, os.path.join(os.path.dirname(find_spec("onnxruntime_genai").origin), "models"))
runpy.run_module("builder", run_name="__main__")
"""


def is_installed() -> bool:
    return find_spec("uv") is not None


def build(checkpoint: Path, target: Path, report_alive: Callable[[], None]) -> None:
    """Convert the checkpoint into `target`, and call `report_alive` every few seconds meanwhile.

    Raise `ValueError` if the builder fails. What the builder prints goes to the server's log.
    """
    packages = (f"onnxruntime-genai=={version('onnxruntime-genai')}", *_PACKAGES)
    command = [sys.executable, "-P", "-m", "uv", "run", "--isolated", "--no-project", "--python", sys.executable]
    command += [*(f"--with={package}" for package in packages), "python", "-P", "-c", _PROGRAM]
    command += ["-i", str(checkpoint), "-o", str(target), "-c", str(checkpoint / "cache"), "-p", "int8", "-e", "cpu"]
    command += ["--extra_options", "hf_token=false", "hf_remote=false"]
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    process = subprocess.Popen(command, stdin=subprocess.PIPE, cwd=checkpoint, env=environment)
    for _ in range(MAX_BUILD_SECONDS // _POLL_SECONDS):
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
            break
        report_alive()
    process.kill()
    if process.returncode != 0 or not (target / "genai_config.json").exists():
        raise ValueError("the official builder failed. The server's log has its output")
