"""Usage is reported by user and as CSV, with cached tokens and attempts, by the route and by `hobgate usage`."""

import csv
import io
import json

import pytest

from gateway.accounts.usage import users
from tests.support.gateway import Gateway, run_command
from tests.support.openai_wire import completion, says
from tests.support.provider import whole

SERVER_KEY = "the-server-s-own-key"
SESSION = "0b9f6a52-8d0c-4f5e-9a41-6d2f3c7e1a90"
CONFIG = """
[log]
prompts = true
[providers.lab]
base_url = "{url}/v1"
retries = 0
[providers.openai]
base_url = "{url}/v1"
[profiles."lab:*"]
input_price = 1000.0
output_price = 2000.0
[profiles."*:*cheap"]
cached_input_price = 100.0
cache_write_price = 1250.0
[profiles."openai:gpt-4o-mini"]
cached_input_price = 0.0
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory, session_provider):
    env = {"HOBGATE_API_KEY": SERVER_KEY, "OPENAI_API_KEY": "sk-test-usage-key", "PROMPTS_CACHE_ENABLED": "0"}
    config = CONFIG.format(url=session_provider.url)
    server = Gateway(tmp_path_factory.mktemp("reports"), "--allow-remote", config=config, env=env)
    server.http.headers["x-api-key"] = SERVER_KEY
    yield server
    server.stop()


def read_usage(server, **parameters):
    return server.http.get("/usage", params=parameters).json()


def test_usage_is_summed_by_the_user_of_each_dialect(server, provider):
    provider.answer(says("Hi"))
    server.chat("lab:users", user="ann", headers={"x-hobgate-tag": "nightly"})
    server.chat("lab:users", safety_identifier="ann")
    server.http.post("/v1/responses", json={"model": "lab:users", "input": "Hello", "safety_identifier": "bob"})
    server.chat("lab:users")
    server.chat("lab:users", user="x" * 5000)
    claude_code = f"user_1f_account__session_{SESSION}", json.dumps({"device_id": "1f", "session_id": SESSION})
    for user_id in ("bob", *claude_code):
        body = {"model": "lab:users", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello"}]}
        server.http.post("/v1/messages", json=body | {"metadata": {"user_id": user_id}})
    report = read_usage(server, group_by="user", model="lab:users")
    assert {row["user"]: (row["requests"], row["cost"]) for row in report["data"]} == {
        "ann": (2, 0.026),
        "bob": (2, 0.026),
        None: (1, 0.013),
        "x" * 200: (1, 0.013),
        "user_1f_account_": (1, 0.013),
        '{"device_id": "1f"}': (1, 0.013),
    }
    assert read_usage(server, by="user", model="lab:users") == report
    assert [row["requests"] for row in read_usage(server, model="lab:users")["data"]] == [8]
    assert read_usage(server, user="ann", tag="nightly")["totals"]["cost"] == 0.013
    assert server.http.get("/usage/requests").json()["data"][2]["user"] == "bob"


def test_one_key_s_many_users_crowd_out_no_other_key_s(monkeypatch):
    monkeypatch.setattr(users, "MAX_USERS_PER_KEY_AND_DAY", 2)
    monkeypatch.setattr(users, "MAX_USERS_PER_DAY", 3)
    labels = users.UserLabels(str)
    assert [labels.get_label("key_1", user) for user in "abca"] == ["a", "b", "other", "a"]
    assert [labels.get_label("key_2", user) for user in "cd"] == ["c", "other"]


def test_the_command_gives_what_the_route_does_with_a_server_and_without(server, provider):
    provider.answer(says("Hi"))
    for user in ("=1+1", 'zoë, "the boss"\x1b[2J'):
        server.chat("lab:sheet", user=user)
    response = server.http.get("/usage", params={"group_by": "user,day", "model": "lab:sheet", "format": "csv"})
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    rows = list(csv.DictReader(io.StringIO(response.text)))
    assert [(row["user"], row["cost"]) for row in rows] == [("'=1+1", "0.013"), ('zoë, "the boss"\x1b[2J', "0.013")]

    arguments = ("usage", "--by", "user,day", "--model", "lab:sheet")
    assert run_command(server.folder, *arguments, "--csv").stdout.splitlines() == response.text.splitlines()
    server.chat("lab:sheet", user="late")
    env = {"HOBGATE_URL": server.url, "HOBGATE_API_KEY": SERVER_KEY}
    report = json.loads(run_command(server.folder, *arguments, "--json", env=env).stdout)
    assert report == read_usage(server, group_by="user,day", model="lab:sheet")
    table = run_command(server.folder, *arguments, env={"HOBGATE_URL": server.url}).stdout
    assert "\x1b" not in table
    assert table.strip().splitlines()[-1].split() == ["Total", "3", "0", "21", "0", "0", "9", "$0.0390"]


@pytest.mark.parametrize(
    ("model", "cost"),
    [("lab:cheap", 0.1 + 0.06 + 0.375 + 0.02), ("lab:plain", 1 + 0.02), ("openai:gpt-4o-mini", 0.00006 + 0.000006)],
)
def test_cached_tokens_are_logged_and_priced(server, provider, model, cost):
    details = {"cached_tokens": 600, "cache_write_tokens": 300}
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": details}
    provider.answer(whole(completion() | {"usage": usage}))
    server.chat(model)
    row = server.http.get("/usage/requests").json()["data"][0]
    for figures in (row, read_usage(server, model=model)["totals"]):
        assert (figures["cached_tokens"], figures["cache_write_tokens"]) == (600, 300)
        assert figures["cost"] == pytest.approx(cost)
    assert f'prompt_cache_tokens_total{{model="{model}",type="read"}} 600' in server.http.get("/metrics").text


def test_only_the_server_s_own_key_sees_another_s_prompts(server, provider):
    provider.answer(says("Hi"))
    ann, bob = (run_command(server.folder, "keys", "create", "--scope", "admin").stdout.strip() for _ in range(2))
    server.chat("lab:m", "A plum", headers={"x-api-key": ann})
    logs = [server.http.get("/usage/requests", headers={"x-api-key": key}).json() for key in (ann, bob, SERVER_KEY)]
    assert [log["data"][0]["prompt"] for log in logs] == ["User: A plum", None, "User: A plum"]
