"""This module holds the fixtures that start a real server for the agent. tests/conftest.py imports them."""

import shutil
from pathlib import Path

import pytest

from tests.support.agent import Agent
from tests.support.gateway import GUARD

PLUGINS = Path(__file__).parent / "agent_plugins"
SECRET = "sk-never-shown-to-a-tool"


@pytest.fixture(scope="session")
def shared_agent(tmp_path_factory, session_provider):
    """Yield one server for the whole session, with the tools of `agent_plugins/` installed."""
    folder = tmp_path_factory.mktemp("agent")
    (folder / "site" / "extra_tools-1.dist-info").mkdir(parents=True)
    (folder / "site" / "extra_tools-1.dist-info" / "METADATA").write_text("Name: extra-tools\nVersion: 1\n")
    points = "[hobgate.tools]\nextra = extra_tools\nbroken = extra_tools:absent\n"
    (folder / "site" / "extra_tools-1.dist-info" / "entry_points.txt").write_text(points)
    for file in (PLUGINS / "extra_tools.py", GUARD / "sitecustomize.py"):
        shutil.copy(file, folder / "site")
    env = {"PYTHONPATH": folder / "site", "OPENAI_API_KEY": SECRET}
    agent = Agent(folder, session_provider, '[agent]\ntrusted_domains = ["127.0.0.1"]\nskills = "use"', env)
    yield agent
    agent.server.stop()


@pytest.fixture
def agent(shared_agent, provider):
    """Return the shared server, with a workspace that holds only notes.txt."""
    for entry in shared_agent.workspace.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()
    shared_agent.write("notes.txt", "The word is marmalade.\n")
    return shared_agent


@pytest.fixture
def start_agent(tmp_path, provider):
    """Yield a function that starts a server for one test. All of the test's servers share a home and a workspace."""
    started = []

    def start(*settings, **options):
        started.append(Agent(tmp_path, provider, *settings, **options))
        return started[-1]

    yield start
    for agent in started:
        agent.server.stop()
