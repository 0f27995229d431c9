"""This module holds back one choice of a reply until its tool calls are known to be valid."""

from collections.abc import Iterator

from msgspec.structs import replace

from adapters.events import Event, Finish, TextDelta, ToolCallDelta, ToolCallStart
from adapters.reply import Choice
from adapters.request import ChatRequest, Sealed, ToolCall
from adapters.translate.calls import new_call_id
from adapters.translate.tools.scanner import Scanner


class PendingChoice:
    """This class collects one choice's events, and finds the tool calls that the model wrote as text.

    In a stream, text and reasoning pass at once. Tool calls, and all of an unstreamed reply, wait for `release`.
    """

    def __init__(self, request: ChatRequest, index: int) -> None:
        self.choice = Choice(index)
        """The choice holds everything that the model said, unchanged."""
        self.calls: list[ToolCall] = []
        self.text = ""
        """The text leaves out the tool calls that were written in it."""
        self._is_stream = request.options.stream
        self._allows_one_call = request.parallel_tool_calls is False
        self._scanner = Scanner(request.callable_tools) if request.callable_tools else None
        self._held_events: list[Event] = []

    def add(self, event: Event) -> Event | None:
        """Take the choice's next event, and return what may be passed on at once, if anything."""
        self.choice.events.append(event)
        if isinstance(event, TextDelta):
            if self._scanner:
                event = replace(event, text=self._scanner.feed(event.text))
            self.text += event.text
        is_empty_text = event == TextDelta("", self.choice.index)
        if is_empty_text or isinstance(event, ToolCallStart | ToolCallDelta):
            return None
        if self._is_stream and not isinstance(event, Sealed):
            return event
        self._held_events.append(event)
        return None

    async def finish(self, finish: Finish) -> None:
        """End the choice, and gather in `calls` its native tool calls, or else those that were written as text.

        A model that makes native calls knows how to, so any call in its text is only quoted.
        """
        self.choice.finish_reason = finish.reason
        self.calls = self.choice.tool_calls()
        if self._scanner:
            remaining_text = self._scanner.held_text
            if not self.calls:
                remaining_text, written_calls = await self._scanner.finish()
                self.calls = [replace(call, id=new_call_id()) for call in written_calls]
            if remaining_text:
                self.text += remaining_text
                self._held_events.append(TextDelta(remaining_text, self.choice.index))
        if self._allows_one_call:
            del self.calls[1:]

    def release(self) -> Iterator[Event]:
        """Yield the events that were held back, then the tool calls, and then the choice's `Finish`."""
        choice_index = self.choice.index
        yield from self._held_events
        for call_index, call in enumerate(self.calls):
            yield ToolCallStart(call_index, call.id, call.name, choice_index, call.kind, call.extra, call.native)
            yield ToolCallDelta(call_index, call.arguments, choice_index)
        reason = self.choice.finish_reason
        if self.calls and reason == "stop":
            reason = "tool_calls"
        yield Finish(reason, choice_index)
