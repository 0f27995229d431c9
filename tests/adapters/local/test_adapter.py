import asyncio
import subprocess
import sys

import pytest

from adapters.errors import CONTEXT_LENGTH_EXCEEDED, ErrorCode
from adapters.events import Finish, Start, TextDelta, Usage
from adapters.local.catalog import DEFAULT_MODEL
from adapters.local.model import MAX_OPEN_REQUESTS
from adapters.request import (
    AssistantMessage,
    ImagePart,
    SystemMessage,
    UserMessage,
)
from tests.adapters.local.calls import local, refusal, reply, request, text_of, until
from tests.bridges.tiny import CONTEXT, TEMPLATE_TOKENS


@pytest.fixture
async def adapter(tiny_models):
    async with local(tiny_models) as adapter:
        yield adapter


def test_the_server_imports_no_heavy_library():
    heavy = {"numpy", "onnx", "onnxruntime", "onnxruntime_genai", "tokenizers", "huggingface_hub", "jinja2"}
    script = "import sys, adapters.local; print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


async def test_a_reply_has_its_parts_in_order_and_true_counts(adapter):
    assert adapter.status().state == "installed"
    assert await adapter.list_models() == ["default", DEFAULT_MODEL]
    start, *deltas, finish, usage = await reply(adapter, "a\0é", reasoning_effort="low", extra={"top_k": 3})
    assert start == Start(model="local:granite-4.0-350m", dropped=["reasoning_effort", "top_k"])
    assert len(deltas) > 5
    assert (finish, usage) == (Finish("length"), Usage(TEMPLATE_TOKENS + 4, 20))
    assert adapter.status().state == "ready"


async def test_developer_messages_are_system_messages_and_null_content_is_empty(adapter):
    given = [SystemMessage(role="developer", content="Be brief."), AssistantMessage(), UserMessage()]
    meant = [SystemMessage(content="Be brief."), AssistantMessage(content=""), UserMessage(content="")]
    assert (await reply(adapter, messages=given))[:-1] == (await reply(adapter, messages=meant))[:-1]


async def test_a_seed_repeats_an_answer_even_among_other_requests(adapter):
    alone = await reply(adapter, temperature=1, seed=1)
    together = await asyncio.gather(*(reply(adapter, temperature=1, seed=s) for s in (2, None, 1, None, -1)))
    assert together[2][:-1] == alone[:-1]
    assert len(set(map(text_of, together))) == 5


async def test_each_choice_starts_from_the_prompt(adapter):
    greedy = await reply(adapter, n=3)
    assert {text_of(greedy, choice) for choice in range(3)} == {text_of(await reply(adapter))}
    assert greedy[-1] == Usage(TEMPLATE_TOKENS + 2, 60)
    sampled = await reply(adapter, n=3, temperature=1, seed=1)
    assert len({text_of(sampled, choice) for choice in range(3)}) == 3
    assert [event.choice for event in sampled if isinstance(event, Finish)] == [0, 1, 2]


async def test_a_stop_string_ends_the_answer_and_is_left_out(adapter):
    whole = text_of(await reply(adapter))
    events = await reply(adapter, stop=[whole[6:9]])
    assert (text_of(events), events[-2]) == (whole.split(whole[6:9])[0], Finish("stop"))


async def test_every_token_has_its_logprob_and_alternatives(adapter):
    events = await reply(adapter, logprobs=True, top_logprobs=3)
    tokens = [token for event in events if isinstance(event, TextDelta) for token in event.logprobs]
    assert len(tokens) == 20
    assert bytes(byte for token in tokens for byte in token.bytes).decode(errors="replace").startswith(text_of(events))
    for token in tokens:
        best, second, third = (candidate.logprob for candidate in token.top_logprobs)
        assert 0 > token.logprob == best >= second >= third


@pytest.mark.parametrize(("size", "max_tokens"), [(2, None), (CONTEXT - TEMPLATE_TOKENS - 1, 500)])
async def test_an_answer_may_run_to_the_end_of_the_context(adapter, size, max_tokens):
    *_, finish, usage = await reply(adapter, "x" * size, max_tokens=max_tokens)
    assert (finish, usage.prompt_tokens + usage.completion_tokens) == (Finish("length"), CONTEXT)


async def test_a_prompt_that_is_too_long_is_refused_with_both_numbers(adapter):
    for size, words in [(3000, f"{3000 + TEMPLATE_TOKENS} tokens"), (30_000_000, "at least 2307693 tokens")]:
        error = await refusal(adapter, "x" * size)
        assert (error.status, error.type) == (400, CONTEXT_LENGTH_EXCEEDED)
        assert words in error.message
        assert f"{CONTEXT} tokens" in error.message


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"extra": {"functions": []}}, "functions"),
        ({"stop": ["x" * 5000]}, "stop"),
        ({"messages": [UserMessage(content=[ImagePart("data:,")])]}, "messages"),
    ],
)
async def test_what_the_model_cannot_take_is_refused_even_before_it_is_installed(tmp_path, fields, param):
    async with local(tmp_path) as adapter:
        error = await refusal(adapter, **fields)
    assert (error.status, error.param) == (400, param)


async def test_an_unknown_model_lists_the_known_ones(adapter):
    error = await refusal(adapter, model="../smollm2-360m")
    assert error.code == ErrorCode.UNAVAILABLE_MODEL
    assert "local:granite-4.0-350m" in error.message


async def test_a_full_queue_refuses_and_frees_up_when_clients_leave(adapter):
    async def endless():
        async for _ in adapter.chat(request(max_tokens=None, n=128)):
            pass

    clients = [asyncio.create_task(endless()) for _ in range(MAX_OPEN_REQUESTS)]
    await asyncio.sleep(0)
    error = await refusal(adapter)
    assert error.code == ErrorCode.RATE_LIMITED
    assert error.retry_after
    await until(lambda: adapter.status().state == "ready")
    for client in clients:
        client.cancel()
    await asyncio.wait(clients)
    async with asyncio.timeout(30):
        assert text_of(await reply(adapter))


@pytest.mark.parametrize("damage", ["missing", "cut", "altered"])
async def test_a_damaged_model_says_what_to_do_and_works_once_mended(adapter, tiny_models, damage):
    weights = tiny_models / DEFAULT_MODEL / "model.onnx.data"
    intact = weights.read_bytes()
    weights.unlink()
    if damage != "missing":
        weights.write_bytes(intact[:1000] if damage == "cut" else intact[::-1])
    assert adapter.status().state == ("installed" if damage == "altered" else "failed")
    error = await refusal(adapter)
    assert (error.code, adapter.status().state) == (ErrorCode.UNAVAILABLE_MODEL, "failed")
    assert str(weights.parent) in error.message
    assert "Delete that folder" in error.message
    weights.write_bytes(intact)
    assert text_of(await reply(adapter))
