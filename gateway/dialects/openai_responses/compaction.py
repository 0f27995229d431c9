"""This module compacts a conversation, by asking its model for a summary in an ordinary chat request.

OpenAI's own compaction is not used even for its models, because no other provider could read the result.
"""

from collections.abc import Callable

from msgspec.structs import replace

from adapters import jsontext, tokens
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Event, Extra, Finish, Start, TextDelta, Usage
from adapters.request import ChatRequest, Json, Tool, ToolChoice, UserMessage
from gateway.dialects.openai_responses.reply import ResponseWriter
from gateway.dialects.openai_responses.store import make_item_id
from gateway.dialects.openai_responses.summaries import encode_summary
from gateway.dialects.openai_responses.tools import ToolSet

MAX_KEPT_TOKENS = 20_000
"""A compacted conversation keeps its latest messages from the user up to this size. The summary covers the rest."""

_PROMPT = """Stop work on the task. This conversation is about to be replaced by your summary of it, from which you \
will go on. Write that summary now, as plain text, and call no tool. Say:
- what the user wants, with every requirement and preference that they gave
- what has been done, found and decided, and what was tried and failed
- the exact names, paths, commands, figures and errors that will be needed again
- what is left to do, beginning with the next step"""


def ends_in_trigger(items: list[Json]) -> bool:
    """Return whether the items ask for a compaction in place of an answer, as Codex does."""
    return bool(items) and items[-1].get("type") == "compaction_trigger"


def ask_for_summary(request: ChatRequest) -> ChatRequest:
    """Return the request for a summary. It keeps the functions, since some providers refuse their calls without them.

    The reply is not cached, so that a client that tries again after an empty summary can get a better one.
    """
    functions = [tool for tool in request.tools if isinstance(tool, Tool)]
    return replace(
        request,
        messages=[*request.messages, UserMessage(content=_PROMPT)],
        tools=list(functions),
        tool_choice=ToolChoice("none") if functions else None,
        response_format=None,
        options=replace(request.options, write_cache=False),
    )


def select_kept_items(items: list[Json]) -> list[Json]:
    """Return the items that stay beside the summary: instructions, declared tools and the user's latest messages."""
    kept = []
    user_tokens = 0
    for item in reversed(items):
        if item.get("type") not in (None, "message", "additional_tools") or item.get("role") == "assistant":
            continue
        if item.get("role") == "user":
            user_tokens += _estimate_tokens(item.get("content"))
            if user_tokens > MAX_KEPT_TOKENS:
                continue
        kept.append(item)
    return kept[::-1]


def _estimate_tokens(content: object) -> int:
    """Estimate a message's tokens. An image counts as an image, and not as its text in base64."""
    if not isinstance(content, list):
        return tokens.likely(tokens.measure_json(content))
    other_parts = [part for part in content if part.get("type") != "input_image"]
    return tokens.likely(tokens.measure_json(other_parts, images=len(content) - len(other_parts)))


class CompactionWriter(ResponseWriter):
    """This class writes a response whose only output is a `compaction` item with the model's text in it."""

    def __init__(
        self, echoed_fields: Json, tools: ToolSet, save: Callable[[Json], None] | None, *, streams: bool
    ) -> None:
        super().__init__(echoed_fields, tools, save, streams=streams)
        self._summary_pieces: list[str] = []

    def write(self, event: Event) -> bytes:
        if isinstance(event, TextDelta):
            self._summary_pieces.append(event.text)
        if isinstance(event, Start | Finish | Usage | Extra):
            return super().write(event)
        return b""

    def _on_finish(self) -> Json:
        """Add the item. A summary that is empty or cut off is a failure, since the client would lose its history."""
        summary = "".join(self._summary_pieces).strip()
        if not summary or self._finish_reason in ("length", "content_filter"):
            message = "The model wrote no complete summary of the conversation. Try again, or use another model."
            raise GatewayError(ErrorCode.PARSE_ERROR, message)
        item = self._output.open_item({"type": "compaction", "encrypted_content": encode_summary(summary)})
        item.close(item.fields)
        return super()._on_finish()


class CompactedConversationWriter(CompactionWriter):
    """This class writes the reply of `/v1/responses/compact`, which holds the kept items and then the compaction."""

    def __init__(self, kept_items: list[Json], tools: ToolSet) -> None:
        super().__init__({}, tools, None, streams=False)
        self._kept_items = kept_items

    def _on_finish(self) -> Json:
        response = super()._on_finish()
        kept_items = [self._to_output_item(item, index) for index, item in enumerate(self._kept_items, 1)]
        return {
            "id": response["id"],
            "object": "response.compaction",
            "created_at": response["created_at"],
            "output": kept_items + response["output"],
            "usage": response["usage"],
        }

    def _to_output_item(self, item: Json, index: int) -> Json:
        """Return an input item with the fields that an output item must have."""
        item = jsontext.without_nulls(item)
        if item.get("type") == "additional_tools":
            return {"id": make_item_id("at", self._response_id, index)} | item
        if isinstance(item["content"], str):
            item["content"] = [{"type": "input_text", "text": item["content"]}]
        return {"type": "message", "id": make_item_id("msg", self._response_id, index), "status": "completed"} | item
