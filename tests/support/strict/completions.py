"""What each vendor demands of a text completion, and which of them have the route."""

from openai.types.completion_create_params import CompletionCreateParamsStreaming

from tests.support.strict.chat_completions import refusal_reply
from tests.support.strict.refusal import demand
from tests.support.strict.typed import TypeCheck
from tests.support.strict.vendors import vendor_of

__all__ = ["check", "refusal_reply", "serves"]

_check_type = TypeCheck(is_open=True, optional=("stream",))
# `FIMCompletionRequest` in Mistral's SDK
_MISTRAL_FIELDS = {"model", "prompt", "suffix", "temperature", "top_p", "max_tokens", "min_tokens", "stream", "stop"}
_MISTRAL_FIELDS |= {"random_seed", "metadata", "prompt_cache_key"}


def serves(asked):
    path = asked.path.partition("?")[0]
    return path.endswith(("/completions", "/infill")) and not path.endswith("/chat/completions")


def check(asked):
    body = asked.json
    vendor = vendor_of(asked)
    if asked.path.endswith("/infill"):
        demand(asked.path == "/infill", "File Not Found")
        for name in ("input_prefix", "input_suffix"):
            demand(isinstance(body.get(name), str), f'"{name}" is required')
        return
    _check_type(body, CompletionCreateParamsStreaming)
    demand(body.get("stream") or "stream_options" not in body, "'stream_options' is only allowed with 'stream'.")
    match vendor:
        case "mistral":
            demand(asked.path == "/v1/fim/completions", "no Route matched with those values")
            demand(set(body) <= _MISTRAL_FIELDS, f"Extra inputs are not permitted: {set(body) - _MISTRAL_FIELDS}")
            demand(isinstance(body["prompt"], str), "Input should be a valid string")
        case "deepseek":  # https://api-docs.deepseek.com/api/create-completion
            demand(asked.path == "/beta/completions", "completions api is only available when using beta api")
            demand(isinstance(body["prompt"], str), "prompt: expected a string")
            demand(body.get("n", 1) == 1, "Invalid n value (currently only n = 1 is supported)")
        case "llamacpp":  # `oaicompat_completion_params_parse` in the server's source
            demand(not body.get("echo"), "Only no echo is supported")
            demand(not {"best_of", "suffix"} & set(body), "Unsupported param")
        case "vllm":  # `OpenAIServingCompletion` in vLLM's entrypoints/openai
            demand(body.get("suffix") is None, "suffix is not currently supported")
        case "groq":
            demand(False, "Unknown request URL")
