import json
import re
from urllib.parse import parse_qs, urlsplit

from anthropic.types import MessageCreateParams

from tests.contract.wires import Heard, Wire
from tests.support.provider import sse, whole
from tests.support.sdk_types import assert_fits_type

STOPS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}
OPENING = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": []}


def block_events(index, block):
    def delta(kind, name, text):
        return [{"type": "content_block_delta", "index": index, "delta": {"type": kind, name: char}} for char in text]

    match block["type"]:
        case "text":
            opening, deltas = {"text": ""}, delta("text_delta", "text", block["text"])
        case "thinking":
            opening = {"thinking": "", "signature": ""}
            deltas = delta("thinking_delta", "thinking", block["thinking"])
            deltas += delta("signature_delta", "signature", block["signature"])
        case "tool_use":
            arguments = json.dumps(block["input"]) if block["input"] else [""]
            opening, deltas = {"input": {}}, delta("input_json_delta", "partial_json", arguments)
        case _:
            opening, deltas = {}, []
    start = {"type": "content_block_start", "index": index, "content_block": block | opening}
    return [start, {"type": "ping"}, *deltas, {"type": "content_block_stop", "index": index}]


def message(blocks, stream, stop="end_turn", usage=None):
    usage = usage or {"input_tokens": 7, "output_tokens": 3}
    if not stream:
        return whole(OPENING | {"content": blocks, "stop_reason": stop, "usage": usage})
    written = {name: value for name, value in usage.items() if name.startswith("output")}
    return sse(
        {"type": "message_start", "message": OPENING | {"usage": usage | {"output_tokens": 1}}},
        *(event for index, block in enumerate(blocks) for event in block_events(index, block)),
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": written | {"input_tokens": None}},
        {"type": "message_stop"},
    )


class Messages(Wire):
    model = "claude:claude-sonnet-4-6"

    def reply(self, said, stream):
        prompt, written, cached, reasoning = said.usage
        usage = {
            "input_tokens": prompt - cached - 1,
            "cache_creation_input_tokens": 1,
            "cache_read_input_tokens": cached,
            "output_tokens": written,
            "output_tokens_details": {"thinking_tokens": reasoning},
        }
        blocks = [
            *[{"type": "thinking", "thinking": said.reasoning, "signature": "sig"}] * bool(said.reasoning),
            *[{"type": "text", "text": said.text}] * bool(said.text),
            *({"type": "tool_use", "id": f"toolu_{n}", "name": c[0], "input": c[1]} for n, c in enumerate(said.calls)),
        ]
        return message(blocks, stream, STOPS[said.finish], usage)

    def failure(self, status, message, headers=None):
        return whole({"type": "error", "error": {"type": "api_error", "message": message}}, status, headers)

    def broken(self, text, error):
        overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
        opening = {"type": "message_start", "message": OPENING}
        return sse(opening, *block_events(0, {"type": "text", "text": text}), *[overloaded] * error)

    def listing(self, names):
        def page(asked):
            after = parse_qs(urlsplit(asked.path).query).get("after_id")
            rest = names[names.index(after[0]) + 1 :] if after else names
            return whole({"data": [{"id": n} for n in rest[:2]], "last_id": rest[:2][-1], "has_more": len(rest) > 2})

        return page

    def hear(self, asked):
        body = asked.json
        assert_fits_type(body, MessageCreateParams)
        assert asked.path.endswith("/v1/messages") and asked.headers["anthropic-version"]
        assert [m["role"] for m in body["messages"]] == (["user", "assistant"] * 99)[: len(body["messages"])]
        assert asked.body.count(b"cache_control") <= 4
        choice = body.get("tool_choice", {"type": "auto"})
        offered = [] if choice["type"] == "none" else [tool["name"] for tool in body.get("tools", [])]
        heard = Heard(
            streams=body.get("stream", False),
            key=asked.headers["x-api-key"],
            system="".join(block["text"] for block in body.get("system", [])),
            callable=[choice["name"]] if "name" in choice else offered,
            forced=choice["type"] in ("any", "tool"),
            schema=body.get("output_config", {}).get("format", {}).get("schema"),
            reasons=body.get("thinking", {}).get("type") in ("adaptive", "enabled"),
            max_tokens=body["max_tokens"],
        )
        for role, block in ((m["role"], block) for m in body["messages"] for block in m["content"]):
            match block["type"]:
                case "text":
                    assert block["text"].strip()
                    heard.texts.append((role, block["text"]))
                case "image":
                    heard.images.append(block["source"].get("data") or block["source"]["url"])
                case "tool_use":
                    assert re.fullmatch(r"[A-Za-z0-9_-]+", block["id"])
                    heard.calls.append((block["id"], block["name"], block["input"]))
                case "tool_result":
                    text = "".join(part.get("text", "") for part in block.get("content", []))
                    heard.results.append((block["tool_use_id"], text))
        return heard


WIRE = Messages()
