"""This module decides the fields of a Messages request that say how much Claude thinks.

A Messages client sets these fields itself, and they stand unless the model would refuse them. That happens when an
alias leads to another generation of Claude than the client has in mind.
"""

from adapters.profile import Profile
from adapters.request import ChatRequest, Json
from adapters.translate.claude.thinking import thinking_fields
from adapters.translate.turns import Conversation

_CLEAR_THINKING_PREFIX = "clear_thinking"


def set_thinking(body: Json, request: ChatRequest, profile: Profile, conversation: Conversation) -> list[str]:
    """Put the thinking and the effort in a body that has the client's own, and return the names of those left out."""
    if request.options.anthropic_version is None:
        dropped = _set_from_effort(body, request, profile, conversation)
        if "thinking" in request.extra:
            body["thinking"] = request.extra["thinking"]
        return dropped

    dropped = []
    if _is_refused(body.get("thinking", {}).get("type"), request, profile):
        del body["thinking"]
        dropped = _set_from_effort(body, request, profile, conversation)
        if "thinking" not in body:
            dropped += ["thinking", *_drop_thinking_edits(body)]
        elif body["thinking"].get("type") == "enabled":
            _set_effort(body, None)  # The budget stands for the effort.
    return dropped + _fit_effort(body, profile)


def _is_refused(thinking_type: str | None, request: ChatRequest, profile: Profile) -> bool:
    # A repair turns reasoning off for a model that cannot think when it is forced to call a tool.
    is_turned_off = request.reasoning_effort == "none" and thinking_type in ("enabled", "adaptive")
    return is_turned_off or thinking_type in profile.refused_thinking


def _set_from_effort(body: Json, request: ChatRequest, profile: Profile, conversation: Conversation) -> list[str]:
    fields = thinking_fields(request, profile, conversation, body["max_tokens"])
    if fields is None:
        return ["reasoning_effort"]
    for name, value in fields.items():
        body[name] = body.get(name, {}) | value if isinstance(value, dict) else value
    return []


def _fit_effort(body: Json, profile: Profile) -> list[str]:
    """Bring the client's effort to a level that the model knows, or leave it out."""
    effort = body.get("output_config", {}).get("effort")
    if not isinstance(effort, str):
        return []
    fitted = None if "effort" in profile.refused_thinking else profile.nearest_effort(effort)
    if fitted == effort:
        return []
    _set_effort(body, fitted)
    return [] if fitted else ["output_config.effort"]


def _set_effort(body: Json, effort: str | None) -> None:
    output_config = {name: value for name, value in body.pop("output_config", {}).items() if name != "effort"}
    if effort:
        output_config["effort"] = effort
    if output_config:
        body["output_config"] = output_config


def _drop_thinking_edits(body: Json) -> list[str]:
    """Leave out the edits of the context that clear earlier thinking, since they need thinking to be on."""
    management = body.get("context_management")
    if not isinstance(management, dict) or not isinstance(management.get("edits"), list):
        return []
    edits = [edit for edit in management["edits"] if not _clears_thinking(edit)]
    if len(edits) == len(management["edits"]):
        return []
    body["context_management"] = management | {"edits": edits}
    return ["context_management.edits"]


def _clears_thinking(edit: object) -> bool:
    return isinstance(edit, dict) and str(edit.get("type")).startswith(_CLEAR_THINKING_PREFIX)
