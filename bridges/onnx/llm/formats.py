"""A family's tool format, and a conversation written in it."""

import json
import tomllib
from importlib.resources import files
from string import Template
from typing import Any, Literal

import msgspec

from bridges.protocol import Function, Invocation, Turn

Message = dict[str, Any]


class Example(msgspec.Struct):
    tool: Function
    request: str
    calls: list[dict[str, Any]] = []
    answer: str = ""


class ToolFormat(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    signs: list[str] = []
    """Text that the family's chat template holds. A format with signs leaves the tools to that template."""
    tools_in_message: bool = False
    """Whether the template reads them from the system message, and knows nothing of calls and results."""
    system: str = ""
    request: str = "$request"
    """For a template that knows no tools: the system message, and the last of the user's."""
    wraps_tools: bool = False
    examples: list[Example] = []

    opening: str = ""
    closing: str = ""
    separator: str | None = None
    """None if the family makes one call at a time."""
    arguments_key: str = "arguments"

    screen: Literal["likelihood", "question"] | None = None
    """How the tools that the request needs are picked, if the model is not to see them all."""
    needed_call_odds: float = 0
    """The log odds that the model must then give a call."""
    more_odds: float = 0
    """The log odds that it must give another call after one."""
    grounded: bool = False
    """Whether a further call must take its values from the request."""

    def written(self, calls: list[Invocation]) -> str:
        texts = [to_json({"name": call.name, self.arguments_key: call.arguments}) for call in calls]
        return self.opening + (self.separator or "\n").join(texts) + self.closing

    def messages(self, turns: list[Turn], tools: list[Function]) -> tuple[list[Message], list[Message]]:
        """The messages and the tools to give the chat template."""
        wrapped = [{"type": "function", "function": msgspec.to_builtins(tool)} for tool in tools]
        if self.signs and not self.tools_in_message:
            return [_native(turn) for turn in turns], wrapped
        system = "\n\n".join(turn.content for turn in turns if turn.role == "system")
        said = merge_user_messages([self._told(turn) for turn in turns if turn.role != "system"])
        if self.tools_in_message:
            return [{"role": "system", "content": system, "tools": to_json(msgspec.to_builtins(tools))}, *said], []
        listed = ", ".join(map(to_json, wrapped if self.wraps_tools else msgspec.to_builtins(tools)))
        if said and said[-1]["role"] == "user":
            said[-1]["content"] = Template(self.request).substitute(tools=listed, request=said[-1]["content"])
        system = f"{Template(self.system).substitute(tools=listed)}\n\n{system}".strip()
        return [{"role": "system", "content": system}, *self._examples(), *said], []

    def _told(self, turn: Turn) -> Message:
        if turn.role == "tool":
            return {"role": "user", "content": f"Result of {turn.name}: {turn.content}"}
        return {"role": turn.role, "content": self.written(turn.calls) if turn.calls else turn.content}

    def _examples(self) -> list[Message]:
        messages = []
        for example in self.examples:
            tools = to_json(msgspec.to_builtins(example.tool))
            answer = example.answer or self.written([Invocation(example.tool.name, call) for call in example.calls])
            request = Template(self.request).substitute(tools=tools, request=example.request)
            messages += [{"role": "user", "content": request}, {"role": "assistant", "content": answer}]
        return messages


FORMATS = msgspec.convert(
    tomllib.loads(files(__package__).joinpath("formats.toml").read_text("utf-8")), dict[str, ToolFormat]
)


def detect_format(template: str) -> ToolFormat:
    known = (form for form in FORMATS.values() if form.signs and all(sign in template for sign in form.signs))
    return next(known, FORMATS["plain"])


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def merge_user_messages(messages: list[Message]) -> list[Message]:
    """With the user's neighbouring messages as one."""
    result: list[Message] = []
    for message in messages:
        if result and result[-1]["role"] == message["role"] == "user":
            message = {"role": "user", "content": f"{result.pop()['content']}\n\n{message['content']}"}
        result.append(message)
    return result


def without_tools(turns: list[Turn]) -> list[Message]:
    """For an answer in words. A small model that sees a call in the history only writes it again."""
    if not any(turn.calls or turn.role == "tool" for turn in turns):
        return [{"role": turn.role, "content": turn.content} for turn in turns]
    messages, request, calls = [], "", list[Invocation]()
    for turn in turns:
        request, calls = turn.content if turn.role == "user" else request, turn.calls or calls
        if turn.role == "tool":
            call = next((call for call in calls if call.name == turn.name), Invocation(turn.name, {}))
            calls = [other for other in calls if other is not call]
            given = ", ".join(f"{name}={to_json(value)}" for name, value in call.arguments.items())
            messages.append({"role": "user", "content": f"Result of {call.name}({given}):\n{turn.content}"})
        elif not turn.calls:
            messages.append({"role": turn.role, "content": turn.content})
    if turns[-1].role == "tool":
        messages.append({"role": "user", "content": f"Using the results above, answer this: {request}"})
    return merge_user_messages(messages)


def _native(turn: Turn) -> Message:
    calls = [{"type": "function", "function": msgspec.to_builtins(call)} for call in turn.calls]
    given = {"tool_calls": calls, "name": turn.name}
    return {"role": turn.role, "content": turn.content, **{key: value for key, value in given.items() if value}}
