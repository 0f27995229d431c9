"""A key pays only for what reached a provider."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

from tests.support.gateway import Gateway
from tests.support.needs import eventually
from tests.support.openai_wire import completion
from tests.support.provider import HANG, Reply, whole

PROTOCOLS = ("openai", "responses", "anthropic", "gemini", "bedrock")


@pytest.fixture(scope="module")
def silent():
    """Yield a listener that never answers, so that a TLS connection to it is never complete."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        yield listener


@pytest.fixture(scope="module")
def server(tmp_path_factory, session_provider, silent):
    config = ""
    addresses = {"near": session_provider.url, "mute": f"https://127.0.0.1:{silent.getsockname()[1]}"}
    for place, url in addresses.items():
        for protocol in PROTOCOLS:
            config += f"""
[providers.{place}-{protocol}]
protocol = "{protocol}"
base_url = "{url}"
api_key_env = "SOME_KEY"
remote = true
max_concurrency = 1
connect_timeout = 60
max_retry_wait = 60
[profiles."{place}-{protocol}:m"]
input_price = 1000.0
output_price = 1000.0
"""
    env = {"SOME_KEY": "test-some-key", "AWS_REGION": "us-east-1", "PROMPTS_CACHE_ENABLED": "0"}
    gateway = Gateway(tmp_path_factory.mktemp("billing"), "--allow-remote", config=config, env=env)
    yield gateway
    gateway.stop()


def read_totals(server):
    return server.http.get("/usage").json()["totals"]


def read_request_rows(server, request_id):
    return server.http.get("/usage/requests", params={"id": request_id}).json()["data"]


@contextmanager
def send_and_hang_up(server, model, request_id):
    """Send a request, hang up when the block ends, and wait until the request is counted."""
    body = json.dumps({"model": model, "messages": [{"role": "user", "content": "Hello"}]})
    head = f"host: 127.0.0.1\r\nx-request-id: {request_id}\r\n"
    head += f"content-type: application/json\r\ncontent-length: {len(body)}"
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as client:
        client.sendall(f"POST /v1/chat/completions HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        yield
    assert eventually(lambda: read_request_rows(server, request_id))[0]["code"] == "cancelled"


def test_leaving_the_queue_is_free(server, provider):
    release = threading.Event()
    cost = read_totals(server)["cost"]
    provider.answer(whole(completion()).after(release))
    with ThreadPoolExecutor() as threads:
        threads.submit(server.chat, "near-openai:m")
        eventually(lambda: provider.requests)
        with send_and_hang_up(server, "near-openai:m", "queued"):
            eventually(lambda: 'queue_depth{provider="near-openai"} 1' in server.http.get("/metrics").text)
        release.set()
    assert read_totals(server)["cost"] - cost == pytest.approx(0.01)  # The first request's ten tokens.


def test_leaving_the_wait_for_a_retry_is_free(server, provider):
    cost = read_totals(server)["cost"]
    provider.answer(whole({"error": "busy"}, 429, {"retry-after": "30"}))
    with send_and_hang_up(server, "near-openai:m", "waiting"):
        eventually(lambda: any(row["cooling_down"] for row in server.http.get("/providers").json()["data"]))
    assert read_totals(server)["cost"] == cost


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_leaving_while_connecting_is_free(server, silent, protocol):
    cost = read_totals(server)["cost"]
    with send_and_hang_up(server, f"mute-{protocol}:m", f"connecting-{protocol}"):
        connection, _ = silent.accept()
    connection.close()
    assert read_totals(server)["cost"] == cost


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_leaving_once_the_provider_has_the_prompt_is_paid_for(server, provider, protocol):
    cost = read_totals(server)["cost"]
    provider.answer(Reply([HANG]))
    with send_and_hang_up(server, f"near-{protocol}:m", f"sent-{protocol}"):
        eventually(lambda: provider.requests, 60)
    assert read_totals(server)["cost"] > cost


def test_a_reply_whose_counts_make_no_sense_is_charged_by_estimate(server, provider):
    cost = read_totals(server)["cost"]
    provider.answer(whole(completion("x" * 300) | {"usage": {"prompt_tokens": -5, "completion_tokens": 10**30}}))
    assert server.chat("near-openai:m").status_code == 200
    assert read_totals(server)["cost"] - cost == pytest.approx(0.107)
