from ollama import Image
from ollama._types import ChatRequest

from tests.contract.wires import Heard, Wire
from tests.support.provider import ndjson, whole


def line(**message):
    return {"model": "m", "message": {"role": "assistant", "content": "", **message}, "done": False}


class Ollama(Wire):
    model = "ollama:qwen3-vl:8b"
    can_force = False

    def reply(self, said, stream):
        calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in said.calls]
        reason = "length" if said.finish == "length" else "stop"
        end = {"done": True, "done_reason": reason, "prompt_eval_count": said.usage[0], "eval_count": said.usage[1]}
        if not stream:
            return whole(line(content=said.text, thinking=said.reasoning, tool_calls=calls) | end)
        lines = [line(thinking=char) for char in said.reasoning] + [line(content=char) for char in said.text]
        return ndjson(*lines, *(line(tool_calls=[call]) for call in calls), line() | end)

    def reported(self, usage):
        return (*usage[:2], 0, 0)

    def failure(self, status, message, headers=None):
        return whole({"error": message}, status, headers)

    def broken(self, text, error):
        return ndjson(line(content=text), *([{"error": "the runner stopped"}] if error else []))

    def listing(self, names):
        return whole({"models": [{"name": name} for name in names]})

    def hear(self, asked):
        body = asked.json
        wrapped = [m | {"images": [Image(value=image) for image in m.get("images", [])]} for m in body["messages"]]
        ChatRequest.model_validate(body | {"messages": wrapped})
        heard = Heard(
            streams=body["stream"],
            key=asked.headers["authorization"] or "",
            callable=[tool["function"]["name"] for tool in body.get("tools", [])],
            schema=body.get("format"),
            reasons=bool(body.get("think")),
            max_tokens=body["options"].get("num_predict"),
        )
        for message in body["messages"]:
            heard.images += message.get("images", [])
            for call in message.get("tool_calls", []):
                heard.calls.append((call["id"], call["function"]["name"], call["function"]["arguments"]))
            if message["role"] == "system":
                heard.system += message["content"]
            elif message["role"] == "tool":
                heard.results.append((message["tool_call_id"], message["content"]))
            elif message["content"]:
                heard.texts.append((message["role"], message["content"]))
        return heard


WIRE = Ollama()
