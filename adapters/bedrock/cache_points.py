"""This module places the cache points of a Converse request: those of a Messages client, or else Hobgate's own.

https://docs.aws.amazon.com/bedrock/latest/userguide/prompt-caching.html
"""

from collections.abc import Iterator

from adapters.profile import Profile
from adapters.request import AssistantMessage, ChatRequest, Json, Native
from adapters.translate.claude import MESSAGES_PROTOCOL

MAX_CACHE_POINTS = 4
_MARK = "cache_control"


class CachePoints:
    """This class adds the cache points of one request. Give it the tools, the system text and the messages in order."""

    def __init__(self, request: ChatRequest, profile: Profile) -> None:
        self._request = request
        self._is_enabled = profile.prompt_cache
        self._may_last_an_hour = profile.hour_cache
        self._point_count = 0
        self._placed_marks = 0
        self._has_shortened_point = False

    def add_if_marked(self, blocks: list[Json], *natives: Native) -> None:
        """Add a cache point after the last block, if any of its native fields hold a `cache_control`."""
        marks = [mark for mark in map(_find_mark, natives) if mark]
        if not marks or not self._is_enabled:
            return
        if "cachePoint" in blocks[-1]:
            self._placed_marks += len(marks)
        elif self._point_count < MAX_CACHE_POINTS:
            self._placed_marks += len(marks)
            self._add(blocks, is_for_an_hour=marks[-1].get("ttl") == "1h")

    def finish(self, body: Json) -> list[str]:
        """Add the points that depend on the whole body, and return the names for `x-hobgate-dropped`."""
        if not self._is_enabled:
            return []
        # A mark on the request itself stands for one on its last block.
        self.add_if_marked(body["messages"][-1]["content"], self._request.native)
        if not self._point_count:
            self._add_own_points(body)
        dropped = []
        marks = [native for native in _list_native_fields(self._request) if _find_mark(native)]
        if self._placed_marks < len(marks):
            dropped.append(_MARK)
        if self._has_shortened_point:
            dropped.append(f"{_MARK}.ttl")
        return dropped

    def _add_own_points(self, body: Json) -> None:
        """Add a point after the tools, the system text and the last two user turns, as for Anthropic's own API."""
        user_turns = [message["content"] for message in body["messages"] if message["role"] == "user"]
        for blocks in (body.get("toolConfig", {}).get("tools"), body.get("system"), *user_turns[-2:]):
            if blocks:
                self._add(blocks, is_for_an_hour=False)

    def _add(self, blocks: list[Json], *, is_for_an_hour: bool) -> None:
        # Bedrock refuses a point directly after any document but a PDF.
        if "document" in blocks[-1] and blocks[-1]["document"]["format"] != "pdf":
            blocks.append({"text": "(End of the document.)"})
        point = {"type": "default"}
        if is_for_an_hour and self._may_last_an_hour:
            point["ttl"] = "1h"
        elif is_for_an_hour:
            self._has_shortened_point = True
        else:
            self._may_last_an_hour = False  # No point may outlast one before it.
        blocks.append({"cachePoint": point})
        self._point_count += 1


def _find_mark(native: Native) -> Json | None:
    mark = native.get(MESSAGES_PROTOCOL, {}).get(_MARK)
    return mark if isinstance(mark, dict) else None


def _list_native_fields(request: ChatRequest) -> Iterator[Native]:
    yield request.native
    yield from (tool.native for tool in request.tools)
    for message in request.messages:
        yield message.native
        if isinstance(message.content, list):
            yield from (part.native for part in message.content)
        if isinstance(message, AssistantMessage):
            yield from (call.native for call in message.tool_calls)
