"""The parameters that each of OpenAI's and xAI's models takes, on either protocol.

The source is pydantic-ai's `profiles/openai.py`, `providers/openai.py` and `profiles/grok.py`, whose authors tried each
case against the live APIs.
"""

from typing import NamedTuple

from tests.support.strict.refusal import demand

SAMPLING_PARAMETERS = ("temperature", "top_p", "presence_penalty", "frequency_penalty", "logit_bias")
IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
GROK_IMAGE_TYPES = ("image/jpeg", "image/png", "image/webp", "image/x-icon", "image/vnd.microsoft.icon")


class Reasoning(NamedTuple):
    is_default: bool
    efforts: str


_NO_REASONING = Reasoning(False, "")
# The first prefix that matches decides.
_REASONING_BY_PREFIXES = {
    ("gpt-6-astra", "gpt-6.1-sol", "gpt-6.2-sol", "gpt-6.2-astra", "gpt-6.3-astra"): Reasoning(
        True, "low medium high xhigh max"
    ),
    ("gpt-5.6", "gpt-6"): Reasoning(True, "none low medium high xhigh max"),
    ("gpt-5.2-pro", "gpt-5.4-pro", "gpt-5.5-pro"): Reasoning(True, "medium high xhigh"),
    ("gpt-5.1-chat", "gpt-5.2-chat", "gpt-5.3-chat"): Reasoning(True, "medium"),
    ("gpt-5.5",): Reasoning(True, "none low medium high xhigh"),
    ("gpt-5.2", "gpt-5.3", "gpt-5.4"): Reasoning(False, "none low medium high xhigh"),
    ("gpt-5.1-codex", "gpt-5-codex"): Reasoning(True, "low medium high xhigh"),
    ("gpt-5.1",): Reasoning(False, "none low medium high"),
    ("gpt-5-search-api", "o1-mini"): Reasoning(True, ""),
    ("gpt-5-chat", "gpt-4", "gpt-3", "chatgpt-4"): _NO_REASONING,
    ("gpt-5-pro",): Reasoning(True, "high"),
    ("gpt-5",): Reasoning(True, "minimal low medium high"),
    ("o1", "o3", "o4"): Reasoning(True, "low medium high"),
}
# LiteLLM's model_prices_and_context_window.json. The first prefix that matches decides.
_OUTPUT_LIMITS_BY_PREFIXES = {
    ("gpt-3.5", "gpt-4-turbo", "gpt-4o-2024-05-13"): 4096,
    ("gpt-4o", "gpt-5-chat"): 16_384,
    ("gpt-4.1",): 32_768,
    ("o1", "o3", "o4"): 100_000,
    ("gpt-5-mini", "gpt-5-nano", "gpt-5.1", "gpt-5.2"): 128_000,
}
_GROK_43_NAMES = ("grok-4.3", "grok-latest", "grok-4-0709", "grok-4-1-fast-", "grok-4-fast-")


def reasoning_of(model):
    """Return how one of OpenAI's models reasons, or None for any other name."""
    base_model = model.lower().removeprefix("ft:")
    for prefixes, reasoning in _REASONING_BY_PREFIXES.items():
        if base_model.startswith(prefixes):
            return reasoning
    return None


def is_reasoning_model(model):
    return reasoning_of(model) not in (None, _NO_REASONING)


def will_reason(model, effort):
    if not is_reasoning_model(model):
        return False
    return reasoning_of(model).is_default if effort is None else effort != "none"


def check_reasoning(body, effort, *, wants_logprobs):
    """Refuse an effort that the model lacks, and the parameters that it does not take while it reasons."""
    model = body["model"]
    reasoning = reasoning_of(model)
    if reasoning is None:
        return
    if effort is not None:
        demand(effort in reasoning.efforts.split(), f"Unsupported value: the effort '{effort}' with {model}.")
    if will_reason(model, effort):
        demand(not wants_logprobs, "Unsupported parameter: logprobs are not supported with reasoning models.")
        for name in SAMPLING_PARAMETERS:
            demand(body.get(name) is None, f"Unsupported parameter: '{name}' is not supported with this model.")


def check_output_limit(model, max_tokens):
    # https://github.com/opencode-ai/opencode/issues/140
    limit = next((limit for prefixes, limit in _OUTPUT_LIMITS_BY_PREFIXES.items() if model.startswith(prefixes)), None)
    if limit and max_tokens:
        demand(max_tokens <= limit, f"max_tokens is too large. This model supports at most {limit} completion tokens.")


def check_grok_effort(model, effort):
    if model in ("grok-3-mini", "grok-3-mini-fast"):
        efforts = ("none", "low", "high")
    elif model.startswith("grok-3-mini"):
        efforts = ("low", "high")
    elif model.startswith(_GROK_43_NAMES) or model == "grok-3":
        efforts = ("none", "low", "medium", "high")
    elif model.startswith(("grok-4.5", "grok-4.6", "grok-build-latest")):
        efforts = ("low", "medium", "high")
    elif model.startswith("grok-4.7"):
        efforts = ("low", "medium", "high", "xhigh")
    else:
        efforts = ()
    demand(effort is None or effort in efforts, f"Model {model} does not support the reasoningEffort '{effort}'.")


def check_image_url(url, media_types):
    if url.startswith("data:"):
        media_type = url[5:100].partition(";")[0].lower().replace("image/jpg", "image/jpeg")
        demand(media_type in media_types, f"Unsupported image. The formats are {', '.join(media_types)}.")
    else:
        demand(url.startswith(("http://", "https://")), "Invalid image URL.")
