"""Asks the model what to do next."""

from collections.abc import Callable

from msgspec import Struct

from adapters import request as chat
from adapters.errors import CONTEXT_LENGTH_EXCEEDED, GatewayError
from adapters.events import ReasoningDelta, RefusalDelta
from agent.loop.history import History
from agent.ports import Models
from agent.tools import Tool

_LONGEST_LOCAL_ANSWER = 1024


class Decision(Struct, frozen=True, kw_only=True):
    text: str = ""
    reasoning: str = ""
    calls: list[chat.ToolCall] = []
    is_cut: bool = False
    prompt_tokens: int = 0
    completion_tokens: int = 0
    answered_by: str | None = None
    """The target that answered, which an alias does not tell. None in a step that version 0.1.0 stored."""
    error: tuple[str, str] | None = None
    """The gateway's code and message, if the model gave no decision."""


async def ask_model(
    models: Models,
    name: str,
    history: History,
    tools: list[Tool],
    options: chat.CallOptions,
    on_text: Callable[[str], None],
) -> Decision:
    offered: list[chat.Tool | chat.OpaqueTool] = [
        chat.Tool(tool.name, tool.description, tool.parameters) for tool in tools
    ]
    # A small model can repeat itself until its context is full.
    limit = _LONGEST_LOCAL_ANSWER if models.profile(name).constrained else None
    for share in (1, 0.5, 0.2, 0.05):
        request = chat.ChatRequest(
            model=name,
            messages=history.fitted(share),
            tools=offered,
            max_tokens=limit,
            repair_tools=True,
            options=options,
        )
        try:
            reply = await models.complete(request, on_text)
        except GatewayError as error:
            failure = Decision(error=(error.code.value, error.message))
            if error.type == CONTEXT_LENGTH_EXCEEDED:
                continue
            break
        choice, usage = reply.choices[0], reply.usage
        return Decision(
            text=choice.text() or choice.text(RefusalDelta),
            reasoning=choice.text(ReasoningDelta),
            calls=choice.tool_calls(),
            is_cut=choice.finish_reason == "length",
            prompt_tokens=usage.prompt_tokens if usage else 0,
            completion_tokens=usage.completion_tokens if usage else 0,
            answered_by=reply.start.target,
        )
    return failure
