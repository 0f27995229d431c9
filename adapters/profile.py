"""What a model can take, and how it wants to be asked."""

from typing import Literal

from msgspec import Struct

_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


class Profile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The quirks of one model at one provider. Adapters read these, and never inspect a model's name."""

    drop: tuple[str, ...] = ()
    """Parameters that the model rejects. They are left out and named in `x-hobgate-dropped`."""
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    """The spelling of the token limit that the server reads. None keeps the client's."""
    developer_role: bool = True
    """False sends developer messages as system messages."""
    tool_choice: Literal["full", "named", "modes"] = "full"
    """The forms that the server reads. In place of one that it lacks, only the chosen tools are sent."""
    tool_id_pattern: str = ".{1,40}"
    """Tool-call ids in the history that do not match are replaced."""
    efforts: tuple[str, ...] = ()
    """The levels of `reasoning_effort` that the model knows. Another level becomes the nearest of these."""
    json_object: bool = True
    """False asks for any JSON object by way of a schema."""
    stream_usage: bool = True
    """Whether the server accepts `stream_options`."""
    min_context: int = 8192
    """The smallest context to ask of a server that sizes it by request (Ollama)."""
    max_context: int = 131072
    """The largest context to ask of such a server."""

    def nearest_effort(self, effort: str) -> str:
        known = [level for level in _EFFORTS if level in self.efforts]
        if effort not in _EFFORTS or not known:
            return effort
        # Of two that are equally near, the higher: a request to think must not turn thinking off.
        return min(reversed(known), key=lambda level: abs(_EFFORTS.index(level) - _EFFORTS.index(effort)))
