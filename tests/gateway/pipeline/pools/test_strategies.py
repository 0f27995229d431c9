"""An alias spreads its load by its strategy, and passes over the members that cannot answer."""

import json
import threading
from collections import Counter

from tests.support.gateway import run_command
from tests.support.needs import eventually
from tests.support.openai_wire import chunk, completion, error_of, says, stream
from tests.support.pools import OVERFLOW, by, failure, model_of, models_asked
from tests.support.provider import whole


def served(gateway, name, count, **fields):
    responses = [gateway.chat(name, **fields) for _ in range(count)]
    assert [response.status_code for response in responses] == [200] * count
    return [response.headers["x-hobgate-model"].partition(":")[2] for response in responses]


def test_round_robin_follows_the_weights(pools, provider):
    provider.answer(says("Hi"))
    assert Counter(served(pools, "weighted", 8)) == {"a": 6, "b": 2}


def test_a_pattern_can_be_a_pool_for_any_kind_of_request(pools, provider):
    provider.answer(whole({"data": [{"index": 0, "embedding": [1.0]}]}))
    for name in ("even-1", "even-2", "even-3"):
        assert pools.http.post("/v1/embeddings", json={"model": name, "input": "x"}).status_code == 200
    assert sorted(models_asked(provider)) == ["a", "b", "c"]


def test_members_that_cannot_answer_do_not_skew_the_spread(pools, provider):
    provider.answer(by(model_of, {"limited": failure(429, retry_after=60)}))
    served(pools, "obstructed", 3)
    assert Counter(served(pools, "obstructed", 8)) == {"a": 4, "b": 4}
    assert models_asked(provider).count("limited") == 1


def test_members_that_a_clients_key_refuses_cost_no_turn(start_gateway, lab, provider, tmp_path):
    provider.answer(says("Hi"))
    far = f'[providers.far]\nbase_url = "{provider.url}/v1"\nremote = true\n'
    config = f'{lab}{far}[aliases]\npool.models = ["far:m", "lab:a", "lab:b"]'
    key = run_command(tmp_path, "keys", "create").stdout.strip()
    gateway = start_gateway("--allow-remote", config=config)
    headers = {"authorization": f"Bearer {key}"}
    assert served(gateway, "pool", 6, headers=headers) == list("ababab")
    assert models_asked(provider) == ["a", "b"]  # Each member's reply is cached.


def test_a_rate_limit_is_not_waited_for_while_another_member_is_ready(pools, provider):
    provider.answer(by(model_of, {"limited": failure(429, retry_after=4)}))
    assert served(pools, "patient", 1) == ["a"]
    assert models_asked(provider) == ["limited", "a"]


def test_a_pool_whose_members_are_all_limited_gives_the_shortest_wait(pools, provider):
    provider.answer(
        by(model_of, {"short-wait": failure(429, retry_after=9), "long-wait": failure(429, retry_after=30)})
    )
    response = pools.chat("limited")
    assert (response.status_code, response.headers["retry-after"]) == (429, "9")


def test_least_busy_counts_a_stream_until_it_ends_whatever_name_it_came_by(pools, provider):
    for name in ("busy", "lab:a"):
        release = threading.Event()
        provider.answer(stream(chunk(content="Hi"), release), says("Hi"))
        body = {"model": name, "messages": [{"role": "user", "content": "Hi"}], "stream": True}
        with pools.http.stream("POST", "/v1/chat/completions", json=body) as held:
            idle = "b" if held.headers["x-hobgate-model"] == "lab:a" else "a"
            assert served(pools, "busy", 3) == [idle] * 3
            release.set()
            held.read()
        eventually(lambda: set(served(pools, "busy", 2)) == {"a", "b"})


def test_a_member_that_lacks_the_model_cools_down(pools, provider):
    provider.answer(by(model_of, {"missing": failure(404)}))
    assert served(pools, "lacking", 12) == ["a"] * 12
    assert models_asked(provider).count("missing") == 3


def test_fastest_learns_and_still_samples_the_others(pools, provider):
    provider.answer(by(model_of, {"slow": whole(completion()).after(0.25)}))
    assert Counter(served(pools, "fast", 4)) == {"slow": 2, "quick": 2}
    assert served(pools, "fast", 10) == ["quick"] * 9 + ["slow"]
    provider.answer(by(model_of, {"quick": whole(completion()).after(0.5)}))
    assert served(pools, "fast", 3) == ["quick", "quick", "slow"]


def test_cheapest_begins_with_what_is_free_and_ends_with_what_has_no_price(pools, provider):
    provider.answer(failure(500))
    pools.chat("cheap")
    assert models_asked(provider) == ["free", "penny", "gpt-4o", "unknown"]


def test_a_prompt_that_is_too_long_goes_on_but_another_mistake_does_not(pools, provider):
    provider.answer(by(model_of, {"small": OVERFLOW}))
    assert served(pools, "growing", 4, stream=True) == ["large"] * 4
    assert models_asked(provider) == ["small", "large"] * 4  # An overflow says nothing of a member's health.
    provider.answer(failure(400))
    assert error_of(pools.chat("growing")) == (400, "invalid_input")
    assert models_asked(provider)[8:] == ["small"]


def test_a_body_that_is_too_large_for_one_member_goes_on(pools, provider):
    provider.answer(by(model_of, {"small": failure(413)}))
    assert served(pools, "growing", 1) == ["large"]
    provider.answer(failure(413))
    assert pools.chat("growing").status_code == 413


def test_a_prompt_that_fits_no_member_gets_the_dialects_overflow(pools, provider):
    provider.answer(OVERFLOW)
    for name in ("growing", "outgrown"):
        assert "context_length_exceeded" in json.dumps(pools.chat(name).json())
        body = {"model": name, "max_tokens": 5, "messages": [{"role": "user", "content": "Hi"}]}
        response = pools.http.post("/v1/messages", json=body)
        assert response.status_code == 400
        assert response.json()["error"]["message"].startswith("prompt is too long")
