"""The gateway retries transient failures, cools failing providers down, and limits concurrent calls."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.needs import eventually
from tests.support.openai_wire import chunk, error_of, events_of, says
from tests.support.provider import HANG, RESET, Reply, sse, whole

NO_CACHE = {"PROMPTS_CACHE_ENABLED": "0"}


def row(prefix, provider, settings=""):
    return f'[providers.{prefix}]\nbase_url = "{provider.url}/v1"\n{settings}\n'


def state_of(gateway, prefix):
    return next(state for state in gateway.http.get("/providers").json()["data"] if state["prefix"] == prefix)


def test_retries_are_bounded_and_only_for_transient_failures(start_gateway, provider):
    gateway = start_gateway(config=row("lab", provider, "first_token_timeout = 1"), env=NO_CACHE)

    def outcome(*replies, stream=False):
        provider.reset()
        provider.answer(*replies)
        return gateway.chat("lab:m", stream=stream).status_code, len(provider.requests)

    assert outcome(whole({}, 503), Reply([RESET]), says("Hi")) == (200, 3)
    assert outcome(sse(chunk(role="assistant")), Reply([HANG]), says("Hi"), stream=True) == (200, 3)
    assert outcome(whole({}, 500)) == (502, 3)
    assert outcome(whole({}, 500, {"x-should-retry": "false"}), says("Hi")) == (502, 1)
    assert outcome(whole({}, 400), says("Hi")) == (400, 1)
    assert outcome(whole({}, 401), says("Hi")) == (401, 1)
    assert outcome(whole({}, 429, {"Retry-After": "60"}), says("Hi")) == (429, 1)


def test_nothing_is_retried_once_the_client_has_a_token(start_gateway, provider):
    provider.answer(sse(chunk(content="H")), says("Hi"))
    assert "error" in events_of(start_gateway(config=row("lab", provider)).chat("lab:m", stream=True))[-1]
    assert len(provider.requests) == 1


def test_a_retry_waits_as_long_as_it_is_asked(start_gateway, provider):
    times = []

    def timed(reply):
        def answer(request):
            times.append(time.monotonic())
            return reply(request)

        return answer

    provider.answer(timed(lambda _: whole({}, 429, {"Retry-After": "1"})), timed(says("Hi")))
    assert start_gateway(config=row("lab", provider)).chat("lab:m").status_code == 200
    assert times[1] - times[0] >= 1


def test_a_failing_provider_cools_down_and_is_tried_again(start_gateway, provider, second_provider):
    rows = row("lab", provider, "cooldown_seconds = 2") + row("spare", second_provider)
    gateway = start_gateway(config=f'{rows}[aliases]\nboth = ["lab:m", "spare:m"]', env=NO_CACHE)
    provider.answer(whole({}, 503, {"x-ratelimit-limit-tokens": "9"}))
    second_provider.answer(says("Hi"))
    assert [gateway.chat("both").headers["x-hobgate-model"] for _ in range(3)] == ["spare:m"] * 3
    assert len(provider.requests) == 3
    state = state_of(gateway, "lab")
    assert (state["cooling_down"], state["rate_limits"]) == (["m"], {"x-ratelimit-limit-tokens": "9"})
    provider.answer(says("Hi"))
    eventually(lambda: gateway.chat("both").headers["x-hobgate-model"] == "lab:m")
    assert state_of(gateway, "lab")["cooling_down"] == []


def test_a_provider_that_is_cooling_down_is_still_tried_if_it_is_the_only_one(start_gateway, provider):
    gateway = start_gateway(config=row("lab", provider))
    provider.answer(whole({}, 429, {"Retry-After": "60"}), says("Hi"))
    assert [gateway.chat("lab:m").status_code for _ in range(2)] == [429, 200]


def test_the_concurrency_limit_queues_some_and_refuses_the_rest(start_gateway, provider):
    gateway = start_gateway(config=row("lab", provider, "max_concurrency = 2\nmax_queue = 1"), env=NO_CACHE)
    resume = threading.Event()
    provider.answer(lambda asked: says("Hi")(asked).after(resume))
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(gateway.chat, "lab:m") for _ in range(4)]
        refused = eventually(lambda: [call.result() for call in calls if call.done()])[0]
        assert (*error_of(refused), refused.headers["retry-after"]) == (429, "rate_limited", "1")
        eventually(lambda: len(provider.requests) == 2)
        resume.set()
        assert sorted(call.result().status_code for call in calls) == [200, 200, 200, 429]
