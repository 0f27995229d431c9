"""The request log says how each request ended, and agrees with the sums."""

import re

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.accounts.usage.masking import mask_client_text
from tests.support.gateway import Gateway
from tests.support.needs import eventually
from tests.support.openai_wire import chunk, says
from tests.support.provider import HANG, RESET, sse, whole

KEY = "sk-test-outcome-key"
EMAIL = "ann@example.org"
CONFIG = """
[providers.lab]
base_url = "{url}/v1"
retries = 0
[providers.far]
base_url = "{url}/v1"
api_key_env = "FAR_KEY"
remote = true
retries = 0
[profiles."far:*"]
input_price = 1000.0
output_price = 2000.0
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory, session_provider):
    config = CONFIG.format(url=session_provider.url)
    env = {"FAR_KEY": KEY, "HOBGATE_HIDE": "secrets,email"}
    started = Gateway(tmp_path_factory.mktemp("outcomes"), "--allow-remote", config=config, env=env)
    yield started
    started.stop()


def read_rows(server, request_id):
    return server.http.get("/usage/requests", params={"id": request_id}).json()["data"]


def stop_after_first_words(server, provider, model, headers):
    provider.caller_left.clear()
    provider.answer(sse(chunk(content="The tide turns at noon, and again at night."), HANG))
    body = {"model": model, "messages": [{"role": "user", "content": "When?"}], "stream": True}
    with server.http.stream("POST", "/v1/chat/completions", json=body, headers=headers) as reply:
        next(line for line in reply.iter_lines() if "tide" in line)
    assert provider.caller_left.wait(10)


def test_the_log_adds_up_to_the_usage_over_every_way_to_end(server, provider):
    headers = {"x-request-id": "mix", "x-hobgate-tag": "mix"}
    before = server.http.get("/usage").json()["totals"]
    provider.answer(says("Hi"))
    server.chat("far:m", f"Write to {EMAIL}", headers=headers)
    server.chat("far:m", f"Write to {EMAIL}", headers=headers)
    server.chat("far:m", "Stream it", stream=True, headers=headers)
    stop_after_first_words(server, provider, "far:m", headers)
    stop_after_first_words(server, provider, "lab:m", headers)
    provider.answer(sse(chunk(content="Half of it"), RESET))
    server.chat("far:m", "Break off", stream=True, headers=headers)
    provider.answer(whole({"error": {"message": f"No, {EMAIL} and {KEY}"}}, 500))
    server.chat("lab:m", "Fail", headers=headers)
    server.chat("nothing", headers=headers)
    server.chat("far:m", temperature="hot", headers=headers)

    rows = eventually(lambda: len(read_rows(server, "mix")) == 9 and read_rows(server, "mix"))
    rows.sort(key=lambda row: row["time"])
    assert [(row["code"], row["cache"] == "hit", row["tokens_estimated"]) for row in rows] == [
        ("success", False, False),
        ("success", True, False),
        ("success", False, False),
        ("cancelled", False, True),
        ("cancelled", False, True),
        ("network_error", False, True),
        ("network_error", False, False),
        ("unavailable_model", False, False),
        ("invalid_input", False, False),
    ]
    assert [bool(row["error"]) for row in rows] == [False] * 5 + [True] * 4
    assert (rows[-1]["model"], "`temperature`" in rows[-1]["error"]) == ("far:m", True)
    assert all(row["prompt_tokens"] and row["completion_tokens"] for row in rows[:6])
    stopped = rows[3]
    assert stopped["cost"] == pytest.approx(stopped["prompt_tokens"] * 0.001 + stopped["completion_tokens"] * 0.002)

    used = [row for row in rows if row["cache"] != "hit"]
    expected = {
        "requests": 9,
        "errors": 4,
        "cache_hits": 1,
        "saved_tokens": rows[1]["prompt_tokens"] + rows[1]["completion_tokens"],
        "prompt_tokens": sum(row["prompt_tokens"] or 0 for row in used),
        "completion_tokens": sum(row["completion_tokens"] or 0 for row in used),
        "cost": sum(row["cost"] for row in rows),
        "left_machine": len([row for row in rows if row["sent_to"]]),
    }
    after = server.http.get("/usage").json()["totals"]
    tagged = server.http.get("/usage?tag=mix").json()["totals"]
    assert {name: after[name] - before[name] for name in expected} == pytest.approx(expected)
    assert {name: tagged[name] for name in expected} == pytest.approx(expected)
    assert tagged["hidden"] == {"email": sum(row["hidden"].get("email", 0) for row in rows)} == {"email": 2}
    assert not re.search(f"{EMAIL}|{KEY}", str(rows))


def test_a_key_that_is_sent_as_the_model_is_not_logged(server):
    pasted = "hg_" + "5a" * 32
    server.chat(pasted, headers={"x-request-id": "pasted"})
    server.chat(pasted, temperature="hot", headers={"x-request-id": "pasted"})
    rows = eventually(lambda: len(read_rows(server, "pasted")) == 2 and read_rows(server, "pasted"))
    assert [row["model"] for row in rows] == ["…", "…"]
    assert pasted not in str(rows) + server.log


def test_a_request_that_is_stopped_before_its_reply_has_the_tokens_that_it_paid_for(server, provider):
    provider.answer(whole({}).after(HANG))
    body = {"model": "far:m", "messages": [{"role": "user", "content": "Take your time"}]}
    with pytest.raises(httpx.ReadTimeout):
        server.http.post("/v1/chat/completions", json=body, headers={"x-request-id": "early"}, timeout=0.5)
    assert provider.caller_left.wait(10)
    (row,) = eventually(lambda: read_rows(server, "early"))
    assert (row["code"], row["tokens_estimated"], row["cost"] > 0) == ("cancelled", True, True)
    assert row["cost"] == pytest.approx(row["prompt_tokens"] * 0.001)


@pytest.mark.parametrize(
    ("path", "request_parts", "kind"),
    [
        ("/v1/chat/completions", {"content": "{"}, "chat"),
        ("/v1/chat/completions", {"content": "{}", "encoding": "br"}, "chat"),
        ("/v1/messages", {"json": {"model": "lab:m"}}, "chat"),
        ("/v1/responses", {"json": {"model": "lab:m", "input": "Hi", "previous_response_id": EMAIL}}, "chat"),
        ("/v1beta/models/lab:m:generateContent", {"json": {"contents": 1}}, "chat"),
        ("/v1beta/models/lab:m:embedContent", {"json": {}}, "embeddings"),
        ("/v1/completions", {"json": {}}, "completion"),
        ("/v1/embeddings", {"json": {"model": "lab:m"}}, "embeddings"),
        ("/v1/embeddings", {"json": {"model": "nothing", "input": "Hi"}}, "embeddings"),
        ("/api/embed", {"json": []}, "embeddings"),
        ("/v2/rerank", {"json": {}}, "rerank"),
        ("/v1/audio/speech", {"json": {}}, "speech"),
        ("/v1/audio/speech", {"json": {"model": "nothing", "input": "Hi"}}, "speech"),
        ("/v1/images/generations", {"json": {}}, "image"),
    ],
)
def test_a_refused_request_is_logged_once_with_its_reason(server, path, request_parts, kind):
    parts = dict(request_parts)
    reply = server.http.post(path, headers={"content-encoding": parts.pop("encoding", "identity")}, **parts)
    assert reply.is_client_error
    (row,) = read_rows(server, reply.headers["x-request-id"])
    assert (row["kind"], row["sent_to"], row["cost"]) == (kind, [], 0)
    assert len(row["error"].split()) > 2
    assert EMAIL not in row["error"]


def test_a_refusal_on_another_route_is_not_counted(server):
    for path in ("/v1/messages/count_tokens", "/privacy/scan", "/v1/nothing"):
        reply = server.http.post(path, content="{")
        assert reply.is_client_error
        assert read_rows(server, reply.headers["x-request-id"]) == []


def test_dropped_fields_are_logged_without_a_clients_values(server, provider):
    provider.answer(says("Hi"))
    body = {
        "model": "lab:m",
        "max_tokens": 9,
        "messages": [{"role": "user", "content": "Drop"}],
        "odd_one": 1,
        EMAIL: 1,
    }
    reply = server.http.post("/v1/messages", json=body)
    assert "odd_one" in reply.headers["x-hobgate-dropped"]
    (row,) = read_rows(server, reply.headers["x-request-id"])
    assert sorted(row["dropped"]) == ["odd_one", "…"]


@pytest.mark.parametrize(
    "message",
    [
        "`messages[0].content` must be a string, not a number.",
        "The request body is over the limit of 32 MB. Send less, or smaller images.",
        "`generationConfig.maxOutputTokens` isn't JSON, or the model's image in base64.",
    ],
)
def test_an_ordinary_message_is_kept(message):
    assert mask_client_text(message) == message


@pytest.mark.parametrize("value", [EMAIL, "hg_" + "a1" * 32, "4111 1111 1111 1111", "555-01-2345", "10.20.30.40"])
def test_a_value_in_the_name_of_a_field_is_masked(value):
    assert mask_client_text(f"`{value}` must be a string.") == "`…` must be a string."


@given(st.text())
def test_nothing_is_left_of_a_quoted_value(value):
    assert mask_client_text(f"It names '{value}', which is not in `tools`.") == "It names '…', which is not in `tools`."
