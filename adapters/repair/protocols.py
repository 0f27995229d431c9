"""This module says what each built-in protocol can express, whichever model is behind it."""

from msgspec import Struct
from msgspec.structs import replace

from adapters.request import AssistantMessage, SystemMessage, ToolMessage, UserMessage

_PORTABLE_ID = "[A-Za-z0-9_-]{1,64}"


class Traits(Struct, frozen=True, kw_only=True):
    """This class holds the limits of one protocol. A `Profile` holds those of one model."""

    is_plugin: bool = False
    """A plugin's backend gets every kind of part and tool that it did in version 0.1.0, and decides about them."""
    takes_extra: bool = False
    """True means that the protocol is Chat Completions, and so carries whatever is in `extra`."""
    media_roles: tuple[type, ...] = (UserMessage,)
    """Messages of these classes may hold images and documents."""
    takes_image_links: bool = True
    takes_documents: bool = True
    takes_document_links: bool = False
    max_documents: int | None = None
    """The documents of a request past this number are sent as their text."""
    has_error_flag: bool = False
    """True means that a tool's result can be marked as a failure."""
    takes_broken_arguments: bool = False
    """True means that an earlier call's arguments need not be a JSON object."""
    takes_reasoning_text: bool = False
    """True means that an earlier reply's reasoning can be sent back with no signature."""
    sealed_protocol: str | None = None
    """The protocol carries the `Sealed` state that has this name."""
    call_id_pattern: str | None = None
    """A call's id must match this regular expression. None leaves that to `Profile.tool_id_pattern`."""
    unique_call_ids: bool = True
    """True means that no two calls of a conversation may share an id. Those of one message never may."""
    takes_results_anywhere: bool = False
    """True means that a tool's result may stand anywhere after its call."""
    trims_prefill: bool = False
    """True means that a final assistant message may not end in white space."""
    min_output_tokens: int = 1
    foreign_fields: tuple[str, ...] = ()
    """The backend obeys these fields, although they are native to another protocol."""
    foreign_fields_by_setting: dict[str, str] = {}
    """The backend obeys each of these too, for a model whose `Profile` sets the field of the key's name."""


# A server such as vLLM parses earlier arguments for its chat template, so Chat Completions gets no broken ones.
_CHAT_COMPLETIONS = Traits(takes_extra=True, takes_reasoning_text=True, sealed_protocol="openai", unique_call_ids=False)
_BRIDGE = Traits(takes_image_links=False, takes_documents=False, call_id_pattern="(?s).*", unique_call_ids=False)
_PLUGIN = Traits(
    is_plugin=True,
    takes_extra=True,
    media_roles=(SystemMessage, UserMessage, AssistantMessage, ToolMessage),
    has_error_flag=True,
    takes_broken_arguments=True,
    takes_reasoning_text=True,
    call_id_pattern="(?s).*",
    unique_call_ids=False,
)
_TRAITS_BY_PROTOCOL = {
    "openai": _CHAT_COMPLETIONS,
    "azure": _CHAT_COMPLETIONS,
    "responses": Traits(
        media_roles=(SystemMessage, UserMessage, ToolMessage),
        takes_document_links=True,
        takes_broken_arguments=True,
        sealed_protocol="responses",
        takes_results_anywhere=True,
        call_id_pattern=_PORTABLE_ID,
        min_output_tokens=16,
    ),
    "anthropic": Traits(
        media_roles=(UserMessage, ToolMessage),
        takes_document_links=True,
        has_error_flag=True,
        sealed_protocol="claude",
        call_id_pattern=_PORTABLE_ID,
        trims_prefill=True,
    ),
    "bedrock": Traits(
        media_roles=(UserMessage, ToolMessage),
        takes_image_links=False,
        max_documents=5,
        has_error_flag=True,
        sealed_protocol="claude",
        trims_prefill=True,
        foreign_fields_by_setting={"prompt_cache": "cache_control", "betas": "anthropic-beta"},
    ),
    "gemini": Traits(
        media_roles=(UserMessage, AssistantMessage, ToolMessage),
        takes_image_links=False,
        has_error_flag=True,
        sealed_protocol="gemini",
        call_id_pattern=_PORTABLE_ID,
    ),
    "ollama": Traits(
        takes_image_links=False,
        takes_documents=False,
        takes_reasoning_text=True,
        call_id_pattern="(?s).*",
        unique_call_ids=False,
    ),
    "local": replace(_BRIDGE, foreign_fields=("keep_alive", "truncate")),
    "windows-ai": _BRIDGE,
}


def find_traits(protocol: str) -> Traits:
    return _TRAITS_BY_PROTOCOL.get(protocol, _PLUGIN)
