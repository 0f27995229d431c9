import os
import time
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
IN_CI = os.environ.get("CI", "").lower() not in ("", "0", "false")


def require(present, reason):
    """Skip the test if something that it needs is absent. Under CI, fail it."""
    if not present:
        (pytest.fail if IN_CI else pytest.skip)(reason)


def require_module(name):
    """Import a package that some platform lacks. Without it, skip the test or the whole file. Under CI, fail."""
    return import_module(name) if IN_CI else pytest.importorskip(name, reason=f"needs {name}", exc_type=ImportError)


def shared(path):
    require((SHARED / path).exists(), f"needs ../shared/{path} beside the checkout")
    return SHARED / path


def eventually(check, seconds=15):
    """Wait until `check()` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.02)
    return result
