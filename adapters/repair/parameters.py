"""This module fits a request's parameters to the model.

A parameter that only tunes the answer is dropped, and reported to the client. A request is refused if it could not be
answered as asked without something that the model lacks.
"""

from adapters import tokens
from adapters.repair.draft import Draft
from adapters.request import ChatRequest, Json
from adapters.translate.fit import METADATA_FIELDS, unsupported

MIN_DEFAULT_OUTPUT_TOKENS = 4096
_CAUTIOUS_BYTES_PER_TOKEN = 2

# A profile can drop these fields of `ChatRequest`, and `logprobs`. Any other name refers to a field of `extra`.
_DROPPABLE_FIELDS = (
    "temperature",
    "top_p",
    "seed",
    "stop",
    "presence_penalty",
    "frequency_penalty",
    "reasoning_effort",
    "max_tokens",
    "parallel_tool_calls",
)


def fit_parameters(draft: Draft) -> None:
    """Leave the request with no parameter that the model rejects, and with an effort at a level that it knows."""
    request = draft.request
    profile = draft.profile
    if request.response_format and request.response_format.schema is not None and not profile.schemas:
        raise unsupported(request, "a `response_format` with a schema", "response_format")
    if request.tool_choice and request.tool_choice.mode == "required":
        _fit_forced_call(draft)
    _drop_rejected(draft)
    if draft.request.stop:
        _fit_stop_sequences(draft, draft.request.stop)
    if draft.request.max_tokens:
        _fit_output_limit(draft, draft.request.max_tokens)


def fit_default_limit(draft: Draft, window_tokens: int) -> None:
    """Give a request with no limit on its output one that fits beside its prompt, if the profile's own might not."""
    if draft.request.max_tokens or not draft.profile.max_output_tokens:
        return
    prompt_tokens = tokens.likely(tokens.measure_chat(draft.request), _CAUTIOUS_BYTES_PER_TOKEN)
    limit = max(window_tokens - prompt_tokens, MIN_DEFAULT_OUTPUT_TOKENS)
    if limit < draft.profile.max_output_tokens:
        draft.update(max_tokens=limit)


def _fit_forced_call(draft: Draft) -> None:
    effort = draft.request.reasoning_effort
    if draft.profile.forced_tools == "never":
        raise unsupported(draft.request, "a `tool_choice` that forces a call", "tool_choice")
    if draft.profile.forced_tools == "without_reasoning" and draft.profile.reasons(effort):
        if effort:
            draft.report("reasoning_effort")
        draft.update(reasoning_effort="none")


def _drop_rejected(draft: Draft) -> None:
    request = draft.request
    profile = draft.profile
    effort = request.reasoning_effort
    rejected = profile.drop
    if profile.reasons(effort):
        rejected += profile.drop_while_reasoning
    if not profile.temperature_with_top_p and request.temperature is not None and "temperature" not in rejected:
        rejected += ("top_p",)
    if not rejected and effort is None:
        return

    to_drop = [name for name in dict.fromkeys(rejected) if _is_set(request, name)]
    for name in to_drop:
        if name not in METADATA_FIELDS:
            draft.report(name)
    if effort:
        effort = profile.nearest_effort(effort)
    changes: Json = {
        "reasoning_effort": effort,
        "extra": {name: value for name, value in request.extra.items() if name not in to_drop},
    }
    changes |= {name: None for name in to_drop if name in _DROPPABLE_FIELDS}
    if "logprobs" in to_drop:
        changes |= {"logprobs": False, "top_logprobs": None}
    draft.update(**changes)


def _is_set(request: ChatRequest, name: str) -> bool:
    """Return whether the client sent the parameter of this name."""
    if name == "logprobs":
        return request.logprobs or request.top_logprobs is not None
    if name in _DROPPABLE_FIELDS:
        return getattr(request, name) is not None
    return name in request.extra


def _fit_stop_sequences(draft: Draft, sequences: list[str]) -> None:
    kept = sequences
    if not draft.profile.blank_stop_sequences:
        kept = [sequence for sequence in kept if sequence.strip()]
    kept = kept[: draft.profile.max_stop_sequences]
    if len(kept) < len(sequences):
        draft.report("stop")
        draft.update(stop=kept or None)


def _fit_output_limit(draft: Draft, max_tokens: int) -> None:
    """Bring the limit on the output within the range that the provider takes."""
    limit = max(max_tokens, draft.profile.min_output_tokens, draft.traits.min_output_tokens)
    if draft.profile.output_token_limit:
        limit = min(limit, draft.profile.output_token_limit)
    if limit != max_tokens:
        draft.report("max_tokens")
        draft.update(max_tokens=limit)
