"""This module puts a request in the form that is recorded and compared: no secrets, and nothing that varies by run."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from adapters.errors import invalid_input
from adapters.kinds import Request
from adapters.limited import LimitExceeded, run_limited_blocking
from adapters.request import CallOptions, Json
from adapters.translate.fit import METADATA_FIELDS
from bridges.limited.patterns import replace_matches
from gateway.config.settings import Settings
from gateway.pipeline.recording.chat_form import restore_file_parts
from gateway.pipeline.recording.messages_form import remove_messages_form
from gateway.pipeline.recording.responses_form import remove_responses_form

MASKED = "<masked>"
REDACTED = "[redacted]"

_API_KEY = re.compile(
    r"\b(?:sk-|xai-|gsk_|hg_|hf_|gh[pousr]_|github_pat_|AIza|A[KS]IA)[\w-]{16,}|(?<=Bearer )[\w.~+/=-]{16,}"
)
_SECRET_FIELD_NAME = re.compile(r"(api[_-]?key|authorization|secret|password|[_-]token)$", re.IGNORECASE)
_RUN_OR_SESSION_ID = re.compile(r"\b(run|session)_[0-9a-f]{24}\b")
_DATA_URL_HEADER = re.compile(r"data:[^,]{0,100};base64,")


@dataclass(frozen=True)
class RequestNormalizer:
    """This class turns a request into a JSON document that is the same on every run and on every machine."""

    redact: Callable[[str], str]
    folder_placeholders: Mapping[str, str]
    """This table holds the text that stands for each of this machine's folders in the agent's requests."""

    @classmethod
    def from_settings(cls, settings: Settings, redact: Callable[[str], str]) -> "RequestNormalizer":
        placeholders = {settings.home.resolve(): "<home>", settings.workspace.resolve(): "<workspace>"}
        # One folder may be inside the other, and must then be replaced first. A root, which has no name, is skipped.
        innermost_first = sorted(placeholders, key=lambda folder: len(folder.parts), reverse=True)
        return cls(redact, {str(folder): placeholders[folder] for folder in innermost_first if folder.name})

    def normalize(self, request: Request) -> Json:
        """Return the request without its options, metadata and secrets, with hashes for files and numbers for ids."""
        without_options = msgspec.structs.replace(request, options=CallOptions())
        document: Json = msgspec.to_builtins(without_options, builtin_types=[bytes], order="deterministic")
        document.pop("options", None)
        remove_responses_form(document)
        if request.options.anthropic_version is not None:
            remove_messages_form(document)
        restore_file_parts(document)
        _remove_metadata(document)
        _number_tool_calls(document.get("messages", ()))
        document = {name: value for name, value in document.items() if value != {}}

        def normalize_text(field_name: str, text: str) -> str:
            text = _hash_data_url(text)
            return self._replace_local_details(text) if request.options.by_agent else text

        return self.remove_secrets(_map_strings(document, normalize_text))

    def remove_secrets(self, document: Json) -> Json:
        """Return a copy without the known secrets, anything that looks like a key, and the fields named as secrets."""

        def redact_text(field_name: str, text: str) -> str:
            if _SECRET_FIELD_NAME.search(field_name):
                return REDACTED
            return _API_KEY.sub(REDACTED, self.redact(text))

        return dict(_map_strings(document, redact_text))

    def _replace_local_details(self, text: str) -> str:
        """Put placeholders in the place of this machine's folders, and of the ids of runs and sessions."""
        for folder, placeholder in self.folder_placeholders.items():
            folder_inside_json = json.dumps(folder)[1:-1]
            text = text.replace(folder, placeholder).replace(folder_inside_json, placeholder)
        return _RUN_OR_SESSION_ID.sub(r"<\1>", text)


def apply_masks(document: Json, patterns: Iterable[str]) -> Json:
    """Return a copy of the document in which each match of a pattern is `MASKED`. This function blocks.

    Masking twice changes nothing. Fields named `type` are left alone, since they name the kinds of messages and parts.
    """
    patterns = list(patterns)
    texts: list[str] = []

    def collect_text(field_name: str, text: str) -> str:
        if field_name != "type":
            texts.append(text)
        return text

    copy = dict(_map_strings(document, collect_text))
    if not patterns:
        return copy
    # A user's pattern can take any time, so all the texts go together to a process that has limits.
    try:
        masked_texts = iter(run_limited_blocking(replace_matches, texts, patterns, MASKED))
    except LimitExceeded as error:
        raise invalid_input(f"Masking a request {error}. Simplify the patterns of --mask.") from None

    def substitute_text(field_name: str, text: str) -> str:
        return text if field_name == "type" else next(masked_texts)

    return dict(_map_strings(document, substitute_text))


def to_match_key(document: Json) -> str:
    """Return the text by which two normalized requests are compared."""
    return json.dumps(document, sort_keys=True, ensure_ascii=False)


def without_tools(document: Json) -> Json:
    """Return a normalized request without the tools that it offers, and without its choice among them."""
    return {name: value for name, value in document.items() if name not in ("tools", "tool_choice")}


def sha256_hex(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _hash_data_url(text: str) -> str:
    """Replace the content of a data URL by its hash, since nobody reads an image in base64. Other text is unchanged."""
    header = _DATA_URL_HEADER.match(text)
    if not header:
        return text
    content = text[header.end() :]
    return f"{header[0]}sha256:{sha256_hex(content.encode())}"


def _remove_metadata(document: Json) -> None:
    """Delete the fields that providers only file a request under, and each protocol that is left with no fields."""
    native = document.get("native", {})
    for fields in (document.get("extra", {}), *native.values()):
        for name in METADATA_FIELDS:
            fields.pop(name, None)
    document["native"] = {protocol: fields for protocol, fields in native.items() if fields}


def _number_tool_calls(messages: Iterable[Json]) -> None:
    """Replace the random ids of tool calls and their results by `call_1`, `call_2` and so on, in place."""
    numbered_ids: dict[str, str] = {}

    def number_for(call_id: str) -> str:
        return numbered_ids.setdefault(call_id, f"call_{len(numbered_ids) + 1}")

    for message in messages:
        for call in message.get("tool_calls", ()):
            call.pop("parts_after", None)  # Older recordings do not say where a call stood among the texts.
            if "id" in call:
                call["id"] = number_for(call["id"])
        if "call_id" in message:
            message["call_id"] = number_for(message["call_id"])


def _map_strings(node: Any, change: Callable[[str, str], str], field_name: str = "") -> Any:
    """Return a copy of a JSON value with `change(field_name, text)` for each string, and a hash for any bytes."""
    if isinstance(node, dict):
        return {name: _map_strings(value, change, name) for name, value in node.items()}
    if isinstance(node, list | tuple):
        return [_map_strings(value, change, field_name) for value in node]
    if isinstance(node, bytes):
        return f"sha256:{sha256_hex(node)}"
    if isinstance(node, str):
        return change(field_name, node)
    return node
