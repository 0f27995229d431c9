"""This module turns one protocol's hosted web search into another's.

Anthropic and Responses have it as a tool, Gemini as the tool `googleSearch`, and Chat Completions as the field
`web_search_options`. A search that stays untranslated is then dropped or refused like any other hosted tool.

A limit on a search, such as a list of domains, is never dropped to let the search run. Local models have no search by
default, since their queries would leave the machine.
"""

from typing import Any, NamedTuple

from msgspec.structs import replace

from adapters.repair.draft import Draft
from adapters.request import ChatRequest, Json, OpaqueTool, Tool, ToolChoice
from adapters.translate.fit import untranslatable

_CHAT_FIELD = "web_search_options"
_NAME = "web_search"
"""Anthropic demands this name for the tool. It is also how the types of Anthropic's and OpenAI's tools begin."""
_GEMINI_KINDS = ("googleSearch", "googleSearchRetrieval")
_LOCATION_FIELDS = ("city", "region", "country", "timezone")
# The type and the name say only what the tool is, and `cache_control` where a prompt cache ends.
_READ_FIELDS = ("type", "name", "cache_control", "external_web_access", "user_location")
_FILTER_FIELDS = ("allowed_domains", "blocked_domains", "excluded_domains", "excludeDomains")


class _Search(NamedTuple):
    """This tuple holds what a client has asked of a search, in any protocol."""

    allowed_domains: Any
    blocked_domains: Any
    location: Json
    is_live: bool
    """False means that the client allows only the provider's own index, and no fetching of pages."""
    other_names: list[str]
    """These settings of the client's have no counterpart in any other protocol."""


def is_web_search(tool: Tool | OpaqueTool) -> bool:
    return isinstance(tool, OpaqueTool) and (tool.kind.startswith(_NAME) or tool.kind in _GEMINI_KINDS)


def forces_web_search(request: ChatRequest) -> bool:
    """Return whether `tool_choice` demands a call, and leaves the model nothing to call but a web search."""
    choice = request.tool_choice
    if choice is None or choice.mode != "required":
        return False
    allowed_tools = [tool for tool in request.tools if not choice.names or tool.name in choice.names]
    return bool(allowed_tools) and all(map(is_web_search, allowed_tools))


def translate_tool(draft: Draft) -> None:
    """Put the target's own search in the place of another protocol's, if it can keep to the client's limits."""
    request = draft.request
    tool = next(filter(is_web_search, request.tools), None)
    if not isinstance(tool, OpaqueTool) or draft.profile.web_search_protocol != draft.protocol:
        return
    choice = request.tool_choice or ToolChoice()
    is_forced = forces_web_search(request)
    is_allowed = choice.mode != "none" and (not choice.names or tool.name in choice.names)
    if is_allowed and draft.protocol not in tool.native:
        other_tools = [other for other in request.tools if other is not tool]
        if is_forced and draft.protocol == "gemini":
            other_tools = []
        search = _read_search(_get_settings(tool))
        obstacle = _find_obstacle(draft, search, other_tools)
        if obstacle and is_forced:
            raise untranslatable(request, f"the web search that `tool_choice` requires, {obstacle},", "tools")
        if obstacle:
            return
        draft.update(tools=[*other_tools, _write_tool(draft, search, "tools")])
        if choice.names:
            names = [_NAME if name == tool.name else name for name in choice.names]
            draft.update(tool_choice=replace(choice, names=names))
    # A model that is asked to search and has no other tool will do so, even where it cannot be forced to.
    if is_forced and (draft.protocol == "gemini" or draft.profile.forced_tools == "never"):
        draft.report("tool_choice")
        draft.update(tools=list(filter(is_web_search, draft.request.tools)), tool_choice=None)


def translate_options(draft: Draft) -> None:
    """Offer the target's own search for the `web_search_options` of Chat Completions."""
    request = draft.request
    options = request.extra.get(_CHAT_FIELD)
    if not isinstance(options, dict) or draft.profile.web_search_protocol != draft.protocol:
        return
    search = _read_search(options)
    obstacle = _find_obstacle(draft, search, request.tools)
    if obstacle:
        raise untranslatable(request, f"`{_CHAT_FIELD}`, {obstacle},", _CHAT_FIELD)
    extra = {name: value for name, value in request.extra.items() if name != _CHAT_FIELD}
    draft.update(extra=extra, tools=[*request.tools, _write_tool(draft, search, _CHAT_FIELD)])


def _get_settings(tool: OpaqueTool) -> Json:
    """Return a tool's fields as the client sent them. Gemini has them under the tool's kind."""
    fields = next(iter(tool.native.values()), tool.extra)
    if tool.kind in _GEMINI_KINDS:
        return _as_object(fields.get(tool.kind))
    return {name: value for name, value in fields.items() if not name.startswith("_")}


def _read_search(settings: Json) -> _Search:
    """Read the settings of any protocol. They have not been checked, so the target judges their values."""
    settings = settings | _as_object(settings.get("filters"))
    location = _as_object(settings.get("user_location"))
    location = location | _as_object(location.get("approximate"))
    allowed_domains, *exclusions = (settings.get(name) for name in _FILTER_FIELDS)
    known_names = (*_READ_FIELDS, *_FILTER_FIELDS, "filters")
    return _Search(
        allowed_domains=allowed_domains,
        blocked_domains=next(filter(None, exclusions), None),
        location={name: location[name] for name in _LOCATION_FIELDS if location.get(name)},
        is_live=settings.get("external_web_access") is not False,
        other_names=[name for name, value in settings.items() if value and name not in known_names],
    )


def _as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _find_obstacle(draft: Draft, search: _Search, other_tools: list[Tool | OpaqueTool]) -> str | None:
    """Return why the target cannot search as the client asks, as the end of a phrase about the search, or None.

    A limit on where to search is never dropped, since the search would then go where the client has forbidden it.
    """
    if not search.is_live:
        return "with `external_web_access` off"
    if search.blocked_domains and (draft.protocol != "anthropic" or search.allowed_domains):
        return "with blocked domains"
    if any(tool.name == _NAME for tool in other_tools):
        return f"beside another tool named {_NAME}"
    if draft.protocol == "gemini":
        if search.allowed_domains:
            return "with allowed domains"
        if draft.request.response_format or any(isinstance(tool, Tool) for tool in other_tools):
            return "together with functions or an answer in JSON"
    return None


def _write_tool(draft: Draft, search: _Search, place: str) -> OpaqueTool:
    """Return the search as the target's tool, and name the settings that it lacks after `place`."""
    for name in search.other_names:
        draft.report(f"{place}.{name}")
    if draft.protocol == "gemini":
        if search.location:
            draft.report(f"{place}.user_location")
        return OpaqueTool("googleSearch", _NAME, native={draft.protocol: {"googleSearch": {}}})

    fields: Json = {"type": _NAME}
    if draft.protocol == "anthropic":
        fields = {"type": "web_search_20250305", "name": _NAME}
        if search.allowed_domains:
            fields["allowed_domains"] = search.allowed_domains
        if search.blocked_domains:
            fields["blocked_domains"] = search.blocked_domains
    elif search.allowed_domains:
        fields["filters"] = {"allowed_domains": search.allowed_domains}
    if search.location:
        fields["user_location"] = {"type": "approximate"} | search.location
    return OpaqueTool(fields["type"], _NAME, native={draft.protocol: fields})
