"""This module asks the model what to do next."""

from collections.abc import Callable

from msgspec import Struct

from adapters import request as chat
from adapters.errors import CONTEXT_LENGTH_EXCEEDED, GatewayError
from adapters.events import ReasoningDelta, RefusalDelta
from adapters.reply import Reply
from adapters.request import Json
from agent.loop.history import History
from agent.ports import Models
from agent.tools import Tool

MAX_LOCAL_ANSWER_TOKENS = 1024
_HISTORY_SHARES = (1, 0.5, 0.2, 0.05)
"""The shares of the history that are sent in turn, for as long as the model says that the prompt is too long."""


class Decision(Struct, frozen=True, kw_only=True):
    """This class holds one turn of the model: an answer, tool calls or an error. Each `decide` step stores one."""

    text: str = ""
    reasoning: str = ""
    calls: list[chat.ToolCall] = []
    is_cut: bool = False
    """True if the model's limit on output ended the reply."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    answered_by: str | None = None
    """The target that answered, which an alias does not tell. It is None in a step that version 0.1.0 stored."""
    error: tuple[str, str] | None = None
    """The gateway's code and message, if the model gave no decision."""


class Demand(Struct, frozen=True):
    """This class holds what a model's next reply must be."""

    must_call: bool = False
    answer_schema: Json | None = None
    """The schema that an answer must fit, if the model gives one in place of a call."""


async def ask_model(
    models: Models,
    model: str,
    history: History,
    tools: list[Tool],
    options: chat.CallOptions,
    on_text: Callable[[str], None],
    demand: Demand | None = None,
) -> Decision:
    """Send the history and the tools to the model, and return its decision. A failure is returned, and not raised."""
    demand = demand or Demand()
    offered_tools: list[chat.Tool | chat.OpaqueTool] = [
        chat.Tool(tool.name, tool.description, tool.parameters) for tool in tools
    ]
    # A small model can repeat itself until its context is full.
    max_tokens = MAX_LOCAL_ANSWER_TOKENS if models.profile(model).constrained else None
    for share in _HISTORY_SHARES:
        request = chat.ChatRequest(
            model=model,
            messages=history.fit_to_context(share),
            tools=offered_tools,
            tool_choice=chat.ToolChoice(mode="required") if demand.must_call else None,
            response_format=chat.ResponseFormat(demand.answer_schema) if demand.answer_schema else None,
            max_tokens=max_tokens,
            repair_tools=True,
            options=options,
        )
        try:
            reply = await models.complete(request, on_text)
        except GatewayError as error:
            failure = Decision(error=(error.code.value, error.message))
            if error.type != CONTEXT_LENGTH_EXCEEDED:
                break
        else:
            return _to_decision(reply)
    return failure


def _to_decision(reply: Reply) -> Decision:
    choice = reply.choices[0]
    usage = reply.usage
    return Decision(
        text=choice.text() or choice.text(RefusalDelta),
        reasoning=choice.text(ReasoningDelta),
        calls=choice.tool_calls(),
        is_cut=choice.finish_reason == "length",
        prompt_tokens=usage.prompt_tokens if usage else 0,
        completion_tokens=usage.completion_tokens if usage else 0,
        answered_by=reply.start.target,
    )
