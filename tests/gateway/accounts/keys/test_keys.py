"""A key's scopes, models, rate limit and budget hold, and no key reads another's data."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import anthropic
import httpx
import pytest

from gateway.accounts.keys.key import Key, hash_secret, new_id, new_secret
from gateway.accounts.keys.store import KeyStore
from tests.support.agent import Agent, call
from tests.support.dialects import claude_sdk
from tests.support.gateway import run_command
from tests.support.needs import eventually
from tests.support.openai_wire import chunk, completion, error_of, message_of, says
from tests.support.provider import HANG, sse, whole

CONFIG = """
[providers.far]
base_url = "{url}/v1"
remote = true
[providers.shut]
base_url = "{url}/v1"
remote = true
[profiles."far:paid"]
input_price = 0.0
output_price = 1000.0
[aliases]
either = ["far:paid", "lab:m"]
"""


@pytest.fixture(scope="module")
def agent(tmp_path_factory, session_provider):
    config = CONFIG.format(url=session_provider.url)
    env = {"HOBGATE_ALLOW_REMOTE": "far"}
    agent = Agent(tmp_path_factory.mktemp("keys"), session_provider, config, env)
    yield agent
    agent.server.stop()


@pytest.fixture
def client_with_key(agent, provider):
    """Return a function that stores a key with the given rights, and returns a client that sends it."""
    provider.answer(says("Hi"))

    def make(**rights):
        secret = new_secret()
        key_id = new_id()
        KeyStore(agent.server.home).add(
            Key(id=key_id, name=key_id, created_at=0, **rights), hash_secret(secret.encode())
        )
        time.sleep(0.03)
        return httpx.Client(base_url=agent.server.url, headers={"x-api-key": secret}, timeout=60, trust_env=False)

    return make


def chat(client, model="lab:m", text="Hello", **fields):
    return client.post(
        "/v1/chat/completions", json={"model": model, "messages": [{"role": "user", "content": text}], **fields}
    )


def test_a_running_server_follows_the_command(tmp_path, start_gateway, provider, lab):
    provider.answer(says("Hi"))
    server = start_gateway(config=lab)
    assert server.chat("lab:m").status_code == 200
    secret = run_command(tmp_path, "keys", "create", "ci", "--budget", "5").stdout.strip()
    assert error_of(server.chat("lab:m")) == (401, "permission_denied")
    assert server.http.get("/health").status_code == 200
    request = {"model": "lab:m", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello"}]}
    for credentials in ({"api_key": secret}, {"api_key": None, "auth_token": secret}):
        assert claude_sdk(server, **credentials).messages.create(**request).content[0].text == "Hi"
    (key,) = json.loads(run_command(tmp_path, "keys", "list", "--json").stdout)["data"]
    assert (key["name"], key["scopes"], key["budget"]) == ("ci", ["chat"], 5)
    run_command(tmp_path, "keys", "revoke", "ci")
    with pytest.raises(anthropic.AuthenticationError, match="revoked"):
        claude_sdk(server, api_key=secret).messages.create(**request)
    assert server.chat("lab:m").status_code == 401
    assert not any(secret.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    run_command(tmp_path, "keys", "revoke", "ci", "--forget")
    assert server.chat("lab:m").status_code == 200


def test_keys_that_cannot_be_read_stop_the_server(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "keys.db").write_text("not a database" * 100)
    result = run_command(tmp_path, "serve", "--port", "0", "--no-pull")
    assert (result.returncode, "keys.db cannot be used" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "scopes"),
    [
        ("GET", "/usage", None, 200, {"chat", "agent", "admin"}),
        ("POST", "/v1/responses", {"model": "lab:m", "input": "Hello"}, 200, {"chat", "admin"}),
        ("POST", "/v1/embeddings", {}, 400, {"chat", "admin"}),
        ("GET", "/agent/skills", None, 200, {"agent", "admin"}),
        ("POST", "/agent/skills", {}, 400, {"admin"}),
        ("GET", "/metrics", None, 200, {"admin"}),
        ("GET", "/cache", None, 200, {"admin"}),
    ],
)
def test_scopes(client_with_key, method, path, body, status, scopes):
    for scope in ("chat", "agent", "admin"):
        response = client_with_key(scopes=(scope,)).request(method, path, json=body)
        if scope in scopes:
            assert response.status_code == status, response.text
        else:
            assert error_of(response) == (403, "permission_denied")
            assert "lacks the scope" in message_of(response)


def test_models_and_the_remote_permission_only_narrow(client_with_key, provider):
    near = client_with_key(models=("lab:*", "far:*"))
    far = client_with_key(remote=True)
    aliased = client_with_key(models=("either",), remote=True)
    assert "--remote" in message_of(chat(near, "far:m"))
    assert "gate is shut" in message_of(chat(far, "shut:m"))
    assert error_of(chat(aliased, "far:paid")) == error_of(chat(near, "ollama:m")) == (403, "permission_denied")
    assert not provider.requests
    assert [chat(client, "either").headers["x-hobgate-model"] for client in (near, aliased)] == ["lab:m", "far:paid"]
    assert [model["id"] for model in aliased.get("/v1/models").json()["data"]] == ["either"]
    refused = client_with_key(scopes=("agent",)).post("/agent/run", json={"task": "Do it", "model": "far:m"})
    assert error_of(refused) == (403, "permission_denied")


def test_a_rate_limit(client_with_key):
    limited = client_with_key(requests_per_minute=2)
    other = client_with_key(requests_per_minute=2)
    *served, refused = (chat(limited) for _ in range(3))
    assert [reply.status_code for reply in (*served, refused, chat(other))] == [200, 200, 429, 200]
    assert 0 < int(refused.headers["retry-after"]) <= 60


def test_a_budget_holds_under_concurrent_requests_and_over_a_restart(agent, client_with_key, provider):
    def uses_its_limit(request):
        usage = {"prompt_tokens": 5, "completion_tokens": request.json["max_tokens"]}
        return whole(completion() | {"usage": usage}).after(0.05)

    provider.answer(uses_its_limit)
    client = client_with_key(remote=True, budget=0.35)
    with ThreadPoolExecutor(20) as threads:
        replies = list(threads.map(lambda n: chat(client, "far:paid", f"q{n}", max_tokens=100), range(20)))
    assert sorted(reply.status_code for reply in replies) == [200] * 4 + [403] * 16
    assert {reply.json()["error"]["type"] for reply in replies if reply.is_error} == {"insufficient_quota"}
    assert 0.34 < client.get("/usage").json()["totals"]["cost"] <= 0.35
    agent.server.stop()
    agent.start()
    client.base_url = agent.server.url
    provider.answer(says("Hi"))
    assert chat(client, "far:paid").status_code == 403
    assert chat(client, "either").headers["x-hobgate-model"] == "lab:m"


def test_cheap_calls_wait_for_the_budget_and_all_pass(client_with_key):
    client = client_with_key(remote=True, budget=1)
    with ThreadPoolExecutor(10) as threads:
        assert set(threads.map(lambda n: chat(client, "far:paid", f"q{n}").status_code, range(10))) == {200}
    assert "price of this model is not known" in message_of(chat(client, "far:unpriced"))


def test_leaving_a_stream_does_not_make_it_free(client_with_key, provider):
    provider.answer(sse(chunk(content="word " * 60), HANG))
    client = client_with_key(remote=True, budget=1)
    body = {"model": "far:paid", "input": "Hello", "stream": True}
    with client.stream("POST", "/v1/responses", json=body) as response:
        assert any("word" in line for line in response.iter_lines())
    assert eventually(lambda: client.get("/usage").json()["totals"]["cost"]) == 0.1


def test_a_key_reads_nothing_of_another(agent, client_with_key, provider):
    ann, bob = (client_with_key(scopes=("admin",)) for _ in range(2))
    assert [chat(client).headers["x-hobgate-cache"] for client in (ann, bob, ann)] == ["miss", "miss", "hit"]
    response = ann.post("/v1/responses", json={"model": "lab:m", "input": "Hello"}).json()["id"]
    evaluation = ann.post(
        "/evaluations", json={"model": "lab:m", "samples": [{"question": "q", "answer": "Hi"}]}
    ).json()["id"]
    eventually(lambda: ann.get(f"/evaluations/{evaluation}").json()["status"] == "succeeded")
    agent.script(call("list_files"), "The word is plum.")
    run = ann.post("/agent/run", json={"task": "Remember plum", "model": "lab:m", "session_id": "s"}).json()["id"]
    run_paths = [f"/agent/runs/{run}{part}" for part in ("", "/events", "/artifacts")]
    for path in (
        f"/v1/responses/{response}",
        *run_paths,
        "/agent/sessions/s",
        f"/evaluations/{evaluation}/report.json",
    ):
        assert (ann.get(path).status_code, bob.get(path).status_code) == (200, 404)
    for path in ("/agent/runs", "/agent/sessions", "/agent/sessions/s/runs", "/agent/experience", "/evaluations"):
        assert [len(client.get(path).json()["data"]) for client in (ann, bob)] == [1, 0]
    assert bob.post("/v1/responses", json={"model": "lab:m", "previous_response_id": response}).status_code == 404
    assert (
        bob.post(f"/agent/runs/{run}/cancel").status_code == bob.delete(f"/v1/responses/{response}").status_code == 404
    )
    verdicts = [client.post(f"/agent/runs/{run}/verdict", json={"correct": False}) for client in (bob, ann)]
    assert [reply.status_code for reply in verdicts] == [404, 200]
    bob.post("/agent/run", json={"task": "Which word?", "model": "lab:m", "session_id": "s"})
    assert b"plum" not in provider.requests[-1].body
    ann.post("/agent/tools/make_plot", json={"arguments": {"y": "x"}})
    assert [len(client.get("/agent/runs/direct/artifacts").json()["data"]) for client in (ann, bob)] == [1, 0]
