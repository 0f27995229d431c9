"""This module undoes in a reply the repairs that the client would notice: new names, and custom tools as functions."""

from contextlib import aclosing

from msgspec.structs import replace

from adapters.base import Events
from adapters.events import Finish, ToolCallDelta, ToolCallStart
from adapters.repair.draft import Draft
from adapters.translate.custom_tools import to_input


def restore_reply(events: Events, draft: Draft) -> Events:
    """Return the reply's events, with each tool call in the form of the tool that the client offered."""
    if draft.original_names or draft.custom_tools:
        return _restore_calls(events, draft.original_names, draft.custom_tools)
    return events


async def _restore_calls(events: Events, original_names: dict[str, str], custom_tools: set[str]) -> Events:
    # A custom tool's input can be taken out of its arguments only at their end, so they are held by choice and call.
    held_arguments: dict[int, dict[int, list[str]]] = {}
    async with aclosing(events):
        async for event in events:
            match event:
                case ToolCallStart():
                    event = replace(event, name=original_names.get(event.name, event.name))
                    if event.name in custom_tools:
                        event = replace(event, kind="custom")
                        held_arguments.setdefault(event.choice, {})[event.index] = []
                case ToolCallDelta() if event.index in held_arguments.get(event.choice, ()):
                    held_arguments[event.choice][event.index].append(event.arguments)
                    continue
                case Finish():
                    for index, pieces in held_arguments.pop(event.choice, {}).items():
                        yield ToolCallDelta(index, to_input("".join(pieces)), event.choice)
                case _:
                    pass
            yield event
