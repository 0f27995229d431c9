"""Generated conversations, from every dialect to every protocol. CONVERSATION_SEEDS=200 makes a longer run.

The strict provider must accept each request. Every text, file and setting must arrive, or be named as dropped. The
reply, sent back as history, must be accepted by the same model and by another.
"""

import copy
import json
import os
from dataclasses import dataclass, replace
from random import Random

import pytest

from tests.contract.conversations import delivery
from tests.contract.conversations.clients import chat_completions, first_function, gemini, messages, ollama, responses
from tests.contract.conversations.generator import EXAMPLE, Generator
from tests.contract.wires import chat_completions as chat_wire
from tests.contract.wires import converse, generate_content, ollama_native
from tests.contract.wires import messages as messages_wire
from tests.contract.wires import responses as responses_wire
from tests.support.recorded import Said

SEEDS = range(int(os.environ.get("CONVERSATION_SEEDS", 2)))
CLIENTS = {
    "chat": chat_completions,
    "responses": responses,
    "messages": messages,
    "ollama": ollama,
    "gemini": gemini,
}
WIRES_BY_PATH = {
    "/chat/completions": chat_wire.WIRE,
    "/responses": responses_wire.WIRE,
    "/messages": messages_wire.WIRE,
    "/converse": converse.WIRE,
    "enerateContent": generate_content.WIRE,
    "/api/chat": ollama_native.WIRE,
}
TARGETS = {
    "openai:gpt-4.1": "",
    "openai:gpt-5.6": "",
    "openai:gpt-5-codex": "",
    "claude:claude-sonnet-4-6": "",
    "claude:claude-haiku-4-5": "",
    "claude:claude-opus-5-6": "forcing",
    "bedrock:us.anthropic.claude-sonnet-4-6-v1:0": "",
    "bedrock:us.amazon.nova-pro-v1:0": "schemas",
    "bedrock:openai.gpt-oss-120b-1:0": "sight",
    "gemini:gemini-3-flash-preview": "",
    "gemini:gemini-2.5-flash": "",
    "ollama:qwen3:8b": "sight",
    "ollama:llama3.2": "sight",
    "deepseek:deepseek-reasoner": "sight schemas",
    "mistral:mistral-medium-latest": "",
    "groq:openai/gpt-oss-120b": "",
    "grok:grok-4": "",
    "openrouter:anthropic/claude-sonnet-4.6": "",
    "vllm:Qwen/Qwen3.5-9B": "",
    "llamacpp:gemma-3-12b-it": "custom_tools forcing strict",
    "lmstudio:devstral-small": "",
}
"""Each target, with what it truly cannot serve. Other tests show the 400 that such a request gets."""
FLAGS = ("effort", "answer", "tool_choice", "one_call", "strict", "cache", "hosted_tool")
RESULT = "It is high tide."


@dataclass
class Exchange:
    sent: dict
    dropped: list
    answer: object


class Session:
    """One client's requests about one conversation."""

    def __init__(self, gateway, provider, client, conversation):
        self._gateway = gateway
        self._provider = provider
        self._client = client
        self.conversation = conversation
        self.expected_calls = []
        provider.answer(self._reply)

    def send(self, target, conversation=None, earlier_answer=None):
        path, body = self._client.write(conversation or self.conversation, target)
        if earlier_answer:
            self._client.extend(body, earlier_answer, RESULT)
        self._provider.requests.clear()
        response = self._gateway.http.post(path, json=body)
        assert response.status_code == 200, f"{response.text}\n{target} was asked {json.dumps(body)}"
        lines = (line.removeprefix("data: ") for line in response.text.split("\n"))
        documents = [json.loads(line) for line in lines if line.startswith("{")]
        dropped = response.headers.get("x-hobgate-dropped", "").replace(" ", "").split(",")
        (asked,) = self._provider.requests
        return Exchange(asked.json, dropped, self._client.read(documents, self.conversation.stream))

    def _reply(self, asked):
        """Call a tool by the name under which the provider knows it, or answer in JSON."""
        wire = next(wire for path, wire in WIRES_BY_PATH.items() if path in asked.path)
        stream = asked.json.get("stream") or "stream" in asked.path.rpartition("/")[2]
        calls = self._choose_calls(asked.json)
        if calls:
            return wire.reply(Said("On it.", "Hm.", calls=calls, finish="tool_calls", usage=(9, 5, 0, 1)), stream)
        return wire.reply(Said(json.dumps(EXAMPLE), "Hm.", finish="stop", usage=(9, 5, 0, 1)), stream)

    def _choose_calls(self, body):
        self.expected_calls = []
        settings = self.conversation.settings
        if settings.get("tool_choice") == "none" or all(tool.is_custom for tool in self.conversation.tools):
            return []
        tool = first_function(self.conversation)
        objects = [value for value in delivery.walk(body) if isinstance(value, dict)]
        names = [value["name"] for value in objects if value.get("description") == tool.mark]
        count = 1 if "one_call" in settings or "tool_choice" in settings else 2
        self.expected_calls = [(tool.name, tool.example) for _ in names] * count
        return [(name, tool.example) for name in names] * count


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dialect", CLIENTS)
def test_a_conversation_arrives_intact_and_can_go_on(gateway, provider, dialect, target):
    client = CLIENTS[dialect]
    lacks = set(TARGETS[target].split())
    other_targets = [other for other in TARGETS if other != target and lacks.issuperset(TARGETS[other].split())]
    for seed in SEEDS:
        random = Random(f"{dialect} {target} {seed}")
        conversation = Generator(random, client.LACKS | lacks).conversation()
        session = Session(gateway, provider, client, conversation)

        first = session.send(target)
        losses = list(delivery.find_losses(conversation, first.sent, first.dropped))
        assert not losses, f"Seed {seed} lost {losses}, named {first.dropped}, and sent {json.dumps(first.sent)}"
        assert first.answer.calls == session.expected_calls
        assert first.answer.text in ("On it.", json.dumps(EXAMPLE))

        for next_target in (target, random.choice(other_targets)):
            later = session.send(next_target, earlier_answer=first.answer)
            assert json.dumps(later.sent).count(RESULT) == max(len(first.answer.calls), 1)
            assert not list(delivery.find_losses(conversation, later.sent, later.dropped))

        for flag, without_flag in list_variants(conversation):
            if not delivery.is_named(flag, first.dropped):
                assert session.send(target, without_flag).sent != first.sent, f"Seed {seed} lost the flag '{flag}'."


def list_variants(conversation):
    """Yield each flag, with the conversation without it. A flag arrived if the provider can tell the two apart."""
    settings = conversation.settings
    for flag in FLAGS:
        is_moot = flag in ("one_call", "strict") and settings.get("tool_choice") == "none"
        if flag in settings and not is_moot:
            yield flag, replace(conversation, settings={name: settings[name] for name in settings if name != flag})
    for index, message in enumerate(conversation.messages):
        if message.is_error:
            variant = copy.deepcopy(conversation)
            variant.messages[index].is_error = False
            yield "is_error", variant
