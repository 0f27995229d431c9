"""`python -m tests.released.make NAME` records what a release promises: its two interfaces, and a state folder."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from tests.released.interface import describe_interface
from tests.support.agent import Agent
from tests.support.provider import FakeProvider
from tests.support.state import PRICED, STORED_WORKSPACE, fill, move_workspace

_NOT_KEPT = shutil.ignore_patterns("cache", "*.lock", "*-wal", "*-shm", "hobgate.toml")


def make(release):
    with tempfile.TemporaryDirectory() as scratch:
        agent = Agent(Path(scratch), FakeProvider(), PRICED)
        description = agent.http.get("/openapi.json").json()
        stored = fill(agent, {})
        agent.server.stop()
        move_workspace(agent.server.home, agent.workspace, STORED_WORKSPACE)
        shutil.copytree(agent.server.home, release / "home", ignore=_NOT_KEPT)
    documents = {"openapi.json": description, "interface.json": describe_interface(), "stored.json": stored}
    for name, document in documents.items():
        (release / name).write_text(json.dumps(document, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    make(Path(__file__).with_name(sys.argv[1]))
