"""A wait that runs out is a 504 in the client's dialect. The app runs in this process, so that waits can be short."""

import asyncio
import threading
from contextlib import aclosing, asynccontextmanager

import httpx
import pytest

from gateway.accounts.usage import queue as usage_queue
from gateway.api.app import create_app
from gateway.api.routes import media
from gateway.config.settings import load_settings
from gateway.jobs import local as alone
from gateway.jobs import store as job_store
from gateway.jobs.records import JobRecord
from gateway.pipeline.router import Router
from gateway.server.workers import proxy
from gateway.service import Service
from tests.support.gateway import NOWHERE, environment
from tests.support.openai_wire import error_of, message_of

CHAT = {"model": "lab:m", "max_tokens": 5, "messages": [{"role": "user", "content": "Hi"}]}


@pytest.fixture
def settings(tmp_path):
    return load_settings({"workspace": str(tmp_path)}, environ=environment(tmp_path))


def client_of(app):
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1")


@pytest.fixture
def service(settings):
    return Service(settings)


@pytest.fixture
async def client(service):
    async with service.running(pull=False), client_of(create_app(service, None, set(), set())) as http:
        yield http


async def test_a_form_that_never_arrives(client, monkeypatch):
    async def stalled():
        yield b"--edge\r\n"
        await asyncio.Future()

    monkeypatch.setattr(media, "MAX_UPLOAD_SECONDS", 0.05)
    headers = {"content-type": "multipart/form-data; boundary=edge"}
    response = await client.post("/v1/audio/transcriptions", content=stalled(), headers=headers)
    assert error_of(response) == (504, "timeout")
    assert "The request body did not arrive" in message_of(response)


async def test_a_usage_database_that_is_stuck(client, service, monkeypatch):
    released = threading.Event()
    stuck = asyncio.create_task(service.state.usage_queue.run_after_flush(lambda: released.wait(60)))
    await asyncio.sleep(0)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(usage_queue, "_MAX_WAIT_SECONDS", 0.05)
            response = await client.get("/usage")
    finally:
        released.set()
        await stuck
    assert error_of(response) == (504, "timeout")
    assert "usage database" in message_of(response)


@pytest.mark.parametrize(
    ("path", "kind"),
    [("/v1/chat/completions", "server_error"), ("/v1/messages", "timeout_error"), ("/v1/embeddings", "server_error")],
)
async def test_any_other_timeout(client, monkeypatch, path, kind):
    async def send(self, request):
        raise TimeoutError("The lock could not be acquired.")
        yield

    monkeypatch.setattr(Router, "send", send)
    response = await client.post(path, json={"model": "lab:m", "input": "Hi"} if "embed" in path else CHAT)
    assert (response.status_code, response.json()["error"]["type"]) == (504, kind)
    assert "The lock could not be acquired." in response.json()["error"]["message"]


async def test_a_job_that_will_not_stop_cannot_be_resumed(settings, monkeypatch):
    settings.home.mkdir()
    async with aclosing(alone.LocalJobs(settings)) as jobs:
        job = JobRecord("evaluation_1", "evaluation", str(settings.workspace.resolve()), "", "cancelled", {}, {})
        await jobs.database.run(lambda db: job_store.create(db, job))
        jobs._open_job_ids.add(job.id)
        monkeypatch.setattr(alone, "MAX_STOP_SECONDS", 0.05)
        with pytest.raises(alone.GatewayError, match="still stopping") as raised:
            await jobs.resume(job.id, {})
    assert raised.value.status == 504


@asynccontextmanager
async def silent_server():
    """Accepts connections, and never answers."""
    writers = []
    server = await asyncio.start_server(lambda reader, writer: writers.append(writer), "127.0.0.1", 0)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        for closable in (*writers, server):
            closable.close()


async def through_a_worker(service, first):
    async with aclosing(proxy.WorkerProxy(None, service, first, set())) as worker, client_of(worker.app) as http:
        return await http.post("/v1/messages/count_tokens", json=CHAT)


async def test_a_worker_answers_when_the_first_process_is_silent(service, monkeypatch):
    monkeypatch.setattr(proxy, "MAX_SILENCE_SECONDS", 0.05)
    async with silent_server() as first:
        response = await through_a_worker(service, first)
    assert (response.status_code, response.json()["error"]["type"]) == (504, "timeout_error")
    assert "first process" in response.json()["error"]["message"]
    assert response.headers["x-request-id"]


async def test_a_worker_answers_when_the_first_process_is_gone(service):
    response = await through_a_worker(service, NOWHERE)
    assert (response.status_code, response.json()["error"]["code"]) == (502, "network_error")


async def test_a_worker_answers_when_it_fails_itself(service, monkeypatch):
    monkeypatch.setattr(proxy.WorkerProxy, "_can_serve_here", lambda *arguments: 1 / 0)
    response = await through_a_worker(service, NOWHERE)
    assert (response.status_code, response.json()["error"]["code"]) == (500, "internal_error")
