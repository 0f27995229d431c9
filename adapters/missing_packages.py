"""This module explains why a package is missing, where pyproject.toml leaves it out for want of a wheel."""

import platform
from collections.abc import Collection
from functools import cache
from importlib.util import find_spec

_OLDER_MAC_ADVICE = (
    "On Intel Macs and macOS 13, ONNX Runtime is built only for Python 3.13 and earlier. "
    "Run `uv run --python 3.13 hobgate serve` in a clone, or install Hobgate with that Python."
)


@cache
def why_no_runtime() -> str | None:
    """Return the reason why `local:` models cannot run, or None if they can."""
    if find_spec("onnxruntime") and find_spec("onnxruntime_genai"):
        return None
    if platform.system() == "Darwin":
        advice = _OLDER_MAC_ADVICE
    else:
        advice = "Install Hobgate again, which brings the packages onnxruntime and onnxruntime-genai."
    return f"Local models need ONNX Runtime, which is not installed. {advice} Other providers work without it."


def why_no_wheel(missing_modules: Collection[str]) -> str | None:
    """Return the reason why installing an extra would not bring these modules to this platform, or None if it would."""
    if "pyarrow" in missing_modules and (platform.system(), platform.machine()) == ("Windows", "ARM64"):
        return (
            "The package pyarrow has no wheel for Windows Arm64. "
            "Install Hobgate and its extras with an x64 Python, and add pyarrow with `uv pip install pyarrow`."
        )
    if "piper" in missing_modules and (platform.system(), platform.machine()) == ("Windows", "ARM64"):
        return (
            "The package piper-tts has no wheel for Windows Arm64. "
            "Install Hobgate and its extra `speech` with an x64 Python, and add it with `uv pip install piper-tts`."
        )
    if "pygraphviz" in missing_modules and (platform.system(), platform.machine()) == ("Windows", "ARM64"):
        return (
            "The package pygraphviz has no wheel for Windows Arm64. "
            "Install Hobgate with an x64 Python, and add it with `uv pip install pygraphviz`."
        )
    if platform.system() == "Darwin" and not find_spec("onnxruntime"):
        if "markitdown" in missing_modules:
            return f"Reading documents needs ONNX Runtime. {_OLDER_MAC_ADVICE}"
        if "swift_f0" in missing_modules:
            return f"Analyzing speech needs ONNX Runtime. {_OLDER_MAC_ADVICE}"
    return None
