"""What every server of Chat Completions demands of a request. Each vendor's own rules are in `chat_vendors`."""

from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

from tests.support.provider import whole
from tests.support.strict.chat_messages import parts_of
from tests.support.strict.chat_vendors import CHECKS_BY_VENDOR
from tests.support.strict.refusal import demand
from tests.support.strict.typed import TypeCheck
from tests.support.strict.vendors import UNKNOWN, vendor_of

_check_type = TypeCheck(is_open=True, optional=("stream",))


def serves(asked):
    return asked.path.partition("?")[0].endswith("/chat/completions")


def check(asked):
    body = asked.json
    _check_type(body, CompletionCreateParamsStreaming)
    demand(body["messages"], "Invalid 'messages': empty array.")
    for index, message in enumerate(body["messages"]):
        _check_message(message, f"messages[{index}]")
    _check_pairs(body["messages"])
    _check_tool_fields(body)
    # openai/types/chat/completion_create_params.py
    demand(body.get("stream") or "stream_options" not in body, "'stream_options' is only allowed with 'stream'.")
    demand(body.get("logprobs") or body.get("top_logprobs") is None, "'top_logprobs' is only allowed with 'logprobs'.")
    CHECKS_BY_VENDOR.get(vendor_of(asked), CHECKS_BY_VENDOR[UNKNOWN])(body)


def refusal_reply(message):
    return whole({"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}}, 400)


def _check_message(message, path):
    # `ChatCompletionRequestMessage` in OpenAI's OpenAPI description.
    role = message["role"]
    demand(message.get("content") != [], f"Invalid '{path}.content': empty array.")
    demand(message.get("tool_calls") != [], f"Invalid '{path}.tool_calls': empty array.")
    if role == "assistant" and message.get("content") is None:
        has_other_content = any(message.get(name) for name in ("tool_calls", "function_call", "audio", "refusal"))
        demand(has_other_content, f"Invalid value for '{path}.content': expected a string, got null.")
    if role != "user":
        for part in parts_of(message):
            is_media = part["type"] in ("image_url", "file", "input_audio")
            demand(not is_media, f"Invalid '{path}': '{part['type']}' is only allowed for messages with role 'user'.")


def _check_pairs(messages):
    # https://github.com/BerriAI/litellm/issues/10083
    unanswered = set()
    for message in messages:
        if message["role"] == "tool":
            is_awaited = message["tool_call_id"] in unanswered
            demand(is_awaited, "A message with role 'tool' must answer a preceding message with 'tool_calls'.")
            unanswered.remove(message["tool_call_id"])
            continue
        _demand_answered(unanswered)
        calls = message.get("tool_calls") or ()
        unanswered = {call["id"] for call in calls}
        demand(len(unanswered) == len(calls), "Duplicate id in 'tool_calls'.")
    _demand_answered(unanswered)


def _demand_answered(call_ids):
    demand(not call_ids, "An assistant message with 'tool_calls' must be followed by a tool message for each call.")


def _check_tool_fields(body):
    # https://github.com/BerriAI/litellm/issues/6228
    tools = body.get("tools")
    demand(tools != [], "Invalid 'tools': empty array.")
    for name in ("tool_choice", "parallel_tool_calls"):
        demand(tools or body.get(name) is None, f"'{name}' is only allowed when 'tools' are specified.")
    choice = body.get("tool_choice")
    if isinstance(choice, dict) and choice["type"] == "function":
        names = [tool["function"]["name"] for tool in tools if tool["type"] == "function"]
        demand(choice["function"]["name"] in names, "Invalid 'tool_choice': no function has that name.")
