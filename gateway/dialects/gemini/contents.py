"""This module translates Gemini's `contents` into Hobgate's messages."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import chain, groupby

import msgspec
from msgspec.structs import replace

from adapters import jsontext
from adapters.gemini import PROTOCOL
from adapters.gemini.native import JSON_RESPONSE_NOTE
from adapters.request import (
    AssistantMessage,
    Json,
    Message,
    Part,
    Sealed,
    SystemMessage,
    TextPart,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from adapters.translate.claude.blocks import PROTOCOL as CLAUDE_PROTOCOL
from gateway.dialects.fields import Fields
from gateway.dialects.gemini import signatures
from gateway.dialects.gemini.parts import read_part, simplify_content, to_native
from gateway.dialects.gemini.spelling import to_standard_base64

_ROLES = {
    "": "user",
    "user": "user",
    "function": "user",
    "tool": "user",
    "model": "model",
    "assistant": "model",
    "system": "system",
}
# Clients put these on calls that have no signature: https://ai.google.dev/gemini-api/docs/thought-signatures
_PLACEHOLDER_SIGNATURES = ("skip_thought_signature_validator", "context_engineering_is_the_way_to_go")


def read_messages(fields: Fields) -> Iterator[Message]:
    """Read the request's `systemInstruction` and its `contents`."""
    system_parts = [read_part(part) for part in fields.take_object("systemInstruction").take_objects("parts")]
    if system_parts:
        yield SystemMessage(content=simplify_content(system_parts))
    calls = _CallRegister()
    for role, contents in groupby(fields.take_objects("contents"), _take_role):
        if role == "model":
            # The SDKs keep each chunk of a streamed reply as a content of its own.
            parts = chain.from_iterable(content.take_objects("parts") for content in contents)
            yield _ModelTurn(calls).read(parts)
        elif role == "system":
            for content in contents:
                yield SystemMessage(
                    content=simplify_content([read_part(part) for part in content.take_objects("parts")])
                )
        else:
            for content in contents:
                yield from _read_user_content(content, calls)


def _take_role(content: Fields) -> str:
    role = (content.take("role", str) or "").lower()
    if role not in _ROLES:
        raise content.error("role", "must be user or model")
    return _ROLES[role]


class _CallRegister:
    """This class gives each call an id, and finds the call that a response answers. Gemini makes ids optional."""

    def __init__(self) -> None:
        self._count = 0
        self._ids_by_client_id: dict[str, str] = {}
        self._ids_by_name: defaultdict[str, deque[str]] = defaultdict(deque)
        self._answered_ids: set[str] = set()

    def begin_turn(self) -> None:
        """Forget the order of earlier calls, since a response with no id answers the latest turn that has calls."""
        self._ids_by_name.clear()
        self._answered_ids.clear()

    def add(self, name: str, client_id: str | None, carried_id: str | None) -> str:
        """Note a call, and return its id. `carried_id` is the id that Hobgate put in the call's signature."""
        self._count += 1
        call_id = carried_id or client_id or f"call_{self._count}"
        if client_id:
            self._ids_by_client_id[client_id] = call_id
        self._ids_by_name[name].append(call_id)
        return call_id

    def answer(self, name: str, client_id: str | None) -> str:
        """Return the id of the call with this id, or else of the first unanswered call to this function."""
        call_id = self._ids_by_client_id.get(client_id or "")
        waiting_ids = self._ids_by_name[name]
        while call_id is None and waiting_ids:
            waiting_id = waiting_ids.popleft()
            if waiting_id not in self._answered_ids:
                call_id = waiting_id
        if call_id is None:
            return client_id or name
        self._answered_ids.add(call_id)
        return call_id


def _read_user_content(content: Fields, calls: _CallRegister) -> Iterator[Message]:
    """Yield a tool message for each function response, and then one user message with all the other parts."""
    parts: list[Part] = []
    has_responses = False
    for part in content.take_objects("parts"):
        if part.peek("functionResponse") is not None:
            yield _read_function_response(part, calls)
            has_responses = True
        else:
            parts.append(read_part(part))
    if parts:
        yield UserMessage(content=simplify_content(parts))
    elif not has_responses:
        raise content.error("parts", "must hold at least one part")


def _read_function_response(part: Fields, calls: _CallRegister) -> ToolMessage:
    result = part.require_object("functionResponse")
    call_id = calls.answer(result.require("name", str), result.take("id", str))
    response = result.take("response", dict) or {}
    notes: Json = {}
    match response:
        case {"output": str(text)} | {"error": str(text)} if len(response) == 1 and text:
            pass
        case _:
            text = jsontext.to_text(response)
            notes[JSON_RESPONSE_NOTE] = True
    files = [read_part(file) for file in result.take_objects("parts")]
    return ToolMessage(
        call_id=call_id,
        content=simplify_content([TextPart(text), *files]),
        is_error=bool(response.get("error")),
        native=to_native(part.remaining(functionResponse=result) | notes),
    )


class _ModelTurn:
    """This class sorts the parts of one of the model's turns into content, calls, reasoning and signed state."""

    def __init__(self, register: _CallRegister) -> None:
        self._register = register
        self._parts: list[Part] = []
        self._unjoined_texts: list[str] = []
        self._calls: list[tuple[ToolCall, int]] = []
        """Each call is listed with the number of parts that came before it."""
        self._thoughts: list[str] = []
        self._sealed: list[Sealed] = []

    def read(self, parts: Iterator[Fields]) -> AssistantMessage:
        for part in parts:
            self._read_part(part)
        self._end_text()
        calls = [replace(call, parts_after=len(self._parts) - parts_before) for call, parts_before in self._calls]
        content: str | list[Part] | None = simplify_content(self._parts)
        if calls and not content:
            content = None
        reasoning = "".join(self._thoughts) or None
        if reasoning:
            self._sealed.insert(0, Sealed(PROTOCOL, {"thought": reasoning}))
        return AssistantMessage(content=content, tool_calls=calls, reasoning=reasoning, sealed=self._sealed)

    def _read_part(self, fields: Fields) -> None:
        signature, carried_id = self._take_signature(fields)
        # On any part but text, such as a draft of an image, `thought` stays among the native fields.
        is_thought = fields.peek("text") is not None and fields.take("thought", bool)
        if fields.peek("functionCall") is not None:
            self._read_call(fields, signature, carried_id)
            return
        part = read_part(fields, signature)
        if not isinstance(part, TextPart):
            self._end_text()
            self._parts.append(part)
        elif is_thought:
            self._thoughts.append(part.text)
            self._keep_loose_signature(signature)
        else:
            self._unjoined_texts.append(part.text)
            if part.native:
                self._end_text(part.native[PROTOCOL])

    def _take_signature(self, part: Fields) -> tuple[str | None, str | None]:
        """Return Gemini's own signature of a part, and the call's id if the signature is Hobgate's instead."""
        signature = part.take("thoughtSignature", str)
        if not signature or signature in _PLACEHOLDER_SIGNATURES:
            return None, None
        signature = to_standard_base64(signature)
        state = signatures.unpack(signature)
        if state is None:
            return signature, None
        self._sealed += [Sealed(CLAUDE_PROTOCOL, msgspec.to_builtins(block)) for block in state.thinking]
        return None, state.call_id

    def _read_call(self, part: Fields, signature: str | None, carried_id: str | None) -> None:
        self._end_text()
        if not self._calls:
            self._register.begin_turn()
        call = part.require_object("functionCall")
        name = call.require("name", str)
        call_id = self._register.add(name, call.take("id", str), carried_id)
        arguments = jsontext.to_text(call.take("args", dict) or {})
        native_fields = part.remaining(functionCall=call)
        if signature:
            native_fields["thoughtSignature"] = signature
        self._calls.append((ToolCall(call_id, name, arguments, native=to_native(native_fields)), len(self._parts)))

    def _end_text(self, native_fields: Json | None = None) -> None:
        """Join the pieces of text so far into one part. A stream ends its text with the piece that is signed."""
        native_fields = native_fields or {}
        text = "".join(self._unjoined_texts)
        self._unjoined_texts.clear()
        if text.strip():
            self._parts.append(TextPart(text, native=to_native(native_fields)))
        else:
            self._keep_loose_signature(native_fields.get("thoughtSignature"))

    def _keep_loose_signature(self, signature: str | None) -> None:
        """Keep a signature whose part is not sent on as it came."""
        if signature:
            self._sealed.append(Sealed(PROTOCOL, {"signature": signature}))
