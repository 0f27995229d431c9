"""The real exchanges in ../shared/recorded, and what each one says, read without any of Hobgate's code."""

import json
from dataclasses import dataclass, field

import pytest

from tests.support.needs import SHARED, shared
from tests.support.provider import Reply

CONTENT_TYPES = {
    "json": "application/json",
    "sse": "text/event-stream",
    "ndjson": "application/x-ndjson",
    "eventstream": "application/vnd.amazon.eventstream",
}


@dataclass
class Exchange:
    folder: str
    entry: dict

    @property
    def body(self):
        return shared(f"recorded/{self.folder}/{self.entry['response']}").read_bytes()

    @property
    def request(self):
        return json.loads(shared(f"recorded/{self.folder}/{self.entry['request']}").read_bytes())

    @property
    def streamed(self):
        return self.entry["format"] != "json"

    @property
    def documents(self):
        if not self.streamed:
            return [json.loads(self.body)]
        lines = (line.removeprefix(b"data:").strip() for line in self.body.splitlines())
        return [json.loads(line) for line in lines if line.startswith(b"{")]

    def reply(self):
        return Reply([self.body], self.entry["status"], CONTENT_TYPES[self.entry["format"]])


@dataclass
class Said:
    text: str = ""
    reasoning: str = ""
    refusal: str = ""
    calls: list = field(default_factory=list)
    finish: str = ""
    usage: tuple = ()
    """Prompt, completion, cached and reasoning tokens."""

    @classmethod
    def in_reply(cls, reply):
        """What the official SDK made of our reply."""
        message, usage = reply.choices[0].message, reply.usage
        cached = getattr(usage.prompt_tokens_details, "cached_tokens", 0) or 0
        reasoning = getattr(usage.completion_tokens_details, "reasoning_tokens", 0) or 0
        return cls(
            text=message.content or "",
            reasoning=getattr(message, "reasoning_content", None) or "",
            refusal=message.refusal or "",
            calls=[(call.function.name, parsed(call.function.arguments)) for call in message.tool_calls or []],
            finish=reply.choices[0].finish_reason,
            usage=(usage.prompt_tokens, usage.completion_tokens, cached, reasoning),
        )


def parsed(arguments):
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def exchange(folder, name):
    entries = json.loads(shared(f"recorded/{folder}/index.json").read_bytes())
    return Exchange(folder, next(entry for entry in entries if entry["name"] == name))


def names(folder, keep=lambda entry: True):
    """Test parameters `(folder, name)`. Without the data there is one, on which `exchange` skips or fails."""
    index = SHARED / "recorded" / folder / "index.json"
    found = [entry["name"] for entry in json.loads(index.read_bytes()) if keep(entry)] if index.exists() else ["?"]
    return [pytest.param(folder, name, id=f"{folder}/{name}") for name in found]


def is_answer(entry):
    return entry["method"] == "POST" and entry["status"] == 200
