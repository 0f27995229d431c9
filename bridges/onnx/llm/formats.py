"""This module holds each model family's format for tools, and writes a conversation in it.

The formats `hermes`, `llama3` and `phi4` have not been tried with real weights.
"""

import json
import tomllib
from importlib.resources import files
from string import Template
from typing import Any, Literal

import msgspec

from bridges.protocol import Function, Invocation, Turn

Message = dict[str, Any]


class Example(msgspec.Struct):
    """An example is shown to a model that was trained on no format. It has either calls or an answer."""

    tool: Function
    request: str
    calls: list[dict[str, Any]] = []
    answer: str = ""


class ToolFormat(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """This class is one table of formats.toml."""

    signs: list[str] = []
    """The family's chat template holds each of these texts. A format with signs leaves the tools to that template."""
    tools_in_message: bool = False
    """If this is true, the template reads the tools from the system message, and knows no calls or results."""
    calls_in_content: bool = False
    """If this is true, the template shows the tools, but leaves earlier calls out unless they are in the text."""
    system: str = ""
    request: str = "$request"
    """For a template that knows no tools, `system` and `request` shape the system message and the user's last."""
    wraps_tools: bool = False
    examples: list[Example] = []

    opening: str = ""
    closing: str = ""
    separator: str | None = None
    """This text stands between two calls. It is None if the family makes one call at a time."""
    arguments_key: str = "arguments"

    call_odds: float = 0
    """The model makes a conversation's first call if its log odds of one are above this. Later, even odds do."""
    screen: Literal["likelihood", "question"] | None = None
    """This names the way to pick the tools that a request needs, if the model is not to see them all."""
    needed_call_odds: float = 0
    """Once screening has found a tool needed, the model calls if its log odds of a call are above this."""
    more_odds: float = 0
    """The model makes a further call if its log odds of one are above this."""
    grounded: bool = False
    """If this is true, a further call must take its values from the request."""

    def write_calls(self, calls: list[Invocation]) -> str:
        """Return the calls as the model would write them."""
        texts = [to_json({"name": call.name, self.arguments_key: call.arguments}) for call in calls]
        return self.opening + (self.separator or "\n").join(texts) + self.closing

    def write_conversation(self, turns: list[Turn], tools: list[Function]) -> tuple[list[Message], list[Message]]:
        """Return the messages and the tools to give the chat template."""
        bare_tools = msgspec.to_builtins(tools)
        wrapped_tools = [{"type": "function", "function": tool} for tool in bare_tools]
        if self.signs and not self.tools_in_message:
            return [self._to_native_message(turn) for turn in turns], wrapped_tools
        system = "\n\n".join(turn.content for turn in turns if turn.role == "system")
        messages = merge_user_messages([self._to_text_message(turn) for turn in turns if turn.role != "system"])
        if self.tools_in_message:
            return [{"role": "system", "content": system, "tools": to_json(bare_tools)}, *messages], []
        tool_list = ", ".join(map(to_json, wrapped_tools if self.wraps_tools else bare_tools))
        if messages and messages[-1]["role"] == "user":
            last = messages[-1]
            last["content"] = Template(self.request).substitute(tools=tool_list, request=last["content"])
        system = f"{Template(self.system).substitute(tools=tool_list)}\n\n{system}".strip()
        return [{"role": "system", "content": system}, *self._write_examples(), *messages], []

    def _to_native_message(self, turn: Turn) -> Message:
        """Write a turn for a template that knows tools."""
        message: Message = {"role": turn.role, "content": turn.content}
        if turn.name:
            message["name"] = turn.name
        if turn.calls and self.calls_in_content:
            message["content"] = f"{turn.content}\n{self.write_calls(turn.calls)}".lstrip()
        elif turn.calls:
            message["tool_calls"] = [{"type": "function", "function": msgspec.to_builtins(call)} for call in turn.calls]
        elif turn.role == "tool" and self.calls_in_content:
            message["content"] = f"<tool_response>\n{turn.content}\n</tool_response>"
        return message

    def _to_text_message(self, turn: Turn) -> Message:
        """Write a turn for a template that knows no calls or results."""
        if turn.role == "tool":
            return {"role": "user", "content": f"Result of {turn.name}: {turn.content}"}
        return {"role": turn.role, "content": self.write_calls(turn.calls) if turn.calls else turn.content}

    def _write_examples(self) -> list[Message]:
        messages = []
        for example in self.examples:
            tools = to_json(msgspec.to_builtins(example.tool))
            answer = example.answer or self.write_calls([Invocation(example.tool.name, call) for call in example.calls])
            request = Template(self.request).substitute(tools=tools, request=example.request)
            messages += [{"role": "user", "content": request}, {"role": "assistant", "content": answer}]
        return messages


FORMATS = msgspec.convert(
    tomllib.loads(files(__package__).joinpath("formats.toml").read_text("utf-8")), dict[str, ToolFormat]
)


def detect_format(template: str) -> ToolFormat:
    """Return the first format whose signs a chat template holds, or else the plain one."""
    for tool_format in FORMATS.values():
        if tool_format.signs and all(sign in template for sign in tool_format.signs):
            return tool_format
    return FORMATS["plain"]


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def merge_user_messages(messages: list[Message]) -> list[Message]:
    """Join the user's neighbouring messages into one, since many templates demand that roles alternate."""
    result: list[Message] = []
    for message in messages:
        if result and result[-1]["role"] == message["role"] == "user":
            message = {"role": "user", "content": f"{result.pop()['content']}\n\n{message['content']}"}
        result.append(message)
    return result


def without_tools(turns: list[Turn]) -> list[Message]:
    """Write a conversation for an answer in words. A small model that saw a call in it would only write that again."""
    if not any(turn.calls or turn.role == "tool" for turn in turns):
        return [{"role": turn.role, "content": turn.content} for turn in turns]
    messages = []
    request = ""
    unanswered: list[Invocation] = []
    for turn in turns:
        if turn.role == "user":
            request = turn.content
        if turn.calls:
            unanswered = turn.calls
        if turn.role == "tool":
            call = next((call for call in unanswered if call.name == turn.name), Invocation(turn.name, {}))
            unanswered = [other for other in unanswered if other is not call]
            arguments = ", ".join(f"{name}={to_json(value)}" for name, value in call.arguments.items())
            messages.append({"role": "user", "content": f"Result of {call.name}({arguments}):\n{turn.content}"})
        elif not turn.calls:
            messages.append({"role": turn.role, "content": turn.content})
    if turns[-1].role == "tool":
        messages.append({"role": "user", "content": f"Using the results above, answer this: {request}"})
    return merge_user_messages(messages)
