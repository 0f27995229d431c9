"""This module lets a conversation go on after a call whose arguments were not a JSON object."""

from msgspec.structs import replace

from adapters import jsontext
from adapters.repair.draft import Draft
from adapters.request import ToolCall

BROKEN_ARGUMENTS_FIELD = "invalid_json"


def wrap_broken_arguments(draft: Draft) -> None:
    """Put such arguments into an object as text, so that the model can still see its mistake."""
    takes_them = draft.traits.takes_broken_arguments and draft.profile.broken_arguments
    if not takes_them and any(map(_is_broken, draft.list_calls())):
        draft.map_calls(_wrap_if_broken)


def _is_broken(call: ToolCall) -> bool:
    return call.kind == "function" and jsontext.decode_object(call.arguments) is None


def _wrap_if_broken(call: ToolCall) -> ToolCall:
    if not _is_broken(call):
        return call
    return replace(call, arguments=jsontext.to_text({BROKEN_ARGUMENTS_FIELD: call.arguments}))
