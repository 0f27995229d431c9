import asyncio
import json
import os
import sys
from contextlib import aclosing
from functools import partial
from pathlib import Path

import psutil
import pytest

from adapters.bridge.link import ProcessLink
from adapters.bridge.supervisor import Supervisor
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Finish
from adapters.processes import child_environment
from bridges.protocol import Chat, Turn

BRIDGE = [sys.executable, "-P", str(Path(__file__).with_name("scripted_bridge.py"))]


def supervise(command=BRIDGE, **options):
    connect = partial(ProcessLink.start, "The bridge", command, child_environment(os.environ))
    return aclosing(Supervisor("The bridge", connect, **options))


def ask(bridge, order):
    return bridge.ask(Chat(id=0, messages=[Turn("user", order)]))


async def facts(bridge):
    text, finish = [event async for event in ask(bridge, "answer")]
    assert finish == Finish("stop")
    return json.loads(text.text)


async def failure(events):
    with pytest.raises(GatewayError) as caught:
        async for _ in events:
            pass
    return caught.value


async def test_the_bridge_starts_on_demand_without_keys_and_ends_on_close(monkeypatch):
    secrets = ["OPENAI_API_KEY", "HOBGATE_API_KEY", "HF_TOKEN", "LAB_SECRET"]
    for name in secrets:
        monkeypatch.setenv(name, "secret")
    async with supervise() as bridge:
        assert bridge.state == "stopped"
        seen = await facts(bridge)
        assert bridge.state == "ready"
    assert not set(secrets) & set(seen["env"])
    assert "ORT_DISABLE_TELEMETRY" in seen["env"]
    assert not psutil.pid_exists(seen["pid"])


async def test_a_death_fails_every_open_request_and_the_next_starts_afresh():
    async with supervise() as bridge:
        bystander = ask(bridge, "wait")
        first = json.loads((await anext(bystander)).text)
        for error in (await failure(ask(bridge, "die")), await failure(bystander)):
            assert error.code == ErrorCode.NETWORK_ERROR
            assert "exit status 3" in error.message
        assert bridge.state == "stopped"
        assert (await facts(bridge))["pid"] != first["pid"]


async def test_closing_a_reply_cancels_it():
    async with supervise() as bridge:
        async with aclosing(ask(bridge, "wait")) as events:
            await anext(events)
        assert (await facts(bridge))["cancelled"] == [1]


async def test_a_hung_bridge_is_replaced_but_an_idle_one_is_kept():
    async with supervise(silence_seconds=2) as bridge:
        first = await facts(bridge)
        await asyncio.sleep(2.2)
        assert (await facts(bridge))["pid"] == first["pid"]
        async with aclosing(ask(bridge, "hang")) as abandoned:
            await anext(abandoned)
        assert (await failure(ask(bridge, "answer"))).code == ErrorCode.TIMEOUT
        assert (await facts(bridge))["pid"] != first["pid"]
        assert not psutil.pid_exists(first["pid"])


async def test_a_reply_that_nobody_reads_is_not_kept_without_bound():
    async with supervise() as bridge:
        unread = ask(bridge, "flood")
        await anext(unread)
        await facts(bridge)
        assert "stopped reading" in (await failure(unread)).message


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ([*BRIDGE, "refuse"], ErrorCode.UNAVAILABLE_MODEL, "Not on this machine"),
        ([*BRIDGE, "garble"], ErrorCode.PARSE_ERROR, "unreadable"),
        ([str(Path(__file__).with_name("missing"))], ErrorCode.UNAVAILABLE_MODEL, "cannot start"),
    ],
)
async def test_a_failed_start_gives_its_reason(command, code, words):
    async with supervise(command) as bridge:
        error = await failure(ask(bridge, "answer"))
        assert (error.code, bridge.state) == (code, "failed")
        assert words in error.message
