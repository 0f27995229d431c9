"""This module starts real PostgreSQL and Valkey servers, and the nodes that share them."""

import os
import signal
from itertools import count

import pytest

from tests.support.agent import Agent
from tests.support.services import PASSWORD, Postgres, Valkey
from tests.support.state import PRICED


@pytest.fixture(scope="session")
def services():
    started = Postgres(), Valkey()
    yield [service.start() for service in started]
    for service in started:
        service.remove()


@pytest.fixture
def cluster(services):
    """Return the environment variables of a new, empty cluster."""
    database, valkey = (service.start().new_database() for service in services)
    return {"HOBGATE_DATABASE_URL": database, "HOBGATE_REDIS_URL": valkey}


@pytest.fixture
def start_node(tmp_path, provider):
    """Return a function that starts a node. All share a workspace, and each has its own home unless one is named."""
    started = []
    numbers = count()

    def start(env, home=None, config=""):
        folder = tmp_path / (home or f"node-{next(numbers)}")
        started.append(Agent(folder, provider, PRICED + config, env, workspace=tmp_path / "work"))
        return started[-1]

    yield start
    for node in started:
        if node.server.process.poll() is None:
            os.kill(node.server.process.pid, signal.SIGCONT)
            node.server.process.terminate()
    for node in started:
        node.server.process.wait(40)
        node.server.stop()
        assert PASSWORD not in node.server.log
