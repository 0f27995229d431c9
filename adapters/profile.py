"""This module defines a model's profile, which says what the model can take and how it must be asked."""

from typing import Any, Literal

from msgspec import Struct

_EFFORT_LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


class Profile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """This class holds the quirks of one model at one provider.

    An adapter gets a profile from `Endpoint.profile`, and reads it instead of inspecting the model's name. The fields
    are also the keys of a `[profiles]` table in the configuration.
    """

    # These fields say where a request goes.
    protocol: str | None = None
    """This protocol is used in place of the provider's own."""
    reasoning_tools_protocol: str | None = None
    """This protocol is used when the model is given tools while it reasons, and for the effort `max`."""
    web_search_protocol: str | None = None
    """The provider can search the web for the model by this protocol. A request that forces a search is sent by it."""
    slot: int | None = None
    """The model is served only by the provider's endpoint with this number."""

    # These fields say what the model takes.
    drop: tuple[str, ...] = ()
    """The model rejects these parameters. They are left out, and named in `x-hobgate-dropped`."""
    drop_while_reasoning: tuple[str, ...] = ()
    """The model rejects these parameters only while it reasons."""
    refused_fields: tuple[str, ...] = ()
    """The provider refuses these fields of Chat Completions, whichever the model. They are dropped too."""
    accepted_fields: tuple[str, ...] | None = None
    """Of the fields that Hobgate does not know, the provider takes only these. None passes them all on."""
    temperature_with_top_p: bool = True
    """False drops `top_p` from a request that also has `temperature`."""
    images: bool = True
    """False refuses a request that has an image."""
    image_types: tuple[str, ...] | None = None
    """A note replaces a tool's image of any other media type. The provider judges the user's own images."""
    schemas: bool = True
    """False refuses a `response_format` that has a schema."""
    forced_tools: Literal["always", "without_reasoning", "never"] = "always"
    """This says when `tool_choice` can force a call. `without_reasoning` turns reasoning off for such a request."""
    tools: Literal["native", "prompted"] = "native"
    """`prompted` describes the tools in the prompt, and reads the calls out of the model's text."""
    repair_tools: bool = False
    """True checks native tool calls, and asks again if they are wrong. Prompted calls are always checked."""
    tool_id_pattern: str = ".{1,40}"
    """A tool call's id in the history is replaced unless it matches this regular expression."""
    max_output_tokens: int | None = None
    """This limit is sent if the protocol needs one and the client gave none."""

    # These fields choose the repairs that a conversation gets. `adapters.repair` makes them.
    document_types: tuple[str, ...] = ("*",)
    """The model reads documents whose media types match these patterns. Any other PDF or text is sent as its text."""
    media_in_results: bool | None = None
    """False moves the images and documents of tool results to a user message. None goes by the protocol."""
    error_results: bool = True
    """False tells the model in words that a tool failed, even if the protocol has a flag for it."""
    system_messages: Literal["anywhere", "first", "never"] = "anywhere"
    """`first` joins the leading system messages, and sends any later one as the user's. `never` sends them all so."""
    alternating_roles: bool = False
    """True makes the user and the assistant speak in turn, with the user first, as many chat templates demand."""
    chat_template: bool = False
    """True means that the server needs a message from the user, and takes only one of the assistant's at the end."""
    calls_per_message: Literal["many", "one"] = "many"
    """`one` gives each call of the history a message of its own, followed by its result."""
    broken_arguments: bool = True
    """False wraps an earlier call's arguments that are not a JSON object, even if the protocol could carry them."""
    content_lists: bool = True
    """False sends content that is all text as one string, for a server that takes no list of parts."""
    prefill: bool = True
    """False means that the conversation may not end with the assistant, so the model is asked to continue instead."""
    tool_name_pattern: str = ".+"
    """A tool's name that does not match this regular expression is replaced, and restored in the reply."""
    custom_tools: bool | None = None
    """False gives the model a tool that takes free text as a function with one argument."""
    legacy_functions: bool = True
    """False sends the older `functions` of Chat Completions as tools, as is always done in other protocols."""
    root_combinators: bool = True
    """False rewrites a tool's schema that has `anyOf`, `oneOf`, `allOf` or `$ref` at its root as one object."""
    strict_schemas: Literal["any", "closed"] = "any"
    """With `closed`, a schema is strict only if each object in it requires all its properties and allows no others."""
    odd_property_names: bool = True
    """False moves a tool's parameter with a name such as `$filter` to `patternProperties`, which means the same."""
    json_mode: Literal["always", "without_forced_call", "without_tools", "never"] = "always"
    """This says when the model takes a `response_format`. At other times it is asked for that format in words."""
    shared_window_tokens: int | None = None
    """The prompt and the limit on the output together may not pass this, so `max_output_tokens` is lowered to fit."""
    untyped_arrays: bool = True
    """False adds `items` to each array in a tool's schema that has none."""
    schema_in_prompt: bool = False
    """True asks for any JSON object in place of a `response_format` with a schema, and puts that in the prompt."""
    json_needs_word: bool = False
    """True means that a request for any JSON object must have the word "JSON" in a message, so it is added."""
    min_output_tokens: int = 1
    """A lower limit on the output is raised to this."""
    output_token_limit: int | None = None
    """A higher limit on the output is lowered to this."""
    max_stop_sequences: int | None = None
    """Any stop sequences past this number are dropped."""
    blank_stop_sequences: bool = True
    """False drops a stop sequence that is only white space."""

    # These prices are in US dollars for a million tokens. They override the list prices.
    input_price: float | None = None
    """A million tokens of input cost this many dollars."""
    output_price: float | None = None
    """Output has this price."""
    cached_input_price: float | None = None
    """Input that is read from the provider's prompt cache has this price. None leaves it at that of other input."""
    cache_write_price: float | None = None
    """Input that is written to that cache has this price, likewise."""

    # The agent reads these fields.
    context_tokens: int = 64_000
    """The agent fits its history to a context of this size."""
    most_tools: int = 64
    """The agent offers at most this many tools in one step. With 8 or fewer, it also shortens results and schemas."""
    writes_code: bool = False
    """True has a small model try again with pandas code, when its calls did not cover a question about a table."""
    timestamps: bool = True
    """False means that the model's transcriptions cannot have times."""

    # These fields say how the model reasons.
    efforts: tuple[str, ...] = ()
    """The model knows these levels of `reasoning_effort`. Any other level becomes the nearest of these."""
    reasons_by_default: bool = False
    """True means that the model reasons when a request has no `reasoning_effort`."""
    thinking: Literal["none", "budget", "effort"] = "none"
    """A Claude or Gemini model is told how much to think by a number of tokens (`budget`) or a level (`effort`)."""
    reasoning_off: dict[str, Any] = {}
    """The adapter sends these fields in place of `reasoning_effort: none`."""
    reasoning_history: Literal["keep", "drop", "required"] = "keep"
    """This says what becomes of `reasoning_content` in earlier turns. `required` restores it to turns with calls."""

    # The `openai` protocol reads these fields.
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    """The server reads the token limit under this name. None keeps the name that the client used."""
    rename: dict[str, str] = {}
    """This maps a parameter's usual name to the name that the server knows it by."""
    developer_role: bool = True
    """False sends developer messages as system messages."""
    tool_choice: Literal["full", "named", "modes"] = "full"
    """The server reads these forms of `tool_choice`. For a form that it lacks, it is sent only the chosen tools."""
    json_object: bool = True
    """False asks for any JSON object by way of a schema."""
    stream_usage: bool = True
    """False means that the server does not accept `stream_options`."""
    unknown_message_fields: bool = True
    """False leaves out the fields that other vendors added to earlier messages, for a server that refuses them."""
    speaker_names: bool = True
    """False leaves out the `name` of every message but a tool's result."""
    optional_parameters: bool = True
    """False gives a function that has no `parameters` the schema of an empty object."""
    document_part: Literal["file", "document_url"] = "file"
    """The server reads a document in a part of this type."""

    # These fields are for text completions.
    completions_path: str = "completions"
    """The route has this path under the base URL, or is missing if this is empty. A leading `/` leaves out `/v1`."""
    infill_path: str | None = None
    """A request with a `suffix` goes to this path instead, in the form of llama.cpp's `/infill`."""
    suffix_template: str | None = None
    """A request with a `suffix` is sent as one prompt, which is this text with `{prompt}` and `{suffix}` filled in."""
    completions_lack: tuple[str, ...] = ()
    """The route lacks these features. Any name but the following is a parameter, which is dropped and named.

    Without `batches`, each text is a call of its own. `suffix`, `logprobs`, `echo` and `token_ids` are refused.
    """

    # These fields are for reranking.
    rerank_path: str = "rerank"
    """The route has this path, which is read as `completions_path` is. Each `../` leaves a part of the base URL."""
    rerank_lacks: tuple[str, ...] = ()
    """The route lacks these fields. They are left out, and named in `x-hobgate-dropped`."""

    # These fields are for Claude, at Anthropic and on Bedrock.
    prompt_cache: bool = False
    """True marks breakpoints for the provider's prompt cache."""
    strict_tools: bool = False
    """True passes a tool's `strict` on to the provider."""
    raised_strict_limits: bool = False
    """True allows 256 strict tools, and not 20, with any number of parameters that are optional or unions."""
    binds_thinking: bool = False
    """True means that signed thinking is valid only after the very messages that led to it."""

    # The `anthropic` protocol reads these fields, for what a Messages client sends.
    system_turns: bool = True
    """False means that the model takes no system message among the turns, so its text joins the system text."""
    refused_thinking: tuple[str, ...] = ()
    """The model refuses these values of `thinking.type`. `effort` among them stands for `output_config.effort`."""

    # The `bedrock` protocol reads these fields.
    betas: tuple[str, ...] = ()
    """These flags of a Messages client's `anthropic-beta` are passed on. Bedrock refuses a flag that it lacks."""
    hour_cache: bool = False
    """True means that a cache point can last for an hour."""
    effort_field: str | None = None
    """A model other than Claude reads its effort at this dotted path in `additionalModelRequestFields`."""

    # These fields are for local models.
    constrained: bool = False
    """True means that output follows a grammar of ours. What the grammar cannot express is checked afterwards."""
    tool_format: Literal["smollm2", "smollm3", "granite", "hermes", "llama3", "phi4", "plain"] | None = None
    """This names a table of `bridges/onnx/llm/formats.toml`. None chooses one by the model's chat template."""

    # The `ollama` protocol asks for a context whose size in tokens is within these bounds.
    min_context: int = 8192
    max_context: int = 131072

    def nearest_effort(self, effort: str) -> str:
        """Return the level in `efforts` that is nearest to `effort`, and the higher of two that are equally near.

        A request for some reasoning never becomes `none`. The effort is returned unchanged if it is not a standard
        level, or if the model has no level to offer.
        """
        candidates = [level for level in reversed(_EFFORT_LEVELS) if level in self.efforts]
        if effort != "none" and "none" in candidates:
            candidates.remove("none")
        if effort not in _EFFORT_LEVELS or not candidates:
            return effort
        wanted_rank = _EFFORT_LEVELS.index(effort)
        return min(candidates, key=lambda level: abs(_EFFORT_LEVELS.index(level) - wanted_rank))

    def reasons(self, effort: str | None) -> bool:
        """Return whether the model will reason when a request has this `reasoning_effort`."""
        if effort is None or "reasoning_effort" in self.drop:
            return self.reasons_by_default
        return self.nearest_effort(effort) != "none"
