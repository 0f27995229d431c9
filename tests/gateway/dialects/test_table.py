"""A new client protocol needs only a row in the table. The app runs in this process, so that a row can be added."""

import json
from contextlib import aclosing

import httpx
import pytest
from msgspec.structs import replace
from starlette.responses import PlainTextResponse

from adapters.events import TextDelta
from adapters.request import ChatRequest, UserMessage
from gateway.api.app import create_app
from gateway.config.settings import load_settings
from gateway.dialects import table
from gateway.dialects.base import Dialect
from gateway.dialects.fields import Fields
from gateway.server.workers.proxy import WorkerProxy
from gateway.service import Service
from tests.support.gateway import NOWHERE, environment, run_command, write_config
from tests.support.openai_wire import error_of, says


class LinesWriter:
    def write_unstreamed(self, events):
        return {"said": "".join(event.text for event in events if isinstance(event, TextDelta))}

    def write(self, event):
        return json.dumps({"said": event.text}).encode() + b"\n" if isinstance(event, TextDelta) else b""

    def end(self):
        return b'{"done": true}\n'

    def fail(self, error):
        return json.dumps(error_body(error)).encode() + b"\n"


async def read(client_request):
    request = ChatRequest(
        model=client_request.path_params["model"],
        messages=[UserMessage(content=Fields(client_request.body).require("say", str))],
        options=replace(client_request.options, stream=client_request.query_string == b"lines"),
    )
    return request, LinesWriter()


def error_body(error):
    return {"trouble": error.status}


MADE_UP = Dialect(
    paths=("/made-up/models/{model:path}:speak",),
    scope="chat",
    key_headers=(b"x-made-up-key",),
    content_type=b"application/x-ndjson",
    read=read,
    error_body=error_body,
    path_prefixes=("/made-up/",),
    request_id_headers=(b"x-made-up-id",),
)
PATH = "/made-up/models/lab:team/m:speak"
BODY = {"say": "Hello"}


def client_of(app):
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1")


def create_key(folder, *flags):
    return run_command(folder, "keys", "create", *flags).stdout.strip()


@pytest.fixture
def key(tmp_path):
    return create_key(tmp_path)


@pytest.fixture
def agent_key(tmp_path):
    return create_key(tmp_path, "--scope", "agent")


@pytest.fixture
def service(tmp_path, lab, monkeypatch, key, agent_key):
    monkeypatch.setattr(table, "DIALECTS", table.DialectTable(*table.DIALECTS.rows, MADE_UP))
    write_config(tmp_path, lab)
    return Service(load_settings({"workspace": str(tmp_path)}, environ=environment(tmp_path)))


@pytest.fixture
async def client(service, key):
    async with service.running(pull=False), client_of(create_app(service, None, set(), set())) as http:
        http.headers["x-made-up-key"] = key
        yield http


async def test_a_row_routes_the_model_in_its_path_and_frames_its_own_stream(client, provider):
    provider.answer(says("Hi"))
    reply = await client.post(PATH, json=BODY)
    assert reply.json() == {"said": "Hi"}
    assert provider.sent == {"model": "team/m", "messages": [{"role": "user", "content": "Hello"}]}
    assert reply.headers["x-made-up-id"] == reply.headers["x-request-id"]

    stream = await client.post(f"{PATH}?lines", json={"say": "Again"})
    lines = [json.loads(line) for line in stream.text.splitlines()]
    assert stream.headers["content-type"] == "application/x-ndjson"
    assert "".join(line["said"] for line in lines[:-1]) == "Hi"
    assert lines[-1] == {"done": True}


async def test_a_row_gives_its_paths_their_key_header_scope_and_errors(client, key, agent_key):
    assert (await client.post(PATH, json={})).json() == {"trouble": 400}
    assert (await client.get(PATH)).json() == {"trouble": 405}
    assert (await client.get("/made-up/nothing")).json() == {"trouble": 404}
    assert (await client.post(PATH, json=BODY, headers={"x-made-up-key": agent_key})).json() == {"trouble": 403}
    in_another_header = {"x-made-up-key": "", "x-api-key": key}
    assert (await client.post(PATH, json=BODY, headers=in_another_header)).json() == {"trouble": 401}
    assert error_of(await client.get("/v1/models")) == (401, "permission_denied")


async def test_a_worker_reads_the_model_from_the_path(service):
    worker = WorkerProxy(PlainTextResponse("Served by the worker"), service, NOWHERE, set())
    async with aclosing(worker), client_of(worker.app) as http:
        assert (await http.post(PATH, json=BODY)).text == "Served by the worker"
        # A local model and a stored response are the first process's to serve, and that process is absent here.
        assert (await http.post("/made-up/models/local:minilm:speak", json=BODY)).json() == {"trouble": 502}
        assert (await http.post("/v1/responses", json={"model": "lab:m", "input": "Hi"})).status_code == 502
