"""This module completes a question such as "and for Spain?" with the earlier question that it varies."""

import re

from adapters.request import Message, UserMessage
from agent.text import suffixes_in
from agent.tools.tables import TABLE_SUFFIXES

MAX_FOLLOW_UP_CHARACTERS = 100
MAX_QUESTION_CHARACTERS = 1000
_FOLLOW_UP = re.compile(r"(and )?(what|how) about |and (just |only )?(for|in|by|per|the) ", re.IGNORECASE)


def complete_follow_up(task: str, earlier: list[Message]) -> str:
    """Return the task after the session's last whole question, if that names a table and the task only varies it."""
    if not _is_follow_up(task):
        return task
    said = (message.text for message in reversed(earlier) if isinstance(message, UserMessage))
    question = next((text for text in said if not _is_follow_up(text)), "")
    if len(question) > MAX_QUESTION_CHARACTERS or suffixes_in(question).isdisjoint(TABLE_SUFFIXES):
        return task
    return f"{question.rstrip('?.! ')}, {task}"


def _is_follow_up(text: str) -> bool:
    return len(text) <= MAX_FOLLOW_UP_CHARACTERS and bool(_FOLLOW_UP.match(text)) and not suffixes_in(text)
