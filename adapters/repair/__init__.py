"""This package repairs a chat request, so that the provider accepts it and nothing is lost without a word.

Any client may send a conversation that some provider refuses: a call with no result, a name that is too long, a system
message in the middle. Every such repair is made here, before any backend, and is chosen by the model's `Profile` and
by the `Traits` of the protocol. A request that the provider accepts as it is stays unchanged.

Each step takes time in proportion to the request's size. To add a step, write a function that takes a `Draft`, and
call it in `repair_request`.
"""

from adapters.profile import Profile
from adapters.repair import (
    answers,
    arguments,
    arrays,
    custom_tools,
    documents,
    file_forms,
    foreign,
    media,
    names,
    pairing,
    parallel_calls,
    parameters,
    roles,
    schemas,
    signatures,
    unknown_fields,
    web_search,
)
from adapters.repair.draft import Draft
from adapters.repair.protocols import find_traits
from adapters.repair.restore import restore_reply
from adapters.request import AssistantMessage, ChatRequest, ToolMessage

__all__ = ["Draft", "repair_request", "restore_reply"]


async def repair_request(request: ChatRequest, profile: Profile, protocol: str) -> Draft:
    """Return a draft whose `request` the model can take by this protocol. Raise `GatewayError` if none could serve."""
    draft = Draft(request, profile, protocol, find_traits(protocol))
    if not request.messages:
        return draft  # Such a request only asks Ollama to load its model.
    if request.native:
        foreign.name_request_fields(draft)
    if request.extra:
        web_search.translate_options(draft)
    if request.tools:
        web_search.translate_tool(draft)
        foreign.drop_hosted_tools(draft)
        custom_tools.offer_as_functions(draft)
        names.drop_repeated_tools(draft)
    parameters.fit_parameters(draft)
    if request.tools or request.response_format:
        answers.ask_for_json_in_words(draft)
        answers.fit_to_json_object(draft)
        schemas.fit_schemas(draft)
        arrays.add_missing_items(draft)
    if request.extra:
        unknown_fields.drop_request_fields(draft)
    if not profile.unknown_message_fields:
        unknown_fields.drop_inner_fields(draft)
    if not _is_plain_text(request):
        await _repair_messages(draft)
    elif request.tools or request.response_format:
        names.fit_names(draft)
    roles.fit_roles(draft)
    if profile.shared_window_tokens:
        parameters.fit_default_limit(draft, profile.shared_window_tokens)
    return draft


async def _repair_messages(draft: Draft) -> None:
    """Make the repairs that only a conversation with more than plain text can need."""
    signatures.drop_refused_thinking(draft)
    foreign.name_message_fields(draft)
    file_forms.translate_files(draft)
    foreign.replace_opaque_parts(draft)
    await documents.fit_documents(draft)
    media.drop_unreadable_images(draft)
    custom_tools.rewrite_earlier_calls(draft)
    arguments.wrap_broken_arguments(draft)
    pairing.pair_calls_with_results(draft)
    pairing.describe_failures(draft)
    parallel_calls.separate_calls(draft)
    names.fit_names(draft)
    media.move_to_user_messages(draft)
    roles.drop_empty_replies(draft)
    roles.join_text_parts(draft)


def _is_plain_text(request: ChatRequest) -> bool:
    """Return whether each message is only a role and some text, as in most requests."""
    for message in request.messages:
        if type(message.content) is not str or not message.content or message.name or message.native:
            return False
        if type(message) is ToolMessage:
            return False
        if type(message) is AssistantMessage and (message.tool_calls or message.reasoning or message.sealed):
            return False
    return True
