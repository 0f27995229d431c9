from tests.contract.conversations.clients import Answer, pick

LACKS = {
    *("developer", "broken_calls", "custom_tools", "failed_results", "call_ids", "pdf", "notes"),
    *("tool_choice", "one_call", "strict", "cache", "hosted_tool"),
}
SAME_NAMES = ("temperature", "top_p", "top_k", "seed", "presence_penalty", "frequency_penalty", "stop")


def write(conversation, model):
    settings = conversation.settings
    body = {"model": model, "stream": conversation.stream, "messages": [_message(m) for m in conversation.messages]}
    body["options"] = pick(settings, max_tokens="num_predict", **{name: name for name in SAME_NAMES})
    body["tools"] = [_tool(tool) for tool in conversation.tools]
    body |= pick(settings, effort="think")
    if "answer" in settings:
        body["format"] = "json" if settings["answer"] == "object" else settings["answer"]
    return "/api/chat", body


def _tool(tool):
    return {"type": "function", "function": {"name": tool.name, "description": tool.mark, "parameters": tool.schema}}


def _message(message):
    written = {"role": message.role, "content": message.text}
    if message.files:
        written["images"] = [file.base64 for file in message.files]
    if message.thinking:
        written["thinking"] = message.thinking.text
    if message.calls:
        written["tool_calls"] = [{"function": {"name": c.name, "arguments": c.arguments}} for c in message.calls]
    if message.answers:
        written["tool_name"] = message.answers.name
    return written


def read(documents, stream):
    message = {"role": "assistant", "content": "", "thinking": "", "tool_calls": []}
    for line in documents:
        for name in ("content", "thinking", "tool_calls"):
            message[name] += line["message"].get(name) or message[name][:0]
    calls = [(call["function"]["name"], call["function"]["arguments"]) for call in message["tool_calls"]]
    return Answer(message["content"], calls, message)


def extend(body, answer, result):
    results = [{"role": "tool", "content": result} for _ in answer.calls]
    body["messages"] += [answer.history, *(results or [{"role": "user", "content": result}])]
