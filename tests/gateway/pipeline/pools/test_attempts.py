"""A request's record lists each attempt, with a reason that holds no key and no part of the prompt."""

from contextlib import suppress

import pytest

from adapters.errors import GatewayError
from adapters.request import CallOptions, ChatRequest, UserMessage
from gateway.accounts.usage.record import RequestRecord
from gateway.config.settings import load_settings
from gateway.pipeline import attempts
from gateway.service import Service
from tests.support.gateway import environment, write_config
from tests.support.openai_wire import chunk, says
from tests.support.pools import KEYS, OVERFLOW, by, failure, key_of
from tests.support.provider import RESET, sse

PROMPT = "Write to ann@acme-corp.com about the merger."


@pytest.fixture
async def attempts_of(tmp_path, provider, monkeypatch):
    """Give a function that sends a request, and returns its attempts without their times."""
    address = f'base_url = "{provider.url}/v1"\nserver = "other"\n'
    config = f"""
        [providers.lab]\n{address}retries = 1\nmax_retry_wait = 0.01
        [providers.keyed]\n{address}retries = 0\nkey_pool = {list(KEYS)}
        [providers.shut]\n{address}remote = true
        [providers.far]\n{address}remote = true
        [providers.unset]\n{address}key_pool = ["UNSET"]
        [privacy]\nhide = ["email"]\naction = "local"
        [aliases]\nchain = ["shut:m", "far:m", "unset:m", "lab:small", "lab:m", "keyed:m"]
    """
    write_config(tmp_path, config)
    service = Service(load_settings({}, environ=environment(tmp_path, KEYS | {"HOBGATE_ALLOW_REMOTE": "far"})))
    queued = []
    monkeypatch.setattr(service.state.usage_queue, "add", queued.append)

    async def attempts_of(model, **options):
        request = ChatRequest(model=model, messages=[UserMessage(content=PROMPT)], options=CallOptions(**options))
        with suppress(GatewayError):
            async for _ in service.models.router.send(request):
                pass
        record = [entry for entry in queued if isinstance(entry, RequestRecord)][-1]
        assert all(attempt.seconds >= 0 for attempt in record.attempts)
        return [attempt[:4] for attempt in record.attempts]

    async with service.running(pull=False):
        yield attempts_of


async def test_every_member_retry_and_key_is_listed_with_its_reason(attempts_of, provider):
    quoting = failure(503, PROMPT, type=PROMPT)
    by_key = by(key_of, {1: failure(429, PROMPT, retry_after=30), 2: failure(401, KEYS["POOLED_2"])})
    provider.answer(OVERFLOW, quoting, quoting, by_key)
    privacy = "The request holds values that may not leave this machine (email=1), so only a local model may answer it."
    assert await attempts_of("chain") == [
        ("shut:m", "", "permission_denied", "The model is remote, and the gate is shut."),
        ("far:m", "", "permission_denied", privacy),
        ("unset:m", "", "permission_denied", "The provider is not set up."),
        ("lab:small", "", "invalid_input", "The provider answered 400. The prompt is too long for the model."),
        ("lab:m", "", "network_error", "The provider answered 503."),
        ("lab:m", "", "network_error", "The provider answered 503."),
        (
            "keyed:m",
            "POOLED_1",
            "rate_limited",
            "The provider answered 429. The key is rate limited. The wait is 30 s.",
        ),
        ("keyed:m", "POOLED_2", "permission_denied", "The provider answered 401. The key was refused."),
        ("keyed:m", "POOLED_3", "success", ""),
    ]


async def test_an_answer_is_one_attempt_and_keys_share_the_cache(attempts_of, provider):
    provider.answer(says("Hi"))
    assert await attempts_of("keyed:m") == [("keyed:m", "POOLED_1", "success", "")]
    assert await attempts_of("keyed:m") == [("keyed:m", "", "success", "")]
    assert len(provider.requests) == 1


async def test_a_stream_that_breaks_is_no_success(attempts_of, provider):
    provider.answer(sse(chunk(content="Hi"), 0.05, RESET))
    [(_, _, code, reason)] = await attempts_of("lab:m", stream=True)
    assert code == "network_error"
    assert reason.startswith("The reply began, and then failed.")


async def test_the_list_is_bounded_and_keeps_the_last_attempt(attempts_of, provider, monkeypatch):
    monkeypatch.setattr(attempts, "MAX_ATTEMPTS", 2)
    provider.answer(says("Hi"))
    assert [attempt[0] for attempt in await attempts_of("chain")] == ["shut:m", "lab:small"]
