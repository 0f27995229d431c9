"""This module tells a session's next run what a stopped run had done.

A run stores its messages when its loop ends. One that was cancelled, or that failed unexpectedly, never gets that far,
so its messages are made from its trace.
"""

import msgspec

from adapters import jsontext
from adapters.request import AssistantMessage, Json, Message, ToolCall, ToolMessage, UserMessage
from agent.loop.acting import NO_OUTPUT
from agent.loop.history import to_task_message
from agent.text import truncate_middle
from agent.trace import Step
from gateway.jobs.records import JobEvent, JobRecord

MAX_RESULT_CHARACTERS = 4000
STOPPED_STATUSES = ("cancelled", "failed")
_CUT_OFF_RESULT = "The run was stopped during this call, so it may have been done in part."
_CLOSING_WORDS = {
    "cancelled": "(The user cancelled this run before it ended. What its calls had done was not undone.)",
    "failed": "(This run failed before it ended. What its calls had done was not undone.)",
}


def rebuild_messages(job: JobRecord, events: list[JobEvent]) -> list[Message]:
    """Return the run's task, its calls with their results, its questions, and a note of how it stopped."""
    messages: list[Message] = [to_task_message(job.request["task"], job.request.get("images", []))]
    unfinished_call = None
    for event in events:
        call_id = f"call_{job.id[-12:]}_{event.number}"
        if event.kind == "started":
            unfinished_call = (call_id, jsontext.decode(event.data))
        elif event.kind == "step":
            unfinished_call = None
            messages += _to_step_messages(call_id, msgspec.json.decode(event.data, type=Step))
    if unfinished_call:
        call_id, call = unfinished_call
        messages += _to_call_messages(call_id, call["tool"], call["arguments"], _CUT_OFF_RESULT)
    messages.append(AssistantMessage(content=_CLOSING_WORDS[job.status]))
    return messages


def _to_step_messages(call_id: str, step: Step) -> list[Message]:
    arguments = step.arguments or {}
    if step.tool:
        return _to_call_messages(call_id, step.tool, arguments, step.observation or NO_OUTPUT)
    if step.mode == "CLARIFY" and step.observation:
        return [AssistantMessage(content=arguments["question"]), UserMessage(content=step.observation)]
    return []


def _to_call_messages(call_id: str, tool: str, arguments: Json, result: str) -> list[Message]:
    return [
        AssistantMessage(tool_calls=[ToolCall(call_id, tool, jsontext.to_text(arguments))]),
        ToolMessage(call_id=call_id, content=truncate_middle(result, MAX_RESULT_CHARACTERS)),
    ]
