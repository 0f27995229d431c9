"""The actions, the placeholders' key, and the ways by which a request can reach a remote model."""

import json
import sys

import pytest
import re2

from gateway.config.files import ConfigError
from gateway.config.settings import load_settings
from gateway.privacy.literals import LiteralSearch
from tests.gateway.privacy.values import EMAIL, KEY, REMOTE, SETTINGS, echo, placeholders_in, text_of
from tests.support.agent import Agent, call, turn
from tests.support.gateway import run_command, write_config
from tests.support.instrumented import LARGE_BYTES, large_garbage, start_instrumented
from tests.support.needs import eventually
from tests.support.ollama import CLOUD, FakeOllama
from tests.support.openai_wire import chunk, error_of, message_of, says, stream
from tests.support.provider import RESET, Reply, sse, whole
from tests.support.rows import every_row

ALIASES = f'[aliases]\nremote-first = ["{REMOTE}", "lab:m"]\nlocal-first = ["lab:m", "{REMOTE}"]\n'
DEEPLY_NESTED = json.loads('{"a":' * 500 + "1" + "}" * 500)
DOWN = whole({"error": {"message": "Down."}}, 503)


def test_block_refuses_and_tries_no_other_member(start_every_row, provider):
    server = start_every_row(config=f'{ALIASES}{SETTINGS}action = "block"\n')
    provider.answer(echo)
    for model in (REMOTE, "remote-first"):
        response = server.chat(model, f"{KEY} {EMAIL}", stream=True)
        assert error_of(response) == (403, "permission_denied")
        assert "secrets=1,email=1" in message_of(response) and KEY not in response.text
    assert not provider.requests
    assert eventually(lambda: server.http.get("/usage").json()["totals"]["hidden"] == {"secrets": 2, "email": 2})
    assert text_of(server.chat("local-first", KEY)) == KEY
    assert server.chat("remote-first", "Nothing here.").headers["x-hobgate-model"] == REMOTE


def test_local_lets_only_local_members_answer(start_every_row, provider):
    server = start_every_row(config=f'{ALIASES}{SETTINGS}action = "local"\n')
    provider.answer(echo)
    assert server.chat("remote-first", KEY).headers["x-hobgate-model"] == "lab:m"
    assert [asked.json["model"] for asked in provider.requests] == ["m"]
    assert server.chat("remote-first", "Nothing here.").headers["x-hobgate-model"] == REMOTE
    response = server.chat(REMOTE, KEY)
    assert error_of(response) == (403, "permission_denied") and "only a local model" in message_of(response)


def test_each_member_of_an_alias_gets_its_own_form(start_every_row, provider):
    server = start_every_row(config=ALIASES + SETTINGS)
    for alias, is_hidden in (("local-first", [False, True]), ("remote-first", [True, False])):
        provider.reset()
        provider.answer(DOWN, echo)
        response = server.chat(alias, KEY)
        assert text_of(response) == KEY
        assert [KEY.encode() not in asked.body for asked in provider.requests] == is_hidden
        assert ("x-hobgate-hidden" in response.headers) == is_hidden[-1]


def test_a_stream_that_begins_with_a_keep_alive_has_the_header(start_every_row, provider):
    server = start_every_row(config=SETTINGS, HOBGATE_KEEP_ALIVE_SECONDS=0.05, PROMPTS_CACHE_ENABLED=1)
    provider.answer(stream(b": accepted\n\n", 0.4, chunk(content="Hi")))
    response = server.chat(REMOTE, KEY, stream=True)
    assert ": keep-alive" in response.text and response.headers["x-hobgate-hidden"] == "secrets=1"


def test_a_model_that_a_local_server_starts_to_pass_on_gets_placeholders(start_gateway):
    ollama = FakeOllama()
    try:
        server = start_gateway("--allow-remote", "--hide", "secrets", env={"OLLAMA_HOST": ollama.url})
        server.chat("ollama:small", f"1 {KEY}")
        assert KEY.encode() in ollama.requests[-1].body
        ollama.models["small:latest"] = CLOUD
        assert server.chat("ollama:small", f"2 {KEY}").headers["x-hobgate-hidden"] == "secrets=1"
        ollama.models["other:latest"] = CLOUD
        ollama.tags_reply = DOWN  # Nobody can now say where this model runs.
        assert server.chat("ollama:other", f"3 {KEY}").is_success
        assert [KEY.encode() in asked.body for asked in ollama.forwarded] == [False, False]
    finally:
        ollama.stop()


def test_a_placeholder_is_the_same_after_a_restart_and_on_every_worker(start_every_row, provider, tmp_path):
    provider.answer(echo)
    workers = 1 if sys.platform == "win32" else 2
    for variables in ({"HOBGATE_WORKERS": workers}, {}, {"HOBGATE_PRIVACY_KEY": "shared-by-a-cluster"}):
        server = start_every_row(HOBGATE_HIDE="secrets", **variables)
        for _ in range(4):
            server.chat(REMOTE, KEY, headers={"connection": "close"})
        server.stop()
    placeholders = [placeholders_in(asked.json)[0] for asked in provider.requests]
    assert len(set(placeholders[:8])) == 1 and len(set(placeholders)) == 2
    assert sys.platform == "win32" or (tmp_path / "home" / "privacy.key").stat().st_mode & 0o077 == 0


def test_one_keys_values_never_reach_another(start_every_row, provider, tmp_path):
    keys = [run_command(tmp_path, "keys", "create", name, "--remote").stdout.strip() for name in ("ada", "bob")]
    ada, bob = ({"authorization": f"Bearer {key}"} for key in keys)
    server = start_every_row(HOBGATE_HIDE="email", PROMPTS_CACHE_ENABLED=1)
    provider.answer(echo)
    server.chat(REMOTE, EMAIL, headers=ada)
    (placeholder,) = placeholders_in(provider.sent)
    for text in (placeholder, f"{placeholder} bob@harbour-office.org"):
        assert text_of(server.chat(REMOTE, text, headers=bob)) == text
    server.chat(REMOTE, EMAIL, headers=bob)
    assert placeholders_in(provider.sent) != [placeholder]


def test_no_value_is_stored_or_logged_and_a_cached_reply_is_restored(start_every_row, provider):
    server = start_every_row(config=SETTINGS, PROMPTS_CACHE_ENABLED=1, HOBGATE_LOG_PROMPTS=1)
    provider.answer(echo)
    responses = [server.chat(REMOTE, KEY) for _ in range(2)]
    assert [response.headers["x-hobgate-cache"] for response in responses] == ["miss", "hit"]
    assert {(text_of(response), response.headers["x-hobgate-hidden"]) for response in responses} == {(KEY, "secrets=1")}
    assert eventually(lambda: "HIDDEN_SECRET_" in server.http.get("/usage/requests").text)
    server.stop()
    assert not [file for file in server.folder.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_nothing_is_sent_if_a_scan_fails(start_every_row, provider, tmp_path):
    (tmp_path / "home" / "privacy.key").mkdir(parents=True)
    server = start_every_row(config=ALIASES, HOBGATE_HIDE="secrets")
    provider.answer(echo)
    response = server.chat(REMOTE, KEY)
    assert error_of(response) == (500, "internal_error") and "nothing was sent" in message_of(response)
    assert server.chat("remote-first", KEY).headers["x-hobgate-model"] == "lab:m"
    (tmp_path / "home" / "privacy.key").rmdir()
    response = server.chat(REMOTE, "Ada Lovelace", headers={"x-hobgate-hide": "name"})  # The model cannot be had.
    assert "cannot be scanned for names, so nothing was sent" in message_of(response)
    assert [asked.json["model"] for asked in provider.requests] == ["m"] and KEY not in server.log


def test_the_key_of_the_placeholders_is_hidden_too(hiding, provider):
    provider.answer(echo)
    hiding.chat(REMOTE, KEY)
    key = (hiding.home / "privacy.key").read_text()
    assert text_of(hiding.chat(REMOTE, key)) == key and key.encode() not in provider.requests[-1].body


def test_no_value_stays_in_the_cache_of_compiled_patterns():
    LiteralSearch.for_values([KEY], lambda: None, whole_words=False)
    assert re2._Regexp._make.cache_info().currsize == 0


@pytest.mark.parametrize("action", ["replace", "block"])
def test_a_prompt_is_freed_without_the_garbage_collector(tmp_path, provider, request, action):
    rows, env = every_row(provider.url)
    config = f'{SETTINGS}action = "{action}"\n{rows}'
    server = start_instrumented(tmp_path, "--allow-remote", config=config, env=env, collects=False)
    request.addfinalizer(server.stop)
    for reply in (says("Hi"), Reply([RESET]), sse(chunk(content="H"), RESET)):
        provider.answer(reply)
        server.chat(REMOTE, f"{KEY} {'x' * LARGE_BYTES}", stream=True)
    assert server.chat(REMOTE, f"{KEY} {'x' * LARGE_BYTES}", metadata=DEEPLY_NESTED).status_code == 400
    assert large_garbage(server) == []


def test_names_are_hidden_by_the_local_model(start_every_row, provider, models_dir):
    server = start_every_row(HOBGATE_HIDE="name", HOBGATE_MODELS_DIR=models_dir)
    provider.answer(echo)
    text = "Yesterday Margaret Okafor met the harbour master in Lisbon."
    response = server.chat(REMOTE, text)
    assert text_of(response) == text and response.headers["x-hobgate-hidden"] == "name=1"
    assert "Okafor" not in provider.sent["messages"][0]["content"]


def test_the_agent_and_the_judge_send_placeholders(tmp_path, provider):
    remote = f'[providers.far]\nbase_url = "{provider.url}/v1"\nremote = true\n'
    agent = Agent(tmp_path, provider, SETTINGS + remote, {"HOBGATE_ALLOW_REMOTE": 1})
    try:
        agent.write("notes.txt", f"The token is {KEY}")
        read = call("read_code_file", path="notes.txt")
        run = agent.run(read, lambda asked: turn(placeholders_in(asked.json)[0])(asked), model="far:m")
        assert run["answer"] == KEY

        provider.answer(says('{"score": 4, "reason": "Fine."}'))
        agent.http.post("/judge", json={"model": "far:m", "question": EMAIL, "answer": KEY})
        assert len(placeholders_in(provider.sent)) == 2
        assert not [asked for asked in provider.requests if KEY.encode() in asked.body]
    finally:
        agent.server.stop()


@pytest.mark.parametrize(
    ("config", "variables", "flags", "message"),
    [
        ('hide = ["emails"]', {}, {}, "privacy.hide: 'emails' is no kind of value to hide. Did you mean 'email'"),
        ("", {"HOBGATE_HIDE": "1"}, {}, "HOBGATE_HIDE in the environment: '1' is no kind"),
        ("", {}, {"hide": "secrets,none"}, "--hide: 'none' is no kind"),
        ('terms = [" "]', {}, {}, "privacy.terms"),
        ('action = "mask"', {}, {}, "privacy.action"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, config, variables, flags, message):
    write_config(tmp_path, f"[privacy]\n{config}\n")
    with pytest.raises(ConfigError, match=message):
        load_settings(flags, environ={"HOBGATE_HOME": str(tmp_path / "home")} | variables)


def test_the_flag_beats_the_variable_and_that_the_file(tmp_path):
    write_config(tmp_path, '[privacy]\nhide = ["ip"]\n')
    environ = {"HOBGATE_HOME": str(tmp_path / "home")}
    assert load_settings(environ=environ).privacy.kinds == ("ip",)
    environ["HOBGATE_HIDE"] = "Email, secrets"
    assert load_settings(environ=environ).privacy.kinds == ("secrets", "email")
    assert load_settings({"hide": "none"}, environ=environ).privacy.kinds == ()
