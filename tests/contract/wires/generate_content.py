import json
from urllib.parse import parse_qs, urlsplit

from google.genai import types

from tests.contract.wires import Heard, Wire
from tests.support.provider import Reply, whole

KINDS = {
    "contents": types.Content,
    "systemInstruction": types.Content,
    "generationConfig": types.GenerationConfig,
    "tools": types.Tool,
    "toolConfig": types.ToolConfig,
}


def candidate(*parts, **fields):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, **fields}], "modelVersion": "m"}


def chunks(*documents):
    pieces = [f"data: {json.dumps(document, ensure_ascii=False)}\r\n\r\n".encode() for document in documents]
    return Reply(pieces, content_type="text/event-stream")


def generated(parts, stream, reason="STOP", usage=None):
    usage = {"usageMetadata": usage or {"promptTokenCount": 7, "candidatesTokenCount": 3}}
    if not stream:
        return whole(candidate(*parts, finishReason=reason) | usage)
    return chunks(*map(candidate, parts), {"candidates": [{"finishReason": reason}], **usage})


class GenerateContent(Wire):
    model = "gemini:gemini-3-flash-preview"

    def reply(self, said, stream):
        prompt, written, cached, reasoning = said.usage
        usage = {
            "promptTokenCount": prompt,
            "cachedContentTokenCount": cached,
            "candidatesTokenCount": written - reasoning,
            "thoughtsTokenCount": reasoning,
        }
        parts = [
            *({"text": char, "thought": True} for char in said.reasoning),
            *({"text": char} for char in said.text),
            *({"functionCall": {"name": name} | ({"args": given} if given else {})} for name, given in said.calls),
        ]
        return generated(parts, stream, "MAX_TOKENS" if said.finish == "length" else "STOP", usage)

    def failure(self, status, message, headers=None):
        return whole({"error": {"code": status, "message": message, "status": "FAILED"}}, status, headers)

    def broken(self, text, error):
        return chunks(candidate({"text": text}), *[{"error": {"code": 503, "message": "Overloaded"}}] * error)

    def listing(self, names):
        def page(asked):
            start = int(parse_qs(urlsplit(asked.path).query).get("pageToken", [0])[0])
            token = str(start + 2) if names[start + 2 :] else ""
            return whole({"models": [{"name": f"models/{n}"} for n in names[start:][:2]], "nextPageToken": token})

        return page

    def hear(self, asked):
        body = asked.json
        for name, value in body.items():
            for item in value if isinstance(value, list) else [value]:
                KINDS[name].model_validate_json(json.dumps(item))
        config, calling = body.get("generationConfig", {}), body.get("toolConfig", {}).get("functionCallingConfig", {})
        offered = [function["name"] for tool in body.get("tools", []) for function in tool["functionDeclarations"]]
        heard = Heard(
            streams=asked.path.endswith(":streamGenerateContent?alt=sse"),
            key=asked.headers["x-goog-api-key"],
            system="".join(part["text"] for part in body.get("systemInstruction", {}).get("parts", [])),
            callable=[] if calling.get("mode") == "NONE" else calling.get("allowedFunctionNames", offered),
            forced=calling.get("mode") == "ANY",
            schema=config.get("responseJsonSchema"),
            reasons="thinkingLevel" in config.get("thinkingConfig", {}),
            max_tokens=config.get("maxOutputTokens"),
        )
        assert "/v1beta/models/" in asked.path
        for role, part in ((content["role"], part) for content in body["contents"] for part in content["parts"]):
            match part:
                case {"text": text}:
                    heard.texts.append(({"user": "user", "model": "assistant"}[role], text))
                case {"inlineData": image}:
                    heard.images.append(image["data"])
                case {"functionCall": call}:
                    heard.calls.append((call["id"], call["name"], call["args"]))
                case {"functionResponse": result}:
                    assert (result["id"], result["name"]) in [call[:2] for call in heard.calls]
                    heard.results.append((result["id"], result["response"]["output"]))
        return heard


WIRE = GenerateContent()
