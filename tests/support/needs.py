import os
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
IN_CI = os.environ.get("CI", "").lower() not in ("", "0", "false")


def require(present, reason):
    """Skip the test if something that it needs is absent. Under CI, fail it."""
    if not present:
        (pytest.fail if IN_CI else pytest.skip)(reason)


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
