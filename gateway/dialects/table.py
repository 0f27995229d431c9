"""This module lists the chat dialects, and finds the dialect of a request's path.

A new dialect's paths must also be described in `gateway/api/routes/chat.openapi.json`.
"""

import re
from dataclasses import replace

from msgspec import Struct
from starlette.routing import compile_path

from gateway.dialects import anthropic, gemini, ollama, openai_chat, openai_completions, openai_responses
from gateway.dialects.base import Dialect
from gateway.dialects.framing import SSE_CONTENT_TYPE
from gateway.dialects.overflow import is_overflow_for_codex

_STANDARD_KEY_HEADERS = (b"authorization", b"x-api-key")

OPENAI_CHAT = Dialect(
    paths=("/v1/chat/completions",),
    scope="chat",
    key_headers=_STANDARD_KEY_HEADERS,
    content_type=SSE_CONTENT_TYPE,
    read=openai_chat.read,
    error_body=openai_chat.error_body,
)
OPENAI_COMPLETIONS = replace(OPENAI_CHAT, paths=("/v1/completions",), read=openai_completions.read)
OPENAI_RESPONSES = Dialect(
    paths=("/v1/responses",),
    scope="chat",
    key_headers=_STANDARD_KEY_HEADERS,
    content_type=SSE_CONTENT_TYPE,
    read=openai_responses.read,
    error_body=openai_chat.error_body,
    wants_error_in_stream=is_overflow_for_codex,
    stores_responses=True,
)
OPENAI_COMPACTION = replace(OPENAI_RESPONSES, paths=("/v1/responses/compact",), read=openai_responses.read_compaction)
ANTHROPIC = Dialect(
    paths=("/v1/messages",),
    scope="chat",
    key_headers=_STANDARD_KEY_HEADERS,
    content_type=SSE_CONTENT_TYPE,
    read=anthropic.read,
    error_body=anthropic.error_body,
    path_prefixes=("/v1/messages",),
    request_id_headers=(b"request-id",),
)
GEMINI = Dialect(
    paths=gemini.method_paths("generateContent"),
    scope="chat",
    key_headers=(b"x-goog-api-key", *_STANDARD_KEY_HEADERS),
    content_type=SSE_CONTENT_TYPE,
    read=gemini.read,
    error_body=gemini.error_body,
    path_prefixes=("/v1beta/", "/v1alpha/", "/upload/"),
    other_paths=(
        *gemini.method_paths("countTokens"),
        *gemini.method_paths("embedContent"),
        *gemini.method_paths("batchEmbedContents"),
    ),
    key_parameter="key",
)
GEMINI_STREAMED = replace(
    GEMINI,
    paths=gemini.method_paths("streamGenerateContent"),
    read=gemini.read_streamed,
    path_prefixes=(),
    other_paths=(),
    choose_content_type=gemini.choose_content_type,
)
OLLAMA_CHAT = Dialect(
    paths=("/api/chat",),
    scope="chat",
    key_headers=_STANDARD_KEY_HEADERS,
    content_type=ollama.NDJSON_CONTENT_TYPE,
    read=ollama.read_chat,
    error_body=ollama.error_body,
    path_prefixes=("/api/",),
)
OLLAMA_GENERATE = replace(OLLAMA_CHAT, paths=("/api/generate",), read=ollama.read_generate, path_prefixes=())


class PathMatch(Struct, frozen=True):
    """This class says which dialect a path belongs to."""

    dialect: Dialect
    is_chat: bool
    """This flag is false for the dialect's `other_paths`, and for paths under its `path_prefixes`."""
    path_params: dict[str, str] = {}


class DialectTable:
    """This class holds the dialects, indexed by their paths."""

    def __init__(self, *rows: Dialect) -> None:
        self.rows = rows
        self._exact_paths: dict[str, PathMatch] = {}
        self._patterns: list[tuple[re.Pattern[str], Dialect, bool]] = []
        for dialect in rows:
            for path in dialect.paths + dialect.other_paths:
                is_chat = path in dialect.paths
                pattern, _, placeholders = compile_path(path)
                if placeholders:
                    self._patterns.append((pattern, dialect, is_chat))
                else:
                    self._exact_paths[path] = PathMatch(dialect, is_chat)

    def match(self, path: str) -> PathMatch | None:
        """Find the dialect that claims a path, trying exact paths, then paths with placeholders, then prefixes."""
        exact_match = self._exact_paths.get(path)
        if exact_match is not None:
            return exact_match
        for pattern, dialect, is_chat in self._patterns:
            pattern_match = pattern.match(path)
            if pattern_match:
                return PathMatch(dialect, is_chat, pattern_match.groupdict())
        for dialect in self.rows:
            if path.startswith(dialect.path_prefixes):
                return PathMatch(dialect, is_chat=False)
        return None

    def dialect_for(self, path: str) -> Dialect:
        """Return the dialect whose key headers and errors apply to a path. Hobgate's own routes follow OpenAI's."""
        path_match = self.match(path)
        return OPENAI_CHAT if path_match is None else path_match.dialect


DIALECTS = DialectTable(
    OPENAI_CHAT,
    OPENAI_COMPLETIONS,
    OPENAI_RESPONSES,
    OPENAI_COMPACTION,
    ANTHROPIC,
    GEMINI,
    GEMINI_STREAMED,
    OLLAMA_CHAT,
    OLLAMA_GENERATE,
)
