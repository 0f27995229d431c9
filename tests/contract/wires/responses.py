import json

from openai.types.responses import ResponseCreateParams

from tests.contract.wires import Heard, Wire
from tests.support.provider import sse, whole
from tests.support.sdk_types import assert_fits_type

HEAD = {"id": "resp_1", "object": "response", "model": "m", "created_at": 1.0, "error": None}


def text_item(text):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def call_item(call_id, name, arguments):
    return {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name, "arguments": arguments}


def reasoning_item(*texts, **fields):
    return {
        "type": "reasoning",
        "id": "rs_1",
        "summary": [{"type": "summary_text", "text": t} for t in texts],
        **fields,
    }


def item_events(place, item):
    kind, emptied, texts = {
        "message": lambda: ("output_text", {"content": []}, [item["content"][0]["text"]]),
        "reasoning": lambda: ("reasoning_summary_text", {"summary": []}, [part["text"] for part in item["summary"]]),
        "function_call": lambda: ("function_call_arguments", {"arguments": ""}, [item["arguments"]]),
    }[item["type"]]()
    events = [
        {"type": "response.output_item.added", "item": item | emptied},
        *({"type": f"response.{kind}.delta", "delta": c, "summary_index": n} for n, t in enumerate(texts) for c in t),
        {"type": "response.output_item.done", "item": item},
    ]
    return [event | {"output_index": place} for event in events]


def response(items, stream, **fields):
    final = HEAD | {"status": "completed", "output": items, "usage": {"input_tokens": 7, "output_tokens": 3}} | fields
    if not stream:
        return whole(final)
    return sse(
        {"type": "response.created", "response": HEAD | {"status": "in_progress", "output": []}},
        *(event for place, item in enumerate(items) for event in item_events(place, item)),
        {"type": f"response.{final['status']}", "response": final},
    )


class Responses(Wire):
    model = "resp:gpt-5.6"

    def reply(self, said, stream):
        prompt, written, cached, reasoning = said.usage
        usage = {
            "input_tokens": prompt,
            "output_tokens": written,
            "total_tokens": prompt + written,
            "input_tokens_details": {"cached_tokens": cached},
            "output_tokens_details": {"reasoning_tokens": reasoning},
        }
        items = [
            *[reasoning_item(said.reasoning, encrypted_content="sealed")] * bool(said.reasoning),
            *[text_item(said.text)] * bool(said.text),
            *(call_item(f"call_{n}", c[0], json.dumps(c[1]) if c[1] else "") for n, c in enumerate(said.calls)),
        ]
        cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        return response(items, stream, usage=usage, **(cut if said.finish == "length" else {}))

    def failure(self, status, message, headers=None):
        return whole({"error": {"message": message, "type": "error", "param": None, "code": None}}, status, headers)

    def broken(self, text, error):
        failed = HEAD | {"status": "failed", "error": {"code": "server_error", "message": "Overloaded"}}
        return sse(*item_events(0, text_item(text)), *[{"type": "response.failed", "response": failed}] * error)

    def listing(self, names):
        return whole({"data": [{"id": name} for name in names]})

    def hear(self, asked):
        body = asked.json
        assert_fits_type(body, ResponseCreateParams)
        assert asked.path.endswith("/v1/responses") and body["store"] is False
        choice = body.get("tool_choice", "auto")
        offered = [] if choice == "none" else [tool["name"] for tool in body.get("tools", [])]
        heard = Heard(
            streams=body.get("stream", False),
            key=asked.headers["authorization"] or "",
            callable=[choice["name"]] if isinstance(choice, dict) else offered,
            forced=choice not in ("auto", "none"),
            schema=body.get("text", {}).get("format", {}).get("schema"),
            reasons="reasoning" in body,
            max_tokens=body.get("max_output_tokens"),
        )
        for item in body["input"]:
            match item:
                case {"type": "function_call"}:
                    assert len(item["call_id"]) <= 64
                    heard.calls.append((item["call_id"], item["name"], json.loads(item["arguments"])))
                case {"type": "function_call_output"}:
                    heard.results.append((item["call_id"], item["output"]))
                case {"role": "system" | "developer"}:
                    heard.system += item["content"]
                case {"role": role, "content": content}:
                    for part in [{"text": content}] if isinstance(content, str) else content:
                        if "text" in part:
                            heard.texts.append((role, part["text"]))
                        else:
                            heard.images.append(part["image_url"].partition(",")[2])
        return heard


WIRE = Responses()
