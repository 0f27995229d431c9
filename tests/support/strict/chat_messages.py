"""Reads the messages of a Chat Completions request, for the rules that several vendors share."""

import json
import re
from itertools import pairwise

from tests.support.strict.refusal import Refusal, demand

SYSTEM_ROLES = ("system", "developer")


def parts_of(message):
    content = message.get("content")
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content or []


def all_parts(body):
    return [part for message in body["messages"] for part in parts_of(message)]


def all_calls(body):
    return [call for message in body["messages"] for call in message.get("tool_calls") or ()]


def functions_of(body):
    return [tool["function"] for tool in body.get("tools") or () if tool["type"] == "function"]


def roles_of(body):
    return [message["role"] for message in body["messages"]]


def format_of(body):
    return (body.get("response_format") or {}).get("type")


def demand_part_types(body, allowed):
    for part in all_parts(body):
        demand(part["type"] in allowed, f"Unknown type of content '{part['type']}', expected one of {allowed}.")


def demand_only_functions(body):
    for entry in (*(body.get("tools") or ()), *all_calls(body)):
        demand(entry["type"] == "function", f"Unknown type of tool '{entry['type']}', expected 'function'.")
    choice = body.get("tool_choice")
    demand(not isinstance(choice, dict) or choice["type"] == "function", "Invalid tool_choice.")


def demand_names(body, pattern):
    """The names of the tools, and those in earlier calls, must match the pattern."""
    for entry in (*(body.get("tools") or ()), *all_calls(body)):
        name = entry.get(entry["type"], {}).get("name", "")
        demand(re.fullmatch(pattern, name), f"Invalid name of a tool: '{name}' does not match '{pattern}'.")


def demand_call_ids(body, pattern):
    for call in all_calls(body):
        demand(re.fullmatch(pattern, call["id"]), f"Invalid id of a tool call: it does not match '{pattern}'.")


def demand_object_arguments(arguments):
    try:
        demand(isinstance(json.loads(arguments), dict), "The arguments of a tool call must be a JSON object.")
    except ValueError:
        raise Refusal("Failed to parse the arguments of a tool call as JSON.") from None


def demand_json_word(body):
    # `ResponseFormatJSONObject` in openai/types/shared_params, and the error that pydantic-ai's models/openai quotes.
    if format_of(body) == "json_object":
        has_word = any("json" in part.get("text", "").lower() for part in all_parts(body))
        demand(has_word, "'messages' must contain the word 'json' in some form, to use 'json_object'.")


def demand_stop_limit(body, limit):
    stop = body.get("stop")
    demand(not isinstance(stop, list) or len(stop) <= limit, f"Invalid 'stop': more than {limit} sequences.")


def demand_never_after(body, role, earlier_roles):
    for earlier, later in pairwise(roles_of(body)):
        demand(later != role or earlier not in earlier_roles, f"Unexpected role '{role}' after role '{earlier}'")
