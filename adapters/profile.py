"""What a model can take, and how it wants to be asked."""

from typing import Literal

from msgspec import Struct


class Profile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The quirks of one model at one provider. Adapters read these, and never inspect a model's name."""

    drop: tuple[str, ...] = ()
    """Parameters that the model rejects. They are left out and named in `x-hobgate-dropped`."""
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    """The spelling of the token limit that the server reads. None keeps the client's."""
    developer_role: bool = True
    """False sends developer messages as system messages."""
    named_tool_choice: bool = True
    """False sends only the chosen tools, with `required` or `auto`."""
    json_object: bool = True
    """False asks for any JSON object by way of a schema."""
    stream_usage: bool = True
    """Whether the server accepts `stream_options`."""
    min_context: int = 8192
    """The smallest context to ask of a server that sizes it by request (Ollama)."""
    max_context: int = 131072
    """The largest context to ask of such a server."""
