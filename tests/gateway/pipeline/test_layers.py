"""Every layer is an `Adapter`, so an ordinary generator fits between any two."""

from contextlib import aclosing

import pytest

from adapters.events import TextDelta
from adapters.request import CallOptions, ChatRequest, UserMessage
from gateway.config.settings import load_settings
from gateway.pipeline import build
from gateway.service import Service
from tests.support.gateway import environment
from tests.support.openai_wire import says
from tests.support.provider import whole

REQUEST = ChatRequest(model="lab:m", messages=[UserMessage(content="Hi")], options=CallOptions(write_cache=False))
DOWN_TO_RETRY = [
    "Account",
    "Fallback",
    "Gate",
    "Hide",
    "TranslateFunctions",
    "RestoreReasoning",
    "Cache",
    "LoadTools",
    "RepairTools",
    "PromptTools",
    "Meter",
    "LimitConcurrency",
    "Retry",
]
EACH_ATTEMPT = ["Failover", "Timeout", "RecheckGate", "Normalize"]


class Spy:
    """This layer notes when a request enters the layer below it, and when the reply is closed."""

    def __init__(self, inner, entered, closed):
        self.inner = inner
        self.entered = entered
        self.closed = closed

    async def send(self, request):
        name = type(self.inner).__name__
        self.entered.append(name)
        try:
            async with aclosing(self.inner.send(request)) as events:
                async for event in events:
                    yield event
        finally:
            self.closed.append(name)


@pytest.fixture
async def spied(tmp_path, provider, monkeypatch):
    """Give a router with a `Spy` above every layer, and the two lists that the spies write to."""
    entered = []
    closed = []

    def stack_with_spies(layers, *, bottom):
        adapter = Spy(bottom, entered, closed)
        for layer in filter(None, reversed(layers)):
            adapter = Spy(layer(adapter), entered, closed)
        return adapter

    monkeypatch.setattr(build, "_stack", stack_with_spies)
    config = tmp_path / "layers.toml"
    config.write_text(f'[providers.lab]\nbase_url = "{provider.url}/v1"\nretries = 1\n')
    service = Service(load_settings({}, environ=environment(tmp_path) | {"HOBGATE_CONFIG": str(config)}))
    async with service.running(pull=False):
        yield service.models.router, entered, closed


async def test_a_request_passes_the_layers_in_their_listed_order(spied, provider):
    router, entered, _ = spied
    provider.answer(whole({}, 503), says("Hello"))

    events = [event async for event in router.send(REQUEST)]

    assert TextDelta("Hello") in events
    assert entered == [*DOWN_TO_RETRY, *EACH_ATTEMPT, *EACH_ATTEMPT]


async def test_closing_a_reply_closes_every_layer(spied, provider):
    router, entered, closed = spied
    provider.answer(says("Hello"))

    async with aclosing(router.send(REQUEST)) as events:
        await anext(events)
        assert "Account" not in closed

    assert closed == entered[::-1]
