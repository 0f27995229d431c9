"""Generated conversations with a secret or a personal value in every text, from every dialect to every protocol.

No value may reach the provider, and the client must get what it gets with hiding off. The provider streams one
character at a time. CONVERSATION_SEEDS=200 makes a longer run.
"""

import base64
import json
import os
import re
from random import Random

import pytest
from stdnum import luhn

from tests.contract.conversations import delivery
from tests.contract.conversations.clients import first_function
from tests.contract.conversations.generator import CLOSED, Generator
from tests.contract.test_conversations import CLIENTS, WIRES_BY_PATH
from tests.support.made_up_keys import PREFIXED_FORMATS, make_jwt, make_key
from tests.support.recorded import Said

SEEDS = range(int(os.environ.get("CONVERSATION_SEEDS", 2)))
HIDE = {"x-hobgate-hide": "secrets,email,phone,card,iban,ssn,ip"}
TARGETS = {
    "openai:gpt-4.1": "",
    "openai:gpt-5-codex": "",
    "claude:claude-sonnet-4-6": "",
    "bedrock:us.anthropic.claude-sonnet-4-6-v1:0": "",
    "gemini:gemini-3-flash-preview": "",
    "ollama:qwen3:480b-cloud": "sight",
    "deepseek:deepseek-reasoner": "sight schemas",
}
MAX_REPEATED_VALUES = 3
MARKED = re.compile(r"\[\[ (.+?) \]\]")
PLACEHOLDER = re.compile(r"HIDDEN_[A-Z]+_[0-9a-f]{12}")


class Planter(Generator):
    """Puts a value where the generator would put a mark. The model repeats those in brackets, which no file has."""

    def __init__(self, random, lacks):
        super().__init__(random, lacks)
        self.values = []
        self._is_in_file = False

    def _file(self, kind):
        self._is_in_file = True
        file = super()._file(kind)
        self._is_in_file = False
        return file

    def _mark(self):
        self._marks += 1
        random = self._random
        digits = "".join(random.choices("123456789", k=14))
        value = random.choice(
            (
                make_key(random.choice(sorted(PREFIXED_FORMATS)), random),
                make_jwt(random),
                f"keeper{digits[:5]}@harbour-office.org",
                f"4{digits}{luhn.calc_check_digit(f'4{digits}')}",
                f"+44 20 7946 0{digits[:3]}",
                f"81.2.{digits[:2]}.{digits[2:4]}",
                "DE89 3704 0044 0532 0130 00",
            )
        )
        self.values.append(value)
        return value if self._is_in_file else f"[[ {value} ]]"


class RepeatingModel:
    """Answers with some of the marked values that it was sent, in its text, its reasoning and a call's arguments."""

    def __init__(self, conversation):
        self._conversation = conversation

    def __call__(self, asked):
        wire = next(wire for path, wire in WIRES_BY_PATH.items() if path in asked.path)
        stream = asked.json.get("stream") or "stream" in asked.path.rpartition("/")[2]
        values = MARKED.findall(json.dumps(asked.json))[:MAX_REPEATED_VALUES]
        arguments = {"text": 'H "' + "\n".join(values)}
        said = Said(" HID:".join(values) + " HIDDEN_", f"See {values[-1]} H", finish="stop", usage=(9, 5, 0, 1))
        name = self._find_tool_name(asked.json)
        if name:
            said.calls, said.finish = [(name, arguments)], "tool_calls"
        elif "answer" in self._conversation.settings:
            said.text = json.dumps(arguments)
        return wire.reply(said, stream)

    def _find_tool_name(self, body):
        conversation = self._conversation
        if conversation.settings.get("tool_choice") == "none" or all(tool.is_custom for tool in conversation.tools):
            return None
        described = [value for value in delivery.walk(body) if isinstance(value, dict) and "description" in value]
        return next((value["name"] for value in described if value["description"] == "First."), None)


def list_texts(body):
    """Yield every string of a request, and the content of each file in it."""
    for value in delivery.walk(body):
        if isinstance(value, str):
            yield value
            data = value.rpartition(",")[2]
            if len(data) % 4 == 0 and re.fullmatch(r"[A-Za-z0-9+/]+={0,2}", data):
                yield base64.b64decode(data).decode("latin-1")


def exchange(gateway, provider, client, conversation, target, headers, earlier_answer=None):
    path, body = client.write(conversation, target)
    if earlier_answer:
        client.extend(body, earlier_answer, "Done.")
    response = gateway.http.post(path, json=body, headers=headers)
    assert response.status_code == 200, f"{response.text}\n{target} was asked {json.dumps(body)}"
    lines = (line.removeprefix("data: ") for line in response.text.split("\n"))
    answer = client.read([json.loads(line) for line in lines if line.startswith("{")], conversation.stream)
    return response, answer, provider.sent


def without_values(sent, values):
    """Return a request as text, with one sign for every value and placeholder, and with no random id and no spaces."""
    text = PLACEHOLDER.sub("*", json.dumps(sent, ensure_ascii=False))
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, "*")
    return re.sub(r"(call|msg|toolu|fc)_\w{16,}", "ID", text).replace(" ", "")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dialect", CLIENTS)
def test_no_value_reaches_the_provider_and_the_client_cannot_tell(gateway, provider, dialect, target):
    client = CLIENTS[dialect]
    for seed in SEEDS:
        planter = Planter(Random(f"{dialect} {target} {seed}"), client.LACKS | set(TARGETS[target].split()))
        conversation = planter.conversation()
        conversation.stream = seed % 2 == 0
        conversation.messages[-1].parts.append(planter._text())
        if any(not tool.is_custom for tool in conversation.tools):
            first_function(conversation).mark = "First."
            first_function(conversation).schema = CLOSED
        provider.answer(RepeatingModel(conversation))
        arguments = (gateway, provider, client, conversation, target)

        plain_response, plain_answer, plain_sent = exchange(*arguments, {})
        response, answer, sent = exchange(*arguments, HIDE)
        _, _, sent_next = exchange(*arguments, HIDE, earlier_answer=answer)

        for body in (sent, sent_next):
            texts = "\n".join(list_texts(body))
            assert not [value for value in planter.values if value in texts], f"Seed {seed} sent {json.dumps(body)}"
        assert (answer.text, answer.calls) == (plain_answer.text, plain_answer.calls), f"Seed {seed}"
        assert any(value in answer.text for value in planter.values)
        assert "x-hobgate-hidden" in response.headers and "x-hobgate-hidden" not in plain_response.headers
        assert set(PLACEHOLDER.findall(json.dumps(sent))) == set(PLACEHOLDER.findall(json.dumps(sent_next)))
        if not any(file.kind != "image" for message in conversation.messages for file in message.files):
            assert without_values(sent, planter.values) == without_values(plain_sent, planter.values), f"Seed {seed}"
