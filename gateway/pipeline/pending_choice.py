"""One choice of a reply whose tool calls are not yet known to be valid."""

from collections.abc import Iterator

from msgspec.structs import replace

from adapters.events import Event, Finish, TextDelta, ToolCallDelta, ToolCallStart
from adapters.reply import Choice
from adapters.request import ChatRequest, Sealed, ToolCall
from adapters.translate.calls import new_call_id
from adapters.translate.tools.scanner import Scanner


class PendingChoice:
    """In a stream, text and reasoning pass at once. Calls, and all of a whole reply, wait for `release`."""

    def __init__(self, request: ChatRequest, choice: int) -> None:
        self.choice = Choice(choice)
        """Everything that the model said, as it said it."""
        self.calls: list[ToolCall] = []
        self.text = ""
        """Without the calls that were written in it."""
        self._streams = request.options.stream
        self._is_single = request.parallel_tool_calls is False
        self._scanner = Scanner(request.callable_tools) if request.callable_tools else None
        self._held: list[Event] = []

    def add(self, event: Event) -> Iterator[Event]:
        self.choice.events.append(event)
        if isinstance(event, TextDelta):
            event = replace(event, text=self._scanner.feed(event.text)) if self._scanner else event
            self.text += event.text
        if isinstance(event, ToolCallStart | ToolCallDelta) or event == TextDelta("", self.choice.index):
            return
        if isinstance(event, Sealed) or not self._streams:
            self._held.append(event)
        else:
            yield event

    async def close(self, finish: Finish) -> None:
        rest, written = await self._scanner.finish() if self._scanner else ("", [])
        self.choice.finish_reason = finish.reason
        self.calls = self.choice.tool_calls() + [replace(call, id=new_call_id()) for call in written]
        if self._is_single:
            del self.calls[1:]
        if rest:
            self.text += rest
            self._held.append(TextDelta(rest, self.choice.index))

    def release(self) -> Iterator[Event]:
        choice, reason = self.choice.index, self.choice.finish_reason
        yield from self._held
        for index, call in enumerate(self.calls):
            yield ToolCallStart(index, call.id, call.name, choice, call.kind, call.extra)
            yield ToolCallDelta(index, call.arguments, choice)
        yield Finish("tool_calls" if self.calls and reason == "stop" else reason, choice)
