"""A provider's keys share its load, and one that fails leaves the others to serve."""

import json
import os
import time
from collections import Counter

import pytest

from gateway.cli.launch.environment import without_provider_keys
from gateway.config.settings import load_settings
from gateway.service import Service
from tests.support.gateway import environment, run_command, write_config
from tests.support.openai_wire import error_of, says
from tests.support.pools import KEYS, NO_CACHE, by, failure, key_of, key_states, keys_asked
from tests.support.provider import whole


def statuses(gateway, model, count):
    return [gateway.chat(model).status_code for _ in range(count)]


def test_the_keys_take_turns(pools, provider, keyed):
    provider.answer(says("Hi"))
    assert statuses(pools, f"{keyed}:m", 6) == [200] * 6
    assert keys_asked(provider) == [1, 2, 3, 1, 2, 3]


def test_a_limited_key_rests_for_its_retry_after(pools, provider, keyed):
    provider.answer(by(key_of, {1: failure(429, retry_after=60), 2: failure(429, retry_after=0.3)}))
    assert statuses(pools, f"{keyed}:m", 1) == [200]
    assert keys_asked(provider) == [1, 2, 3]
    provider.answer(says("Hi"))
    time.sleep(0.3)
    statuses(pools, f"{keyed}:m", 6)
    assert set(keys_asked(provider)[3:]) == {2, 3}
    resting = key_states(pools, keyed)["POOLED_1"]
    assert (resting["state"], resting["models"]) == ("resting", ["m"])
    assert 30 < resting["seconds_left"] <= 60


def test_when_every_key_rests_the_client_gets_the_shortest_wait(pools, provider, keyed):
    provider.answer(by(key_of, {1: failure(429, retry_after=90), 2: failure(429, retry_after=30), 3: failure(401)}))
    for _ in range(2):
        response = pools.chat(f"{keyed}:m")
        assert error_of(response) == (429, "rate_limited")
        assert 20 < int(response.headers["retry-after"]) <= 30
    assert len(provider.requests) == 3
    provider.answer(says("Hi"))
    assert statuses(pools, f"{keyed}:other", 1) == [200]  # Limits are mostly counted by model.


@pytest.mark.parametrize(
    ("refusal", "reason"),
    [
        (failure(401, f"Incorrect API key provided: {KEYS['POOLED_1']}"), "The key was refused."),
        (failure(400, "API key not valid. Please pass a valid API key."), "The key was refused."),
        (failure(402), "The key is out of credit."),
        (failure(429, "You exceeded your current quota.", code="insufficient_quota"), "The key is out of credit."),
        (failure(400, "Your credit balance is too low."), "The key is out of credit."),
        (failure(403), "The request was forbidden with this key."),
    ],
)
def test_a_refused_key_is_set_aside_for_all_models(pools, provider, keyed, refusal, reason):
    provider.answer(by(key_of, {1: refusal}))
    assert [pools.chat(f"{keyed}:{model}").status_code for model in "abcde"] == [200] * 5
    assert Counter(keys_asked(provider))[1] == 1
    state = key_states(pools, keyed)["POOLED_1"]
    assert (state["state"], state["reason"]) == ("set aside", reason)


def test_a_key_that_was_set_aside_is_tried_again_later(pools, provider):
    provider.answer(failure(401), says("Hi"))
    statuses(pools, "brief:m", 1)
    time.sleep(0.2)
    statuses(pools, "brief:m", 4)
    assert 1 in keys_asked(provider)[1:]


def test_a_refusal_of_a_prompt_or_of_one_model_does_not_cost_the_keys(pools, provider, keyed):
    provider.answer(failure(403, "Your input was flagged."))
    assert statuses(pools, f"{keyed}:m", 1) == [403]
    assert {key["state"] for key in key_states(pools, keyed).values()} == {"ready"}
    provider.answer(failure(403, "The project does not have access to model big."))
    assert statuses(pools, f"{keyed}:big", 1) == [403]
    provider.answer(says("Hi"))
    statuses(pools, f"{keyed}:m", 3)
    assert sorted(keys_asked(provider)[6:]) == [1, 2, 3]


def test_with_every_key_set_aside_each_request_tries_one_and_no_key_is_shown(pools, provider, keyed):
    provider.answer(lambda asked: failure(401, f"Incorrect API key provided: {asked.headers['authorization']}"))
    responses = [pools.chat(f"{keyed}:m") for _ in range(3)]
    assert [error_of(response) for response in responses] == [(401, "permission_denied")] * 3
    assert keys_asked(provider) == [1, 2, 3, 1, 2]
    assert "made-up" not in responses[0].text + pools.http.get("/providers").text + pools.log
    provider.answer(says("Hi"))
    assert statuses(pools, f"{keyed}:m", 2) == [200, 200]


def test_an_outage_is_not_tried_with_every_key(pools, provider, keyed):
    provider.answer(failure(503))
    assert statuses(pools, f"{keyed}:m", 1) == [502]
    assert len(provider.requests) == 2
    assert statuses(pools, "down:m", 1) == [502]
    assert {key["state"] for key in key_states(pools, "down").values()} == {"ready"}


def test_a_built_in_row_takes_a_pool_and_doctor_reports_each_key(start_gateway, provider, tmp_path):
    config = f'[providers.deepseek]\nbase_url = "{provider.url}/v1"\nkey_pool = {[*KEYS, "POOLED_4"]}\n'
    env = KEYS | {"DEEPSEEK_API_KEY": "the-single-key-9", "HOBGATE_ALLOW_REMOTE": "deepseek"}
    gateway = start_gateway(config=config, env=env)
    provider.answer(by(key_of, {1: failure(429, retry_after=600)}))
    provider.listing = lambda asked: failure(401, KEYS["POOLED_3"]) if key_of(asked) == 3 else whole({"data": []})
    text = f"My key is {KEYS['POOLED_3']}."
    assert gateway.chat("deepseek:m", text, headers={"x-hobgate-hide": "secrets"}).status_code == 200
    assert keys_asked(provider) == [1, 2]
    assert "made-up" not in json.dumps(provider.sent)

    output = run_command(tmp_path, "doctor", "--json", env=env | {"HOBGATE_URL": gateway.url}).stdout

    states = {finding["name"]: finding["state"] for finding in json.loads(output)["providers"]}
    assert states["deepseek"] == "ok"
    assert [states[f"deepseek POOLED_{n}"] for n in (1, 2, 3, 4)] == ["resting", "ok", "refused", "not set up"]
    assert "made-up" not in output


def test_a_launched_agent_gets_none_of_the_keys(tmp_path, lab):
    write_config(tmp_path, f"{lab}key_pool = {list(KEYS)}\n")
    variables = environment(tmp_path, KEYS | {"COPY": f"Bearer {KEYS['POOLED_2']}", "EDITOR": "vi"})
    kept = without_provider_keys(variables, load_settings({}, environ=variables))
    assert set(variables) - set(kept) == {*KEYS, "COPY"}


def test_the_keys_are_withdrawn_from_the_environment(tmp_path, lab, monkeypatch):
    write_config(tmp_path, f"{lab}key_pool = {list(KEYS)}\n")
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)
    Service(load_settings({}, environ=environment(tmp_path, KEYS))).withdraw_keys()
    assert not set(KEYS) & set(os.environ)


def test_a_reload_keeps_a_key_aside_until_its_value_changes(start_gateway, lab, provider):
    provider.answer(by(key_of, {1: failure(401)}))
    config = f'{lab}key_pool = ["POOLED_1", "POOLED_2"]\n{NO_CACHE}'
    gateway = start_gateway(config=config, env={"POOLED_2": KEYS["POOLED_2"]})

    def keys_used_after_reload(first_key):
        (gateway.home / ".env").write_text(f"POOLED_1={first_key}\n")
        assert gateway.http.post("/reload").is_success
        provider.requests.clear()
        assert statuses(gateway, "lab:m", 4) == [200] * 4
        return sorted(keys_asked(provider))

    assert keys_used_after_reload(KEYS["POOLED_1"]) == [1, 2, 2, 2, 2]
    assert keys_used_after_reload(KEYS["POOLED_1"]) == [2, 2, 2, 2]
    assert keys_used_after_reload(KEYS["POOLED_3"]) == [2, 2, 3, 3]
