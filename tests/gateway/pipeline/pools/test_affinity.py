"""A conversation stays with its member and its key, while requests that stand alone are spread."""

import itertools
import uuid

import pytest

from tests.support.openai_wire import call_chunk, completion, says, stream, tool, tool_call
from tests.support.pools import KEYS, NO_CACHE, by, failure, key_of, model_of, models_asked
from tests.support.provider import whole


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def places(provider):
    return [(model_of(asked), key_of(asked)) for asked in provider.requests]


def ask(gateway, name, *messages, **fields):
    response = gateway.chat(name, messages=messages, **fields)
    assert response.status_code == 200, response.text
    return response.headers["x-hobgate-model"]


def send_turn(gateway, dialect, texts, is_streamed):
    """Send a history of alternating texts to the pool `keyed`."""
    roles = itertools.cycle(("user", "model" if dialect == "gemini" else "assistant"))
    messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]
    body = {"model": "keyed", "stream": is_streamed}
    contents = [{"role": message["role"], "parts": [{"text": message["content"]}]} for message in messages]
    method = "streamGenerateContent?alt=sse" if is_streamed else "generateContent"
    path, body = {
        "chat": ("/v1/chat/completions", body | {"messages": messages}),
        "messages": ("/v1/messages", body | {"messages": messages, "max_tokens": 9}),
        "responses": ("/v1/responses", body | {"input": messages}),
        "ollama": ("/api/chat", body | {"messages": messages}),
        "gemini": (f"/v1beta/models/keyed:{method}", {"contents": contents}),
    }[dialect]
    assert gateway.http.post(path, json=body).status_code == 200


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("dialect", ["chat", "messages", "responses", "ollama", "gemini"])
def test_conversations_that_open_alike_each_stay_with_their_member_and_key(pools, provider, dialect, is_streamed):
    provider.answer(lambda asked: says(f"I am {model_of(asked)}{key_of(asked)}.")(asked))
    histories = [["Hello"] for _ in range(3)]
    for _ in range(3):
        for history in histories:
            send_turn(pools, dialect, history, is_streamed)
            history += ["I am {}{}.".format(*places(provider)[-1]), "Go on"]
        histories.reverse()
    first_turns = places(provider)[:3]
    assert len(set(first_turns)) == 3
    assert places(provider) == [*first_turns, *reversed(first_turns), *first_turns]


@pytest.mark.parametrize("is_streamed", [False, True])
def test_tool_loops_that_differ_only_in_their_calls_ids_are_told_apart(pools, provider, is_streamed):
    ids = [f"call_{uuid.uuid4().hex}" for _ in range(2)]
    whole_calls = [whole(completion(None, "tool_calls", tool_calls=[tool_call(id, "f")])) for id in ids]
    streamed_calls = [stream(call_chunk(0, id, "f", "{}"), finish="tool_calls") for id in ids]
    provider.answer(*(streamed_calls if is_streamed else whole_calls), says("Done"))
    fields = {"tools": [tool("f")], "stream": is_streamed}
    members = [ask(pools, "pair", user("Work"), **fields) for _ in ids]
    assert len(set(members)) == 2
    for id, member in reversed(list(zip(ids, members, strict=True))):
        call = {"role": "assistant", "tool_calls": [tool_call(id, "f")]}
        result = {"role": "tool", "tool_call_id": id, "content": "ok"}
        assert ask(pools, "pair", user("Work"), call, result, **fields) == member


def test_a_stored_response_is_continued_where_it_was_made(pools, provider):
    provider.answer(says("Stored"))
    previous = None
    for text in ("Remember this", "And this", "And that"):
        previous = pools.sdk.responses.create(model="keyed", input=text, previous_response_id=previous).id
    assert len(set(places(provider))) == 1


def test_requests_that_share_only_a_system_prompt_and_examples_are_spread(pools, provider):
    provider.answer(says("positive"))
    examples = [{"role": "system", "content": "Classify."}, user("Lovely"), assistant("positive")]
    for number in range(4):
        ask(pools, "pair", *examples, user(f"Review {number}"))
    assert sorted(models_asked(provider)) == ["a", "a", "b", "b"]


def test_a_conversation_is_found_though_the_client_rewrites_part_of_it(pools, provider):
    long_reply = " ".join(f"word{number}" for number in range(300))
    provider.answer(whole(completion(long_reply)))
    member = ask(pools, "even", user("With context. Why?"))
    assert ask(pools, "even", user("With context. Why?"), assistant("A summary"), user("So?")) == member
    system = {"role": "system", "content": "It is noon now."}
    assert ask(pools, "even", system, user("Why?"), assistant(f"\n{long_reply} "), user("So?")) == member


def test_a_conversation_moves_when_its_member_fails_and_then_stays(pools, provider):
    provider.answer(says("Hi"))
    history = [user("Begin")]
    assert ask(pools, "failing", *history) == "lab:frail"
    provider.answer(failure(500), says("Hi"))
    for _ in range(3):
        history += [assistant("Hi"), user("More")]
        assert ask(pools, "failing", *history) == "lab:sturdy"


def signatures_in(asked):
    contents = [message["content"] for message in asked.json["messages"] if message["role"] == "assistant"]
    return [block["signature"] for content in contents for block in content if "signature" in block]


def test_a_conversation_goes_on_where_its_signed_thinking_is_refused(pools, provider):
    down = set()

    def think_and_call(asked):
        model = model_of(asked)
        if model in down:
            return failure(500)
        if set(signatures_in(asked)) - {model}:
            return failure(400, "messages.1.content.0: Invalid `signature` in `thinking` block")
        thinking = {"type": "thinking", "thinking": "Hm.", "signature": model}
        call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": "look", "input": {}}
        usage = {"input_tokens": 1, "output_tokens": 1}
        return whole({"type": "message", "content": [thinking, call], "stop_reason": "tool_use", "usage": usage})

    history = [user("Look around")]

    def take_turn():
        """Return the signatures that the model was given, and add its call and a result to the history."""
        tools = [{"name": "look", "input_schema": {"type": "object"}}]
        body = {"model": "thinking", "max_tokens": 9, "messages": history, "tools": tools}
        response = pools.http.post("/v1/messages", json=body)
        assert response.status_code == 200, response.text
        content = response.json()["content"]
        history.extend([assistant(content), user([{"type": "tool_result", "tool_use_id": content[1]["id"]}])])
        return signatures_in(provider.requests[-1])

    provider.answer(think_and_call)
    assert [take_turn(), take_turn()] == [[], ["claude-haiku-4-5"]]
    down.add("claude-haiku-4-5")
    assert take_turn() == []
    history.extend([assistant([{"type": "text", "text": "Done."}]), user("Look again")])
    assert [take_turn(), take_turn()] == [[], ["claude-sonnet-4-5"]]

    asked_before = len(provider.requests)
    provider.answer(failure(400, "The signature is wrong."))
    response = pools.http.post("/v1/messages", json={"model": "thinking", "max_tokens": 9, "messages": history})
    assert (response.status_code, len(provider.requests) - asked_before) == (400, 3)


def test_a_conversation_leaves_a_key_that_rests(pools, provider, keyed):
    provider.answer(says("Hi"), by(key_of, {1: failure(429, retry_after=60)}))
    history = [user("Begin")]
    for _ in range(4):
        ask(pools, f"{keyed}:m", *history)
        history += [assistant("Hi"), user("More")]
    assert [key for _, key in places(provider)] == [1, 1, 2, 2, 2]


@pytest.mark.parametrize(("name", "second_turn"), [("plain", "lab:first"), ("sticky", "lab:second")])
def test_a_plain_list_returns_to_its_first_member_and_an_ordered_pool_does_not(pools, provider, name, second_turn):
    provider.answer(failure(500), says("Hi"))
    assert ask(pools, name, user("Begin")) == "lab:second"
    assert ask(pools, name, user("Begin"), assistant("Hi"), user("More")) == second_turn


def test_a_conversation_keeps_its_place_across_workers_and_a_restart(start_gateway, lab, provider):
    provider.answer(says("Hi"))
    config = f'{lab}key_pool = {list(KEYS)}\n{NO_CACHE}[aliases]\npool.models = ["lab:a", "lab:b", "lab:c"]'
    history = [user("A private opening")]
    gateway = start_gateway(config=config, env=KEYS)
    ask(gateway, "pool", user("Another conversation"))
    ask(gateway, "pool", *history)
    gateway.stop()
    gateway = start_gateway("--workers", 2, env=KEYS)
    for _ in range(12):
        history += [assistant("Hi"), user("More")]
        ask(gateway, "pool", *history, headers={"connection": "close"})
    assert set(places(provider)[1:]) == {("b", 2)}
    stored = b"".join(path.read_bytes() for path in (gateway.home / "cache" / "conversations").glob("*.db*"))
    assert b"lab:b" in stored
    assert b"private" not in stored
    assert b"made-up" not in stored
