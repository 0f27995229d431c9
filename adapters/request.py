"""This module defines a chat request in terms that belong to no vendor.

Two fields recur, and hold what the client sent that this vocabulary has no word for:

- `extra` holds unknown fields of a Chat Completions request. Only an adapter that speaks that protocol forwards them.
- `native` does the same for the clients' other protocols, under the name of the protocol.

The typed fields are the truth, because layers rewrite them. `extra` and `native` never repeat their text.

The names of these classes and of their fields are stored in sessions, the cache and recordings, so they cannot change.
"""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from msgspec import Struct

Json: TypeAlias = dict[str, Any]
"""This type stands for a JSON object."""
Native: TypeAlias = dict[str, Json]
"""This type maps the name of a protocol to fields that only that protocol understands."""


class Node(Struct, frozen=True, omit_defaults=True, tag=True):
    """This is the base of all requests and events. They are immutable, so change one with `msgspec.structs.replace`."""


class TextPart(Node, frozen=True):
    """This class holds a piece of text in a message."""

    text: str
    extra: Json = {}
    native: Native = {}


class ImagePart(Node, frozen=True):
    """This class holds an image in a message."""

    url: str
    """This is an `https:` or a `data:` URL. Hobgate never fetches it."""
    detail: str | None = None
    """This is the resolution that the client asked for, such as `low` or `high`."""
    extra: Json = {}
    native: Native = {}


class DocumentPart(Node, frozen=True):
    """This class holds a file in a message, such as a PDF."""

    url: str
    """This is a base64 `data:` URL with the file's media type, or an `https:` URL. Hobgate never fetches it."""
    name: str | None = None
    """This is the file's name or title, if the client gave one."""
    extra: Json = {}
    native: Native = {}


class OpaquePart(Node, frozen=True):
    """This class holds content that only the client's own protocol can carry, such as audio or a hosted tool's work."""

    kind: str
    """This is the part's `type` in the client's protocol."""
    extra: Json = {}
    native: Native = {}
    as_text: str | None = None
    """A model of another protocol reads this text in place of the part. An empty text leaves the part out.

    None means that the part has no stand-in. A user's message with such a part is refused.
    """


Part: TypeAlias = TextPart | ImagePart | DocumentPart | OpaquePart
ToolKind: TypeAlias = Literal["function", "custom"]
"""A function takes JSON arguments. A custom tool takes free text."""
ToolMode: TypeAlias = Literal["native", "prompted"]
"""A model gets its tools through the provider's API (`native`), or as text in its prompt (`prompted`)."""


class ToolCall(Node, frozen=True):
    """This class holds a complete call that a model made to a tool."""

    id: str
    """The `ToolMessage` with the call's result has this as its `call_id`."""
    name: str
    arguments: str
    """This is the text that the model wrote. For a function it should be a JSON object, but it may not be valid."""
    kind: ToolKind = "function"
    extra: Json = {}
    native: Native = {}
    parts_after: int = 0
    """The model wrote this many of the message's parts after the call. Blank texts are not counted."""


class Sealed(Node, frozen=True):
    """This class holds signed thinking, or similar state, that a model needs back with the results of its tool calls.

    An adapter yields it as an event, before the first tool call that it belongs with. The gateway keeps it, and puts
    it in `AssistantMessage.sealed` when the conversation comes back to the same model. Only Claude's reaches a client.
    """

    protocol: str
    """An adapter should send back only the state that has its own protocol's name here."""
    data: Json
    """The adapter that yields the event decides what this holds. A `call` in it is the id of the call that it signs."""
    choice: int = 0


class BaseMessage(Node, frozen=True, kw_only=True):
    """This class holds what all messages of a conversation have in common."""

    content: str | list[Part] | None = None
    """The content keeps the form that the client used. Read `parts` or `text` to get one form."""
    name: str | None = None
    """This is the name of the speaker, if the client gave one."""
    extra: Json = {}
    native: Native = {}

    @property
    def parts(self) -> list[Part]:
        """Return the content as a list of parts, which is empty if there is no content."""
        if isinstance(self.content, str):
            return [TextPart(self.content)] if self.content else []
        return self.content or []

    @property
    def text(self) -> str:
        """Return the text parts, each on its own line."""
        return "\n".join(part.text for part in self.parts if isinstance(part, TextPart))


class SystemMessage(BaseMessage, frozen=True, kw_only=True):
    """This message instructs the model. It can stand anywhere in a conversation."""

    role: Literal["system", "developer"] = "system"


class UserMessage(BaseMessage, frozen=True, kw_only=True):
    """This message holds what the user said."""


class AssistantMessage(BaseMessage, frozen=True, kw_only=True):
    """This message holds an earlier reply of the model."""

    tool_calls: list[ToolCall] = []
    reasoning: str | None = None
    """This is the reasoning that came with the reply, as plain text."""
    sealed: list[Sealed] = []
    """This is the signed state that came with the reply."""


class ToolMessage(BaseMessage, frozen=True, kw_only=True):
    """This message holds the result of a tool call."""

    call_id: str | None = None
    """This is the call's id. It is None in the result of an OpenAI `function_call`, which came before tool calls."""
    is_error: bool = False
    """True means that the tool failed, and that the content says why."""


Message: TypeAlias = SystemMessage | UserMessage | AssistantMessage | ToolMessage


class Tool(Node, frozen=True):
    """This class describes a function that the model may call."""

    name: str
    description: str | None = None
    parameters: Json | None = None
    """This is the JSON Schema of the function's arguments."""
    strict: bool | None = None
    """True asks the provider to hold the model to `parameters`."""
    extra: Json = {}
    native: Native = {}


class OpaqueTool(Node, frozen=True):
    """This class holds a tool other than a function, which only the client's own protocol can carry."""

    kind: str
    """This is the tool's `type` in the client's protocol."""
    name: str | None = None
    extra: Json = {}
    native: Native = {}


class ToolChoice(Node, frozen=True):
    """This class says whether the model may, must or must not call tools, and which."""

    mode: Literal["auto", "none", "required"] = "auto"
    names: list[str] = []
    """If this is not empty, only these tools may be called. One name with `required` forces a call to that tool."""


class ResponseFormat(Node, frozen=True):
    """This class asks for an answer in JSON."""

    schema: Json | None = None
    """The answer must fit this JSON Schema. None accepts any JSON object."""
    name: str | None = None
    description: str | None = None
    strict: bool | None = None
    """True asks the provider to hold the model to `schema`."""
    extra: Json = {}


class CallOptions(Node, frozen=True):
    """This class says how a request is served. None of its options changes the answer."""

    stream: bool = False
    """True means that the client reads the reply as it is written, so a backend should ask its provider to stream."""
    caller: str = ""
    """This tells clients apart, for state that one client must not get from another."""
    read_cache: bool = True
    """False keeps the gateway from answering out of its cache."""
    write_cache: bool = True
    """False keeps the reply out of the gateway's cache."""
    max_tokens_field: str = "max_tokens"
    """This is the name under which the client sent its token limit."""
    retry: bool = True
    """False keeps the gateway from waiting and trying again after a failure."""
    on_rejected: Callable[[list[ToolCall]], None] | None = None
    """The layer that repairs tool calls passes this function the calls of each reply that it rejects."""
    by_agent: bool = False
    """True means that Hobgate's own agent made the request."""
    ticket: Any = None
    """This is the gateway's usage record for the request. An adapter has no use for it."""
    anthropic_version: str | None = None
    """This is a Messages client's `anthropic-version`, or empty if it sent none. It is None for any other client."""
    may_lose_call_ids: bool = False
    """True means that the client may send a reply's tool calls back without their ids, as Ollama's clients do."""
    progress: Any = None
    """This is the call's `adapters.progress.Progress`, if anything waits for news of it before its first event."""
    hide: tuple[str, ...] = ()
    """The client asks for these kinds of value to be hidden from a remote model, besides those in the settings."""
    must_stay_local: bool = False
    """True means that the request went unscanned for values to hide, because its target was taken to be local."""
    lowered: tuple[str, ...] = ()
    """The gateway has lowered these parameters to fit a key's budget, and names them in `x-hobgate-dropped`."""


class ChatRequest(Node, frozen=True, kw_only=True):
    """This request asks a model for the next message of a conversation.

    A field with no description here means what it does in Chat Completions. None means that the client did not set it.
    """

    model: str
    """The router gets the client's name for the model. Every layer below it gets the provider's own name."""
    messages: list[Message]
    tools: list[Tool | OpaqueTool] = []
    tool_choice: ToolChoice | None = None
    parallel_tool_calls: bool | None = None
    response_format: ResponseFormat | None = None
    max_tokens: int | None = None
    """This limits the output, under whichever name the client sent it."""
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    stop: list[str] | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    reasoning_effort: str | None = None
    n: int = 1
    logprobs: bool = False
    top_logprobs: int | None = None
    tool_mode: ToolMode | None = None
    """This overrides `Profile.tools` for one request."""
    repair_tools: bool | None = None
    """This overrides `Profile.repair_tools` for one request."""
    extra: Json = {}
    native: Native = {}
    options: CallOptions = CallOptions()

    @property
    def callable_tools(self) -> list[Tool]:
        """Return the functions that `tool_choice` leaves the model free to call."""
        choice = self.tool_choice or ToolChoice()
        if choice.mode == "none":
            return []
        functions = [tool for tool in self.tools if isinstance(tool, Tool)]
        if choice.names:
            return [tool for tool in functions if tool.name in choice.names]
        return functions
