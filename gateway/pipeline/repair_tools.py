"""This layer lets only valid tool calls through. A model that makes an invalid one is told why, and asked once more."""

from contextlib import aclosing
from dataclasses import dataclass

from msgspec.structs import replace

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Extra, Finish, Product, Start, Usage
from adapters.kinds import Request
from adapters.profile import Profile
from adapters.request import AssistantMessage, ChatRequest, Message, ToolCall, ToolChoice, UserMessage
from adapters.translate.tools.check import find_call_problem, find_json_problem
from adapters.translate.tools.prompt import format_call
from gateway.pipeline.pending_choice import PendingChoice
from gateway.pipeline.prompt_tools import uses_prompted_tools
from gateway.pipeline.relay import with_progress
from gateway.providers.provider import Provider

MAX_QUOTED_REPLY_CHARACTERS = 4000
"""A model that is asked again is shown at most this much of its invalid reply."""


@dataclass(frozen=True)
class RepairTools:
    """This layer checks tool calls and JSON replies against their schemas, where the profile or the request asks."""

    inner: Adapter
    provider: Provider

    def send(self, request: Request) -> Events:
        if isinstance(request, ChatRequest) and (request.tools or request.response_format):
            profile = self.provider.profile(request.model)
            if _needs_checking(request, profile):
                return _CheckedReply(self.inner, request, profile).events()
        return self.inner.send(request)


def _needs_checking(request: ChatRequest, profile: Profile) -> bool:
    """Return whether this layer must check the reply, or can leave that to the provider."""
    if request.response_format and profile.constrained:
        return True
    if not request.callable_tools:
        return False
    wants_repair = profile.repair_tools if request.repair_tools is None else request.repair_tools
    return wants_repair or profile.constrained or uses_prompted_tools(request, profile)


class _CheckedReply:
    """This class produces the reply to one request, and asks a second time for each choice that is invalid."""

    def __init__(self, inner: Adapter, request: ChatRequest, profile: Profile) -> None:
        self._inner = inner
        self._request = request
        self._is_strict = uses_prompted_tools(request, profile) or profile.constrained
        """If this is true, the gateway enforces `tool_choice` and `response_format`, since the provider does not."""
        self._total_usage: Usage | None = None

    async def events(self) -> Events:
        """Yield the valid reply, and then the usage of all attempts together."""
        # `Start` waits for the first output, so that a failure before that can still be an HTTP status.
        start: Start | None = None
        async with aclosing(self._attempt(self._request, retried_choice=None)) as events:
            async for event in events:
                if isinstance(event, Start):
                    start = event
                    continue
                if start:
                    yield start
                    start = None
                yield event
        if self._total_usage:
            yield self._total_usage

    async def _attempt(self, request: ChatRequest, retried_choice: int | None) -> Events:
        """Send the request, and yield each choice once it is valid.

        `retried_choice` is None for the first attempt. For a second, it is the index of the choice to be replaced.
        """
        is_retry = retried_choice is not None
        choices: dict[int, PendingChoice] = {}
        finishes: dict[int, Finish] = {}
        async with aclosing(self._inner.send(request)) as events:
            async for event in events:
                if isinstance(event, Usage):
                    self._add_usage(event)
                    continue
                if isinstance(event, Start | Product) or (isinstance(event, Extra) and event.level == "reply"):
                    # These events belong to the whole reply, and the client has those of the first attempt.
                    if not is_retry:
                        yield event
                    continue
                if is_retry:
                    event = replace(event, choice=retried_choice)
                if event.choice not in choices:
                    choices[event.choice] = PendingChoice(self._request, event.choice)
                if isinstance(event, Finish):
                    finishes[event.choice] = event
                    continue
                ready_event = choices[event.choice].add(event)
                if ready_event is not None:
                    yield ready_event
        # The call has left the provider's queue by now, so a reply that is slow to check keeps no other one waiting.
        for index, choice in choices.items():
            if index in finishes:
                await choice.finish(finishes[index])
            async with aclosing(self._release_or_retry(choice, is_retry=is_retry)) as events:
                async for event in events:
                    yield event

    def _add_usage(self, usage: Usage) -> None:
        if self._total_usage is None:
            self._total_usage = usage
        else:
            self._total_usage += usage

    async def _release_or_retry(self, choice: PendingChoice, *, is_retry: bool) -> Events:
        """Yield the rest of a valid choice. Ask again for an invalid one, or raise if it is too late for that."""
        request = self._request
        problem = await self._find_problem(choice)
        if not problem:
            for event in choice.release():
                yield event
            return
        if request.options.on_rejected:
            request.options.on_rejected(choice.calls)
        if is_retry:
            raise _invalid_reply(f"The model's reply was not valid, twice. {problem}")
        if request.options.stream and request.response_format and choice.text:
            # The client already has part of the invalid JSON, and a second attempt could only be added to it.
            raise _invalid_reply(f"The model's reply was not valid. {problem}")
        # The reply's headers are those of the first attempt, so the second reports no progress of its own.
        retry = with_progress(self._build_retry_request(choice, problem), None)
        async with aclosing(self._attempt(retry, retried_choice=choice.choice.index)) as events:
            async for event in events:
                yield event

    async def _find_problem(self, choice: PendingChoice) -> str | None:
        """Return what is wrong with the choice, in words for the model, or None if it can be released.

        A choice that was cut short is never asked for again. This method removes its invalid calls instead.
        """
        valid_calls: list[ToolCall] = []
        problems: list[str] = []
        for call in choice.calls:
            problem = await find_call_problem(call, self._request.callable_tools) if call.kind == "function" else None
            if not problem:
                valid_calls.append(call)
            elif problem not in problems:
                problems.append(problem)
        if choice.choice.finish_reason in ("length", "content_filter"):
            choice.calls = valid_calls
            return None
        if problems:
            return " ".join(problems)
        if self._is_strict and not choice.calls:
            return await self._find_text_problem(choice.text)
        return None

    async def _find_text_problem(self, text: str) -> str | None:
        """Return how a choice with no tool calls breaks `tool_choice` or `response_format`, or None if it does not."""
        request = self._request
        if request.tool_choice and request.tool_choice.mode == "required":
            return "A tool call is required, and there was none."
        if request.response_format:
            schema = request.response_format.schema or {"type": "object"}
            problem = await find_json_problem(text, schema, "response_format")
            if problem:
                return f"The answer does not fit its schema: {problem}"
        return None

    def _build_retry_request(self, choice: PendingChoice, problem: str) -> ChatRequest:
        """Return the request with two more messages: the invalid reply, and what was wrong with it.

        The invalid calls are quoted as text, since not every protocol's history can hold a call that is not JSON.
        """
        request = self._request
        lines = [choice.text, *map(format_call, choice.calls)]
        quoted_reply = "\n".join(lines).strip()[:MAX_QUOTED_REPLY_CHARACTERS]
        advice = "No call was run. Make every call again, corrected." if choice.calls else "Reply again, corrected."
        correction: list[Message] = [
            AssistantMessage(content=quoted_reply or "…"),
            UserMessage(content=f"{problem} {advice}"),
        ]
        called_names = list(dict.fromkeys(call.name for call in choice.calls))
        known_names = {tool.name for tool in request.callable_tools}
        tool_choice = request.tool_choice
        if self._is_strict and called_names and known_names.issuperset(called_names):
            # Requiring the same tools lets a backend constrain the second attempt to their schemas.
            tool_choice = ToolChoice("required", called_names)
        return replace(request, messages=[*request.messages, *correction], tool_choice=tool_choice, n=1)


def _invalid_reply(message: str) -> GatewayError:
    return GatewayError(ErrorCode.PARSE_ERROR, f"{message} Try again, or use a stronger model.")
