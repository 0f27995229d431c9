import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from tests.agents.sandbox import Sandbox
from tests.agents.tasks import TASKS
from tests.support.needs import ROOT, require

PROGRAMS = Path(os.environ.get("TEST_AGENTS") or ROOT / ".pytest_cache" / "agents").absolute() / "bin"


@pytest.fixture(scope="session")
def sandbox():
    require(all((PROGRAMS / agent).exists() for agent in TASKS), "needs the coding agents: run .ci/install-agents")
    bwrap = shutil.which("bwrap")
    require(sys.platform == "linux" and bwrap, "needs bubblewrap, to keep the coding agents off the network")
    # pytest's own folders have paths that are too long for the sockets which are made in this one.
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(bwrap, folder, PROGRAMS)
        yield sandbox
        sandbox.stop()
