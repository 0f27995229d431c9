import json
import re
import struct
import zlib
from functools import cache
from urllib.parse import parse_qs, unquote, urlsplit

from botocore.session import Session
from botocore.validate import validate_parameters

from tests.contract.wires import Heard, Wire
from tests.support.provider import Reply, whole

STOPS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}


def frame(kind, message_type="event", **payload):
    named = {f":{message_type}-type": kind, ":message-type": message_type, ":content-type": "application/json"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack("!BH", 7, len(value)) + value.encode()
        for name, value in named.items()
    )
    body = json.dumps(payload | {"p": "abcd"}, ensure_ascii=False).encode()
    prelude = struct.pack("!II", 16 + len(headers) + len(body), len(headers))
    data = prelude + struct.pack("!I", zlib.crc32(prelude)) + headers + body
    return data + struct.pack("!I", zlib.crc32(data))


def frames(*pieces):
    return Reply(list(pieces), content_type="application/vnd.amazon.eventstream")


def block_frames(index, block):
    opening = []
    match block:
        case {"text": text}:
            deltas = [{"text": char} for char in text]
        case {"reasoningContent": {"reasoningText": signed}}:
            deltas = [{"reasoningContent": {name: char}} for name, text in signed.items() for char in text]
        case {"toolUse": call}:
            start = {"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"]}}
            opening = [frame("contentBlockStart", contentBlockIndex=index, start=start)]
            deltas = [{"toolUse": {"input": char}} for char in (json.dumps(call["input"]) if call["input"] else [""])]
        case _:
            deltas = [block]
    pieces = [frame("contentBlockDelta", contentBlockIndex=index, delta=delta) for delta in deltas]
    return [*opening, *pieces, frame("contentBlockStop", contentBlockIndex=index)]


def converse(blocks, stream, stop="end_turn", usage=None):
    usage = usage or {"inputTokens": 7, "outputTokens": 3}
    if not stream:
        return whole(
            {"output": {"message": {"role": "assistant", "content": blocks}}, "stopReason": stop, "usage": usage}
        )
    return frames(
        frame("messageStart", role="assistant"),
        *(piece for index, block in enumerate(blocks) for piece in block_frames(index, block)),
        frame("messageStop", stopReason=stop),
        frame("metadata", usage=usage),
    )


@cache
def request_shape():
    return Session().get_service_model("bedrock-runtime").operation_model("Converse").input_shape


class Converse(Wire):
    model = "bedrock:us.anthropic.claude-sonnet-4-6-v1:0"

    def reply(self, said, stream):
        prompt, written, cached, _ = said.usage
        usage = {"inputTokens": prompt - cached, "cacheReadInputTokens": cached, "outputTokens": written}
        thinking = {"reasoningContent": {"reasoningText": {"text": said.reasoning, "signature": "sig"}}}
        blocks = [
            *[thinking] * bool(said.reasoning),
            *[{"text": said.text}] * bool(said.text),
            *({"toolUse": {"toolUseId": f"use_{n}", "name": c[0], "input": c[1]}} for n, c in enumerate(said.calls)),
        ]
        return converse(blocks, stream, STOPS[said.finish], usage)

    def reported(self, usage):
        return (*usage[:3], 0)

    def failure(self, status, message, headers=None):
        return whole({"message": message}, status, headers)

    def broken(self, text, error):
        overloaded = frame("serviceUnavailableException", "exception", message="Overloaded")
        return frames(b"".join([*block_frames(0, {"text": text}), *[overloaded] * error]))

    def listing(self, names):
        def page(asked):
            if asked.path.startswith("/foundation-models"):
                needs_profile = {"modelId": "other", "inferenceTypesSupported": ["INFERENCE_PROFILE"]}
                return whole({"modelSummaries": [{"modelId": names[0]}, needs_profile]})
            start = int(parse_qs(urlsplit(asked.path).query).get("nextToken", ["1+/="])[0].removesuffix("+/="))
            more = {"nextToken": f"{start + 2}+/="} if names[start + 2 :] else {}
            return whole({"inferenceProfileSummaries": [{"inferenceProfileId": n} for n in names[start:][:2]], **more})

        return page

    def hear(self, asked):
        body = asked.json
        model, action = re.search(r"/model/([^/:]+)/(converse(?:-stream)?)$", asked.path).groups()
        validate_parameters(body | {"modelId": unquote(model)}, request_shape())
        assert [m["role"] for m in body["messages"]] == (["user", "assistant"] * 99)[: len(body["messages"])]
        assert asked.body.count(b"cachePoint") <= 4
        tools = body.get("toolConfig", {})
        choice = tools.get("toolChoice", {})
        offered = [tool["toolSpec"]["name"] for tool in tools.get("tools", []) if "toolSpec" in tool]
        wanted = body.get("outputConfig", {}).get("textFormat")
        heard = Heard(
            streams=action == "converse-stream",
            key=asked.headers["authorization"],
            system="".join(block.get("text", "") for block in body.get("system", [])),
            callable=[choice["tool"]["name"]] if "tool" in choice else offered,
            forced=bool(choice.keys() & {"any", "tool"}),
            schema=wanted and json.loads(wanted["structure"]["jsonSchema"]["schema"]),
            reasons="thinking" in body.get("additionalModelRequestFields", {}),
            max_tokens=body.get("inferenceConfig", {}).get("maxTokens"),
        )
        for role, block in ((m["role"], block) for m in body["messages"] for block in m["content"]):
            match block:
                case {"text": text}:
                    assert text.strip()
                    heard.texts.append((role, text))
                case {"image": image}:
                    heard.images.append(image["source"]["bytes"])
                case {"toolUse": call}:
                    assert offered and re.fullmatch(r"[A-Za-z0-9_-]{1,64}", call["toolUseId"])
                    heard.calls.append((call["toolUseId"], call["name"], call["input"]))
                case {"toolResult": result}:
                    heard.results.append((result["toolUseId"], result["content"][0]["text"]))
        return heard


WIRE = Converse()
