"""This module writes the text that another vendor's model reads in place of a block that only Anthropic knows."""

from collections.abc import Iterator
from typing import Any

from adapters import jsontext
from adapters.request import Json

MAX_NESTING_LEVELS = 8

# These blocks only direct Anthropic's servers, and say nothing that another model could use.
_SILENT_TYPES = ("fallback", "mcp_tool_listing")
# The results of all server tools keep what a reader can use under these names. Encrypted data has other names.
_READABLE_FIELDS = (
    "title",
    "url",
    "source",
    "context",
    "text",
    "content",
    "lines",
    "stdout",
    "stderr",
    "error_code",
    "error_message",
    "tool_references",
    "tabs",
)


def write_stand_in(block: Json) -> str | None:
    """Return a block's `OpaquePart.as_text`. The block's fields have not been checked, so they may be of any type."""
    block_type: str = block["type"]
    if block_type in _SILENT_TYPES:
        return ""
    if block_type in ("server_tool_use", "mcp_tool_use"):
        return f"(The tool {block.get('name')} was called with {jsontext.to_text(block.get('input'))}.)"
    if block_type in ("tool_addition", "tool_removal"):
        return _describe_tool_change(block)
    if block_type == "compaction":
        return _with_heading("This is a summary of the conversation so far:", block)
    if block_type.endswith("_tool_result"):
        return _with_heading("This is the tool's result:", block)
    if block_type in ("search_result", "tool_reference", "browser_state") or _is_document_of_text_blocks(block):
        return "\n".join(_find_texts(block))
    return None


def _describe_tool_change(block: Json) -> str:
    """Return a sentence about a tool that is added or withdrawn. A tool that only Anthropic can reach gets none."""
    match block.get("tool"):
        case {"type": "tool_reference", "name": name} | {"definition": {"name": name}}:
            verdict = "can now be called" if block["type"] == "tool_addition" else "can no longer be called"
            return f"The tool {name} {verdict}."
        case _:
            return ""


def _is_document_of_text_blocks(block: Json) -> bool:
    match block:
        case {"type": "document", "source": {"type": "content"}}:
            return True
        case _:
            return False


def _with_heading(heading: str, block: Json) -> str:
    texts = list(_find_texts(block))
    return "\n".join([heading, *texts]) if texts else ""


def _find_texts(value: Any, level: int = 0) -> Iterator[str]:
    """Yield the readable texts of a block and of the blocks within it."""
    if level > MAX_NESTING_LEVELS:
        return
    match value:
        case str() if value:
            yield value
        case list():
            for item in value:
                yield from _find_texts(item, level + 1)
        case {"type": "tool_reference", "tool_name": name}:
            yield f"The tool {name} is loaded, and can now be called."
        case {"type": "text", "data": str(text)}:
            yield text
        case {"type": "image"} | {"type": "base64"} | {"file_type": "image" | "pdf"}:
            yield "(A file that is not text was left out here.)"
        case dict():
            for name in _READABLE_FIELDS:
                yield from _find_texts(value.get(name), level + 1)
        case _:
            pass
