import json

from openai.types.chat.completion_create_params import CompletionCreateParams

from tests.contract.wires import Heard, Wire
from tests.support import openai_wire
from tests.support.openai_wire import call_chunk, chunk, completion, tool_call
from tests.support.provider import sse, whole
from tests.support.sdk_types import assert_fits_type


class ChatCompletions(Wire):
    model = "openai:gpt-5.2"

    def reply(self, said, stream):
        prompt, written, cached, reasoning = said.usage
        usage = {
            "prompt_tokens": prompt,
            "completion_tokens": written,
            "total_tokens": prompt + written,
            "prompt_tokens_details": {"cached_tokens": cached},
            "completion_tokens_details": {"reasoning_tokens": reasoning},
        }
        calls = [(f"call_{n}", name, json.dumps(given) if given else "") for n, (name, given) in enumerate(said.calls)]
        if not stream:
            message = {"reasoning_content": said.reasoning, "tool_calls": [tool_call(*call) for call in calls]}
            return whole(completion(said.text, said.finish, **message) | {"usage": usage})
        chunks = [chunk(reasoning_content=char) for char in said.reasoning] + [chunk(content=c) for c in said.text]
        for index, (call_id, name, arguments) in enumerate(calls):
            chunks += [call_chunk(index, call_id, name), *(call_chunk(index, arguments=char) for char in arguments)]
        return sse(*chunks, chunk(said.finish), {**openai_wire.HEAD, "choices": [], "usage": usage}, "[DONE]")

    def failure(self, status, message, headers=None):
        return whole({"error": {"message": message, "type": "error", "param": None, "code": None}}, status, headers)

    def broken(self, text, error):
        return sse(chunk(content=text), *([{"error": {"message": "Overloaded"}}, "[DONE]"] if error else []))

    def listing(self, names):
        return whole({"data": [{"id": name} for name in names]})

    def hear(self, asked):
        body = asked.json
        assert_fits_type(body, CompletionCreateParams)
        choice = body.get("tool_choice", "auto")
        if isinstance(choice, dict):
            choice = choice.get("allowed_tools", {"mode": "required", "tools": [choice]})
        else:
            choice = {"mode": choice, "tools": [] if choice == "none" else body.get("tools", [])}
        heard = Heard(
            streams=body.get("stream", False),
            key=asked.headers["authorization"],
            callable=[tool["function"]["name"] for tool in choice["tools"]],
            forced=choice["mode"] == "required",
            schema=body.get("response_format", {}).get("json_schema", {}).get("schema"),
            reasons="reasoning_effort" in body,
            max_tokens=body.get("max_completion_tokens"),
        )
        for message in body["messages"]:
            content, role = message["content"] or [], message["role"]
            for part in [{"text": content}] if isinstance(content, str) else content:
                if "image_url" in part:
                    heard.images.append(part["image_url"]["url"].partition(",")[2])
                elif role in ("system", "developer"):
                    heard.system += part["text"]
                elif role == "tool":
                    heard.results.append((message["tool_call_id"], part["text"]))
                else:
                    heard.texts.append((role, part["text"]))
            for call in message.get("tool_calls", []):
                assert len(call["id"]) <= 40
                heard.calls.append((call["id"], call["function"]["name"], json.loads(call["function"]["arguments"])))
        return heard


WIRE = ChatCompletions()
