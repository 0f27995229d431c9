"""A request in the form that is kept and compared: without secrets, and without what varies between runs."""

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

MASKED, REDACTED = "<masked>", "[redacted]"
_KEY = re.compile(
    r"\b(?:sk-|xai-|gsk_|hg_|hf_|gh[pousr]_|github_pat_|AIza|A[KS]IA)[\w-]{16,}|(?<=Bearer )[\w.~+/=-]{16,}"
)
_SECRET_FIELD = re.compile(r"(api[_-]?key|authorization|secret|password|[_-]token)$", re.IGNORECASE)
_RUN_ID = re.compile(r"\b(run|session)_[0-9a-f]{24}\b")
_DATA_URL = re.compile(r"data:[^,]{0,100};base64,")


@dataclass(frozen=True)
class RequestNormalizer:
    redact: Callable[[str], str]
    folders: Mapping[str, str]
    """What stands for each of this machine's folders in the agent's requests."""

    @classmethod
    def of(cls, settings: Settings, redact: Callable[[str], str]) -> "RequestNormalizer":
        named = {settings.home.resolve(): "<home>", settings.workspace.resolve(): "<workspace>"}
        innermost_first = sorted(named, key=lambda folder: -len(folder.parts))
        return cls(redact, {str(folder): named[folder] for folder in innermost_first if folder.name})

    def request(self, request: Request) -> Json:
        document: Json = msgspec.to_builtins(
            msgspec.structs.replace(request, options=CallOptions()), builtin_types=[bytes], order="deterministic"
        )
        document.pop("options", None)
        for fields in (document.get("extra", {}), *document.get("native", {}).values()):
            for label in METADATA_FIELDS:
                fields.pop(label, None)
        document["native"] = {owner: fields for owner, fields in document.get("native", {}).items() if fields}
        _number_calls(document.get("messages", ()))
        document = {name: value for name, value in document.items() if value != {}}
        clean = (lambda text: self._portable(_digested(text))) if request.options.by_agent else _digested
        return self.without_secrets(_each_text(document, lambda name, text: clean(text)))

    def without_secrets(self, document: Json) -> Json:
        def cleaned(name: str, text: str) -> str:
            return REDACTED if _SECRET_FIELD.search(name) else _KEY.sub(REDACTED, self.redact(text))

        return dict(_each_text(document, cleaned))

    def _portable(self, text: str) -> str:
        for folder, name in self.folders.items():
            text = text.replace(folder, name).replace(json.dumps(folder)[1:-1], name)
        return _RUN_ID.sub(r"<\1>", text)


def masked(document: Json, patterns: Iterable[str]) -> Json:
    """Masking twice changes nothing. The names of kinds are left alone. This function blocks."""
    patterns = list(patterns)
    texts: list[str] = []

    def collect(name: str, text: str) -> str:
        if name != "type":
            texts.append(text)
        return text

    copy = dict(_each_text(document, collect))
    if not patterns:
        return copy
    try:
        replaced = iter(run_limited_blocking(replace_matches, texts, patterns, MASKED))
    except LimitExceeded as error:
        raise invalid_input(f"Masking a request {error}. Simplify the patterns of --mask.") from None
    return dict(_each_text(document, lambda name, text: text if name == "type" else next(replaced)))


def key_of(document: Json) -> str:
    return json.dumps(document, sort_keys=True, ensure_ascii=False)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _digested(text: str) -> str:
    """An image is not for reading."""
    head = _DATA_URL.match(text)
    return f"{head[0]}sha256:{digest(text[head.end() :].encode())}" if head else text


def _number_calls(messages: Iterable[Json]) -> None:
    numbers: dict[str, str] = {}
    for message in messages:
        for holder, name in [*((call, "id") for call in message.get("tool_calls", ())), (message, "call_id")]:
            if name in holder:
                holder[name] = numbers.setdefault(holder[name], f"call_{len(numbers) + 1}")


def _each_text(node: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    if isinstance(node, dict):
        return {key: _each_text(value, change, key) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_each_text(value, change, name) for value in node]
    if isinstance(node, bytes):
        return f"sha256:{digest(node)}"
    return change(name, node) if isinstance(node, str) else node
