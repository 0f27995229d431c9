"""Plugins as real packages: built, installed beside Hobgate, and found through their entry points."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.gateway import GUARD, Gateway, run_command
from tests.support.needs import require
from tests.support.openai_wire import error_of, message_of
from tests.support.sdk import complete

CONFIG = """
    [providers.faulty]
    api_key_env = "FAULTY_KEY"
    [providers.mine]
    protocol = "missing"
    remote = false
    [aliases]
    any = ["faulty:m", "mine:m", "echo:m"]
"""


@pytest.fixture(scope="module")
def with_plugins(tmp_path_factory):
    """The variables under which the example plugin, and a broken one, are installed."""
    require(shutil.which("uv"), "needs uv, to build and install a plugin")
    folder = tmp_path_factory.mktemp("plugins")
    packages = [shutil.copytree(package, folder / package.name) for package in Path(__file__).parent.glob("hobgate-*")]
    command = ["uv", "pip", "install", "--offline", "--no-deps", "--target", folder / "site", *packages]
    subprocess.run(command, check=True, timeout=120)
    return {"PYTHONPATH": f"{GUARD}{os.pathsep}{folder / 'site'}"}


@pytest.fixture(scope="module")
def gateway(with_plugins, tmp_path_factory):
    server = Gateway(tmp_path_factory.mktemp("gateway"), config=CONFIG, env=with_plugins)
    yield server
    server.stop()


@pytest.mark.parametrize("stream", [False, True])
def test_a_plugin_adds_a_protocol_and_a_row(gateway, stream):
    assert complete(gateway, "echo:m", stream=stream, validate=True).choices[0].message.content == "Hello"
    assert "echo:parrot" in [model.id for model in gateway.sdk.models.list()]


def test_broken_plugins_are_reported_and_the_rest_works(gateway, with_plugins):
    assert set(gateway.http.get("/health").json()["broken_plugins"]) == {"faulty", "missing", "greedy"}
    for model in ("faulty:m", "mine:m"):
        response = gateway.chat(model)
        assert error_of(response) == (404, "unavailable_model")
        assert "hobgate-broken" in message_of(response)
    assert gateway.chat("any").headers["x-hobgate-model"] == "echo:m"
    assert "The prefix is taken" in gateway.log
    assert "hobgate-broken" in run_command(gateway.folder, "doctor", env=with_plugins).stdout
