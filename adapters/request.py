"""A chat request, in terms that belong to no vendor.

Each `extra` holds the fields of a Chat Completions request that we did not know. Only an adapter that speaks
that protocol forwards them. Each `native` does the same for the other dialects, under the protocol's name.
"""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from msgspec import Struct

Json: TypeAlias = dict[str, Any]
Native: TypeAlias = dict[str, Json]


class Node(Struct, frozen=True, omit_defaults=True, tag=True):
    """Base of the vocabulary. Values are immutable: change one with `msgspec.structs.replace`."""


class TextPart(Node, frozen=True):
    text: str
    extra: Json = {}
    native: Native = {}


class ImagePart(Node, frozen=True):
    url: str
    """An `https:` or `data:` URL. Hobgate never fetches it."""
    detail: str | None = None
    extra: Json = {}
    native: Native = {}


class OpaquePart(Node, frozen=True):
    """Content such as audio or a file, which only the client's own protocol can carry."""

    kind: str
    extra: Json = {}
    native: Native = {}


Part: TypeAlias = TextPart | ImagePart | OpaquePart
ToolKind: TypeAlias = Literal["function", "custom"]
"""A function takes JSON arguments. A custom tool takes free text."""


ToolMode: TypeAlias = Literal["native", "prompted"]


class ToolCall(Node, frozen=True):
    id: str
    name: str
    arguments: str
    kind: ToolKind = "function"
    extra: Json = {}
    native: Native = {}


class Sealed(Node, frozen=True):
    """Signed thinking or the like, which the model that made it needs back with the results of its calls.

    It is an event in a reply. The gateway keeps it, and puts it on the assistant message when the conversation comes
    back to the same target. Only Claude's reaches a client. Yield it before the first call that it belongs with.
    """

    protocol: str
    data: Json
    choice: int = 0


class BaseMessage(Node, frozen=True, kw_only=True):
    content: str | list[Part] | None = None
    name: str | None = None
    extra: Json = {}

    @property
    def parts(self) -> list[Part]:
        if isinstance(self.content, str):
            return [TextPart(self.content)] if self.content else []
        return self.content or []

    @property
    def text(self) -> str:
        """The text parts, each on its own line."""
        return "\n".join(part.text for part in self.parts if isinstance(part, TextPart))


class SystemMessage(BaseMessage, frozen=True, kw_only=True):
    role: Literal["system", "developer"] = "system"


class UserMessage(BaseMessage, frozen=True, kw_only=True):
    pass


class AssistantMessage(BaseMessage, frozen=True, kw_only=True):
    tool_calls: list[ToolCall] = []
    reasoning: str | None = None
    sealed: list[Sealed] = []


class ToolMessage(BaseMessage, frozen=True, kw_only=True):
    call_id: str | None = None
    """None in the result of an OpenAI `function_call`, the form that came before tool calls."""
    native: Native = {}


Message: TypeAlias = SystemMessage | UserMessage | AssistantMessage | ToolMessage


class Tool(Node, frozen=True):
    name: str
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None
    extra: Json = {}
    native: Native = {}


class OpaqueTool(Node, frozen=True):
    """A tool other than a function, which only the client's own protocol can carry."""

    kind: str
    name: str | None = None
    extra: Json = {}
    native: Native = {}


class ToolChoice(Node, frozen=True):
    mode: Literal["auto", "none", "required"] = "auto"
    names: list[str] = []
    """If not empty, the only tools that may be called. One name with `required` forces that tool."""


class ResponseFormat(Node, frozen=True):
    """Asks for JSON: any object, or one that fits `schema`."""

    schema: Json | None = None
    name: str | None = None
    description: str | None = None
    strict: bool | None = None
    extra: Json = {}


class CallOptions(Node, frozen=True):
    """How a request is served. Nothing here changes the answer."""

    stream: bool = False
    caller: str = ""
    """Tells clients apart, for state that one must not get from another."""
    read_cache: bool = True
    write_cache: bool = True
    max_tokens_field: str = "max_tokens"
    """The client's spelling of the token limit."""
    retry: bool = True
    on_rejected: Callable[[list[ToolCall]], None] | None = None
    """Is told the calls of each reply that the repair turns down."""
    by_agent: bool = False
    ticket: Any = None
    """The gateway's account of the request. An adapter has no use for it."""


class ChatRequest(Node, frozen=True, kw_only=True):
    model: str
    """The client's name for the model at the router; the provider's own name from there down."""
    messages: list[Message]
    tools: list[Tool | OpaqueTool] = []
    tool_choice: ToolChoice | None = None
    parallel_tool_calls: bool | None = None
    response_format: ResponseFormat | None = None
    max_tokens: int | None = None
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
    repair_tools: bool | None = None
    """Each beats the model's profile."""
    extra: Json = {}
    native: Native = {}
    options: CallOptions = CallOptions()

    @property
    def callable_tools(self) -> list[Tool]:
        """The functions that `tool_choice` leaves the model free to call."""
        choice = self.tool_choice or ToolChoice()
        if choice.mode == "none":
            return []
        functions = (tool for tool in self.tools if isinstance(tool, Tool))
        return [tool for tool in functions if not choice.names or tool.name in choice.names]
