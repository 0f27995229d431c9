"""What a model can take, and how it wants to be asked."""

from typing import Any, Literal

from msgspec import Struct

_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


class Profile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The quirks of one model at one provider. Adapters read these, and never inspect a model's name."""

    # Where a request goes.
    protocol: str | None = None
    """A protocol to use in place of the row's."""
    reasoning_tools_protocol: str | None = None
    """A protocol to use when the model is given tools while it reasons."""
    slot: int | None = None
    """The one numbered endpoint that serves the model."""

    # What it takes.
    drop: tuple[str, ...] = ()
    """Parameters that the model rejects. They are left out, and named in `x-hobgate-dropped`."""
    drop_while_reasoning: tuple[str, ...] = ()
    temperature_with_top_p: bool = True
    """False drops `top_p` from a request that has both."""
    images: bool = True
    schemas: bool = True
    """Whether it takes a `response_format` with a schema."""
    forced_tools: Literal["always", "without_reasoning", "never"] = "always"
    """When `tool_choice` can force a call. `without_reasoning` turns reasoning off for such a request."""
    tools: Literal["native", "prompted"] = "native"
    """`prompted` describes the tools in the prompt, and reads the calls out of the model's text."""
    repair_tools: bool = False
    """Whether native calls are checked, and asked for again if they are wrong. Prompted ones always are."""
    tool_id_pattern: str = ".{1,40}"
    """Tool-call ids in the history that do not match are replaced."""
    max_output_tokens: int | None = None
    """The limit to send if the protocol needs one and the client gave none."""

    # What it costs, in US dollars for a million tokens. These beat the list prices.
    input_price: float | None = None
    output_price: float | None = None

    # For the agent.
    context_tokens: int = 64_000
    """How much history it is given."""
    most_tools: int = 64
    """How many tools it is offered in one step. With 8 or fewer, results and schemas are kept short too."""
    timestamps: bool = True
    """Whether its transcriptions can have times."""

    # How it reasons.
    efforts: tuple[str, ...] = ()
    """The levels of `reasoning_effort` that the model knows. Another level becomes the nearest of these."""
    reasons_by_default: bool = False
    thinking: Literal["none", "budget", "effort"] = "none"
    """How Claude and Gemini models are told to think: by a number of tokens, or by a level."""
    reasoning_off: dict[str, Any] = {}
    """Fields that are sent in place of `reasoning_effort: none`."""
    reasoning_history: Literal["keep", "drop", "required"] = "keep"
    """What becomes of `reasoning_content` in earlier turns. `required` remembers it for tool turns."""

    # The `openai` protocol.
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    """The spelling of the token limit that the server reads. None keeps the client's."""
    rename: dict[str, str] = {}
    """Parameters that the server knows by another name."""
    developer_role: bool = True
    """False sends developer messages as system messages."""
    tool_choice: Literal["full", "named", "modes"] = "full"
    """The forms that the server reads. In place of one that it lacks, only the chosen tools are sent."""
    json_object: bool = True
    """False asks for any JSON object by way of a schema."""
    stream_usage: bool = True
    """Whether the server accepts `stream_options`."""
    unknown_message_fields: bool = True
    """False leaves out what other vendors added to earlier messages, for a server that refuses it."""

    # Claude, direct and on Bedrock.
    prompt_cache: bool = False
    """Whether to mark prompt-cache breakpoints."""
    strict_tools: bool = False
    """Whether a tool's `strict` is passed on."""

    # Bedrock.
    effort_field: str | None = None
    """Where a model other than Claude reads its effort: a dotted path in `additionalModelRequestFields`."""

    # Local models.
    constrained: bool = False
    """Whether output follows a grammar of ours. What the grammar cannot express is then checked afterwards."""
    tool_format: Literal["smollm2", "hermes", "llama3", "phi4", "plain"] | None = None
    """A table of `bridges/onnx/tools/formats.toml`. None goes by the model's chat template."""

    # Ollama.
    min_context: int = 8192
    max_context: int = 131072
    """The bounds of the context that is asked for."""

    def nearest_effort(self, effort: str) -> str:
        known = [level for level in _EFFORTS if level in self.efforts and (level != "none" or effort == "none")]
        if effort not in _EFFORTS or not known:
            return effort
        return min(reversed(known), key=lambda level: abs(_EFFORTS.index(level) - _EFFORTS.index(effort)))

    def reasons(self, effort: str | None) -> bool:
        """Whether the model will reason when a request has this `reasoning_effort`."""
        if effort is None or "reasoning_effort" in self.drop:
            return self.reasons_by_default
        return self.nearest_effort(effort) != "none"
