"""Lets only valid tool calls through. A model that makes a wrong one is told why, and asked once more."""

from contextlib import aclosing
from dataclasses import dataclass

from msgspec.structs import replace

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Extra, Finish, Product, Start, Usage
from adapters.kinds import Request
from adapters.profile import Profile
from adapters.request import AssistantMessage, ChatRequest, Message, ToolChoice, UserMessage
from adapters.translate.tools.check import find_call_problem, find_json_problem
from adapters.translate.tools.prompt import format_call
from gateway.pipeline.pending_choice import PendingChoice
from gateway.pipeline.prompt_tools import is_prompted
from gateway.providers.provider import Provider

_LONGEST_ECHO = 4000


@dataclass(frozen=True)
class RepairTools:
    inner: Adapter
    provider: Provider

    def send(self, request: Request) -> Events:
        if isinstance(request, ChatRequest) and (request.tools or request.response_format):
            profile = self.provider.profile(request.model)
            repairs = profile.repair_tools if request.repair_tools is None else request.repair_tools
            checks_calls = request.callable_tools and (repairs or profile.constrained or is_prompted(request, profile))
            if checks_calls or (request.response_format and profile.constrained):
                return _Repair(self.inner, request, profile).events()
        return self.inner.send(request)


class _Repair:
    def __init__(self, inner: Adapter, request: ChatRequest, profile: Profile) -> None:
        self._inner = inner
        self._request = request
        self._is_prompted = is_prompted(request, profile)
        self._is_strict = self._is_prompted or profile.constrained
        """Whether `tool_choice` and `response_format` are ours to enforce, and not the provider's."""
        self._usage: Usage | None = None

    async def events(self) -> Events:
        # `Start` waits for the first output, so that a failure before it is still an HTTP status.
        start: Start | None = None
        async with aclosing(self._attempt(self._request, None)) as events:
            async for event in events:
                if isinstance(event, Start):
                    start = event
                    continue
                if start:
                    yield start
                    start = None
                yield event
        if self._usage:
            yield self._usage

    async def _attempt(self, request: ChatRequest, again: int | None) -> Events:
        """`again` is the choice that is being asked for a second time."""
        drafts: dict[int, PendingChoice] = {}
        finishes: dict[int, Finish] = {}
        async with aclosing(self._inner.send(request)) as events:
            async for event in events:
                if isinstance(event, Usage):
                    self._usage = self._usage + event if self._usage else event
                elif isinstance(event, Start | Product) or (isinstance(event, Extra) and event.level == "reply"):
                    if again is None:
                        yield event
                else:
                    event = event if again is None else replace(event, choice=again)
                    draft = drafts.get(event.choice) or drafts.setdefault(
                        event.choice, PendingChoice(self._request, event.choice)
                    )
                    if isinstance(event, Finish):
                        finishes[event.choice] = event
                    else:
                        for ready in draft.add(event):
                            yield ready
        # The provider's slot is free by now, so a reply that is slow to check keeps no other request waiting.
        for choice, draft in drafts.items():
            if choice in finishes:
                await draft.close(finishes[choice])
            if not (problem := await self._problem(draft)):
                for ready in draft.release():
                    yield ready
                continue
            if request.options.on_rejected:
                request.options.on_rejected(draft.calls)
            if again is not None or (request.options.stream and draft.text and request.response_format):
                message = f"The model's reply was not valid{', twice' * (again is not None)}. {problem}"
                raise GatewayError(ErrorCode.PARSE_ERROR, f"{message} Try again, or use a stronger model.")
            async with aclosing(self._attempt(self._asked_again(draft, problem), choice)) as second:
                async for event in second:
                    yield event

    async def _problem(self, draft: PendingChoice) -> str | None:
        request = self._request
        tools = request.callable_tools
        problems = [await find_call_problem(call, tools) if call.kind == "function" else None for call in draft.calls]
        if draft.choice.finish_reason in ("length", "content_filter"):
            draft.calls = [call for call, problem in zip(draft.calls, problems, strict=True) if not problem]
            return None
        if draft.calls or not self._is_strict:
            return " ".join(dict.fromkeys(filter(None, problems))) or None
        if request.tool_choice and request.tool_choice.mode == "required":
            return "A tool call is required, and there was none."
        if wanted := request.response_format:
            problem = await find_json_problem(draft.text, wanted.schema or {"type": "object"}, "response_format")
            return problem and f"The answer does not fit its schema: {problem}"
        return None

    def _asked_again(self, draft: PendingChoice, problem: str) -> ChatRequest:
        """The failed turn is told in words, since a call that is not JSON cannot go in every protocol's history."""
        request = self._request
        said = "\n".join([draft.text, *map(format_call, draft.calls)]).strip()[:_LONGEST_ECHO]
        advice = "No call was run. Make every call again, corrected." if draft.calls else "Reply again, corrected."
        turns: list[Message] = [AssistantMessage(content=said or "…"), UserMessage(content=f"{problem} {advice}")]
        names = list(dict.fromkeys(call.name for call in draft.calls))
        choice = request.tool_choice
        if self._is_strict and names and set(names) <= {tool.name for tool in request.callable_tools}:
            choice = ToolChoice("required", names)  # Which lets a backend constrain the second try.
        return replace(request, messages=[*request.messages, *turns], tool_choice=choice, n=1)
