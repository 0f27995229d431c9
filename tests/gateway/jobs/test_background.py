"""This module tests how the server reaches the jobs' event loop. The service runs in the test's own process."""

import subprocess
import sys
import threading

import pytest

from adapters.errors import GatewayError
from gateway.agents.requests import RunRequest
from gateway.api.job_events import wait_until_ended_or_waiting
from gateway.config.settings import load_settings
from gateway.jobs.listeners import Listeners
from gateway.jobs.records import JobEvent
from gateway.service import Service
from tests.support.gateway import environment
from tests.support.needs import ROOT


@pytest.fixture
async def service(tmp_path):
    service = Service(load_settings({"workspace": str(tmp_path)}, environ=environment(tmp_path)))
    async with service.running(pull=False):
        yield service


def test_importing_the_server_loads_neither_dbos_nor_sqlalchemy():
    script = "import sys, gateway.server.run; print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    modules = set(result.stdout.split())
    assert "gateway.service.background" in modules
    assert modules.isdisjoint({"dbos", "sqlalchemy"})


async def test_a_call_runs_on_the_jobs_thread_and_its_result_or_error_comes_back(service):
    threads = set()
    request = RunRequest(task="Walk through this workspace", model="none", max_steps=9, max_seconds=60, max_tokens=99)
    with await service.jobs.subscribe("run_1", lambda event: threads.add(threading.current_thread().name)):
        assert await service.agents.runs.start(request, run_id="run_1") == "run_1"
        await wait_until_ended_or_waiting(service.jobs, "run_1")
    assert (await service.jobs.get("run_1")).status == "succeeded"
    assert threads == {"jobs"}
    with pytest.raises(GatewayError, match="no job 'run_2'"):
        await service.jobs.cancel("run_2")


def test_a_listener_hears_only_its_own_job_and_only_within_its_block():
    listeners = Listeners()
    heard = []
    event = JobEvent(1, "status", "{}")
    with pytest.raises(KeyError), listeners.subscribe("mine", heard.append):
        listeners.notify("mine", event)
        listeners.notify("other", event)
        raise KeyError
    listeners.notify("mine", event)
    assert heard == [event]
