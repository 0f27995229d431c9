from tests.contract.conversations import Text
from tests.contract.conversations.clients import Answer, first_function, pick

LACKS = {"developer", "later_instructions", "broken_calls", "custom_tools", "one_call", "strict", "cache"}
MODES = {"none": "NONE", "required": "ANY", "named": "ANY"}


def write(conversation, model):
    settings = conversation.settings
    messages = list(conversation.messages)
    body = {"contents": [], "generationConfig": _configuration(settings), "tools": []}
    while messages[0].role == "system":
        body.setdefault("systemInstruction", {"role": "user", "parts": []})
        body["systemInstruction"]["parts"] += [_part(part) for part in messages.pop(0).parts]
    for message in messages:
        _add_message(body["contents"], message)
    if conversation.tools:
        body["tools"].append({"functionDeclarations": [_declaration(tool) for tool in conversation.tools]})
    if "hosted_tool" in settings:
        body["tools"].append({"codeExecution": {}})
    if "tool_choice" in settings:
        calling = {"mode": MODES[settings["tool_choice"]]}
        if settings["tool_choice"] == "named":
            calling["allowedFunctionNames"] = [first_function(conversation).name]
        body["toolConfig"] = {"functionCallingConfig": calling}
    action = "streamGenerateContent?alt=sse" if conversation.stream else "generateContent"
    return f"/v1beta/models/{model}:{action}", body


def _configuration(settings):
    written = pick(settings, temperature="temperature", top_p="topP", top_k="topK", seed="seed", stop="stopSequences")
    written |= pick(settings, presence_penalty="presencePenalty", frequency_penalty="frequencyPenalty")
    written |= pick(settings, max_tokens="maxOutputTokens")
    if "effort" in settings:
        written["thinkingConfig"] = {"thinkingLevel": settings["effort"].upper(), "includeThoughts": True}
    if "answer" in settings:
        written["responseMimeType"] = "application/json"
        if settings["answer"] != "object":
            written["responseJsonSchema"] = settings["answer"]
    return written


def _declaration(tool):
    schema = {} if tool.schema is None else {"parametersJsonSchema": tool.schema}
    return {"name": tool.name, "description": tool.mark} | schema


def _add_message(contents, message):
    if message.role == "tool":
        response = {"error" if message.is_error else "output": message.text}
        result = {"id": message.answers.id, "name": message.answers.name, "response": response}
        if message.files:
            result["parts"] = [_part(file) for file in message.files]
        if not contents or contents[-1]["role"] != "user":
            contents.append({"role": "user", "parts": []})
        contents[-1]["parts"].append({"functionResponse": result})
        return
    parts = [{"text": message.thinking.text, "thought": True}] if message.thinking else []
    parts += [_part(part) for part in message.parts]
    parts += [{"functionCall": {"id": c.id, "name": c.name, "args": c.arguments}} for c in message.calls]
    contents.append({"role": "model" if message.role == "assistant" else "user", "parts": parts or [{"text": ""}]})


def _part(part):
    if isinstance(part, Text):
        return {"text": part.text}
    return {"inlineData": {"mimeType": part.media_type, "data": part.base64}}


def read(documents, stream):
    contents = [candidate.get("content", {}) for chunk in documents for candidate in chunk.get("candidates", ())]
    parts = [part for content in contents for part in content.get("parts", ())]
    calls = [part["functionCall"] for part in parts if "functionCall" in part]
    text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    return Answer(text, [(call["name"], call.get("args", {})) for call in calls], parts)


def extend(body, answer, result):
    calls = [part["functionCall"] for part in answer.history if "functionCall" in part]
    names = [{name: call[name] for name in ("id", "name") if name in call} for call in calls]
    results = [{"functionResponse": named | {"response": {"output": result}}} for named in names]
    body["contents"] += [
        {"role": "model", "parts": answer.history},
        {"role": "user", "parts": results or [{"text": result}]},
    ]
