"""What the chat templates of open models raise an exception for, whichever server renders them.

The sources are the files in https://github.com/ggml-org/llama.cpp/tree/master/models/templates that each rule names.
"""

import re

from tests.support.strict.chat_messages import demand_call_ids, roles_of
from tests.support.strict.refusal import demand

_ALTERNATION = "Conversation roles must alternate user/assistant/user/assistant/..."


def check_template(body):
    model = body["model"].lower()
    for pattern, check in _CHECKS_BY_MODEL.items():
        if re.search(pattern, model):
            check(body)


def _check_qwen_35(body):
    # Qwen3.5-0.8B.jinja. The templates of Qwen 2.5 and 3 refuse nothing.
    roles = roles_of(body)
    demand("developer" not in roles, "Unexpected message role.")
    demand("system" not in roles[1:], "System message must be at the beginning.")
    demand("user" in roles, "No user query found in messages.")


def _check_gemma_2(body):
    # google-gemma-2-2b-it.jinja
    demand("system" not in roles_of(body), "System role not supported")
    _check_gemma_3(body)


def _check_gemma_3(body):
    # This is Gemma 2's template, but it joins a leading system message to the user's first message.
    _demand_alternation(_after_system(body))


def _check_mistral(body):
    # mistralai-Mistral-Nemo-Instruct-2407.jinja, which leaves calls and results out when it counts the turns.
    messages = _after_system(body)
    for message in messages:
        demand(message["role"] in ("user", "assistant", "tool"), "Only an initial system message is supported!")
    _demand_alternation([message for message in messages if message["role"] != "tool" and "tool_calls" not in message])
    demand_call_ids(body, "[A-Za-z0-9]{9}")


def _check_llama_3(body):
    # meta-llama-Llama-3.1-8B-Instruct.jinja
    for message in body["messages"]:
        demand(len(message.get("tool_calls") or ()) <= 1, "This model only supports single tool-calls at once!")
    if body.get("tools"):
        demand(_after_system(body), "Cannot put tools in the first user message when there's no first user message!")


def _after_system(body):
    messages = body["messages"]
    return messages[1:] if messages[0]["role"] == "system" else messages


def _demand_alternation(messages):
    for index, message in enumerate(messages):
        demand((message["role"] == "user") == (index % 2 == 0), _ALTERNATION)


_CHECKS_BY_MODEL = {
    r"qwen-?3\.[5-9]": _check_qwen_35,
    r"gemma-?2(?![0-9b])": _check_gemma_2,
    r"gemma-?3(?![0-9b])": _check_gemma_3,
    r"mistral|mixtral|ministral|devstral|magistral": _check_mistral,
    r"llama-?3\.[123]": _check_llama_3,
}
