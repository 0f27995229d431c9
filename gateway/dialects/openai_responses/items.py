"""This module translates the items of a Responses conversation into Hobgate's messages."""

from typing import Any

from adapters import jsontext
from adapters.request import Json, Message, SystemMessage, TextPart, ToolCall, ToolMessage, UserMessage
from adapters.responses.layout import TOOL_SEARCH, MessageLayout, to_native
from adapters.translate.custom_tools import to_arguments
from gateway.dialects.fields import Fields
from gateway.dialects.openai_responses.parts import read_content, read_part
from gateway.dialects.openai_responses.store import is_own_item_id
from gateway.dialects.openai_responses.summaries import read_summary
from gateway.dialects.openai_responses.tools import ClientTool, ToolSet
from gateway.dialects.openai_responses.turn import Turn


def take_input_items(fields: Fields) -> list[Json]:
    """Take the request's `input` as a list of items. A plain string is one message from the user."""
    if isinstance(fields.peek("input"), list):
        return [item.original() for item in fields.take_objects("input")]
    text = fields.take_either("input", str | list)
    if text is None:
        return []
    return [{"role": "user", "content": text}]


class Conversation:
    """This class reads items into `messages`, without changing the items, which may be stored.

    Reasoning, text and tool calls that follow each other become one assistant message. The tools that items declare
    are added to `tools`.
    """

    def __init__(self, earlier_items: list[Json], new_items: list[Json], tools: ToolSet) -> None:
        self.messages: list[Message] = []
        self.tool_items: list[tuple[int, Json]] = []
        self._tools = tools
        self._turn = Turn()
        for position, item in enumerate(earlier_items + new_items):
            # The earlier items get negative indexes, so that an error names a new item by its place in `input`.
            self._read_item(Fields(item, f"input[{position - len(earlier_items)}]").copy(), position)
        self._end_turn()

    def _read_item(self, item: Fields, position: int) -> None:
        if is_own_item_id(item.peek("id")):
            item.take("id", str)  # No provider knows an id that Hobgate made.
        original = item.original()
        item_type = item.copy().take("type", str) or "message"
        is_run_by_client = item.peek("execution") != "server" and item.peek("call_id") is not None
        match item_type:
            case "message":
                self._read_message(item)
            case "reasoning":
                self._turn.add_reasoning(item)
            case "function_call":
                arguments = item.take("arguments", str) or ""
                self._read_call(item, item_type, arguments.strip() or "{}")
            case "custom_tool_call":
                self._read_call(item, item_type, to_arguments(item.require("input", str)))
            case "tool_search_call" if is_run_by_client:
                query = item.take_either("arguments", dict | str) or {}
                item.take("execution", str)
                self._read_call(item, item_type, query if isinstance(query, str) else jsontext.to_text(query))
            case "function_call_output" if item.peek("call_id") is None and item.peek("name"):
                self._read_stand_in(item, f"A message from the tool {item.take('name', str)}:", "output", original)
            case "function_call_output" | "custom_tool_call_output":
                call_id = item.require("call_id", str)
                content, layout = read_content(item, "output")
                item.take("type", str)  # The type of a result follows from its call.
                self._add(ToolMessage(call_id=call_id, content=content, native=to_native(item.remaining(), layout)))
            case "tool_search_output":
                self._read_search_output(item, original, is_run_by_client=is_run_by_client)
            case "additional_tools":
                self._tools.add_from_item(item.take_objects("tools"))
                self.tool_items.append((position, original))
            case "agent_message":
                self._read_stand_in(item, f"A message from the agent {item.take('author', str)}:", "content", original)
            case _:
                self._read_other(item, item_type, original)

    def _read_message(self, item: Fields) -> None:
        role: Any = item.require("role", str)
        if item.peek("content") is None:
            raise item.error("content", "is required")
        if role == "assistant":
            self._turn.add_message(item)
            return
        if role not in ("user", "system", "developer"):
            raise item.error("role", "must be system, developer, user or assistant")
        content, layout = read_content(item, "content")
        native = to_native(item.remaining(), layout)
        if role == "user":
            self._add(UserMessage(content=content, native=native))
        else:
            self._add(SystemMessage(role=role, content=content, native=native))

    def _read_call(self, item: Fields, item_type: str, arguments: str) -> None:
        call_id = item.require("call_id", str)
        own_name = TOOL_SEARCH if item_type == "tool_search_call" else item.require("name", str)
        namespace = item.copy().take("namespace", str)
        name = self._tools.name_for(ClientTool(item_type, own_name, namespace))
        fields = item.remaining()
        if item_type == "custom_tool_call" or namespace or name != own_name:
            fields["name"] = own_name
        self._turn.add_call(ToolCall(call_id, name, arguments, native=to_native(fields)))

    def _read_search_output(self, item: Fields, original: Json, *, is_run_by_client: bool) -> None:
        """Offer the tools that a search found. The model is told only their names, since it now has them."""
        names = self._tools.add_from_item(item.take_objects("tools"))
        if not is_run_by_client:
            self._turn.add_opaque("tool_search_output", original)
            return
        text = f"You can now call these tools: {', '.join(names)}" if names else "No tools were found."
        native = to_native({}, MessageLayout(item=original))
        self._add(ToolMessage(call_id=item.require("call_id", str), content=text, native=native))

    def _read_stand_in(self, item: Fields, heading: str, field_name: str, original: Json) -> None:
        """Read an item that speaks to the model in no role. A model of another protocol reads it as the user's."""
        lines = [heading]
        unread_kinds: Json = {}
        if isinstance(item.peek(field_name), list):
            for fields in item.take_objects(field_name):
                part = read_part(fields.copy())
                if isinstance(part, TextPart):
                    lines.append(part.text)
                else:
                    unread_kinds[fields.peek("type")] = True
        else:
            lines.append(item.take_either(field_name, str | list) or "")
        self._add(UserMessage(content="\n".join(lines), native=to_native(unread_kinds, MessageLayout(item=original))))

    def _read_other(self, item: Fields, item_type: str, original: Json) -> None:
        """Read a compaction that Hobgate made. Any other item is kept as it came, for a Responses API."""
        summary = read_summary(item) if item_type == "compaction" else None
        if summary is None:
            self._turn.add_opaque(item_type, original)
        else:
            self._add(UserMessage(content=summary))

    def _add(self, message: Message) -> None:
        self._end_turn()
        self.messages.append(message)

    def _end_turn(self) -> None:
        message = self._turn.to_message()
        if message:
            self.messages.append(message)
        self._turn = Turn()
