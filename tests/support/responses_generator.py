"""Makes up requests and replies of the Responses API, with fields, items and events that no one has heard of."""

from random import Random

from tests.support.dialects import PIXEL

SCHEMA = {"type": "object", "properties": {"q": {"type": "string"}}}
GRAMMAR = {"type": "grammar", "syntax": "lark", "definition": "start: /.+/"}
CALL_TYPES = {"function": "function_call", "custom": "custom_tool_call"}
_PIECES = ("tide", " ", "\n", "\n\n", "é", "潮", "🌊", '"', "\\", "\u2028", "{}")
_STREAMS = {
    "output_text": ("content_part", "content_index", "output_text", "text"),
    "refusal": ("content_part", "content_index", "refusal", "refusal"),
    "reasoning_text": ("content_part", "content_index", "reasoning_text", "text"),
    "summary_text": ("reasoning_summary_part", "summary_index", "reasoning_summary_text", "text"),
}


class Generator:
    def __init__(self, seed):
        self.random = Random(seed)
        self._callable = []
        self._count = 0

    def request(self):
        """Return a first request. Every field is as the provider should get it, apart from the model's prefix."""
        random = self.random
        tools = [self._tool(), self._namespace(), {"type": "web_search", **self._unknown()}, {"type": "novel_tool"}]
        tools.append({"type": "tool_search", "execution": "client", "description": self._text(), "parameters": SCHEMA})
        random.shuffle(tools)
        items = [self._message(random.choice(["user", "developer", "system"])) for _ in range(random.randrange(3))]
        items.insert(random.randint(0, len(items)), self._additional_tools())
        optional = {
            "instructions": self._text(),
            "tool_choice": random.choice(["auto", {"type": "web_search"}, self._allowed_tools(tools)]),
            "parallel_tool_calls": True,
            "include": ["web_search_call.action.sources", "reasoning.encrypted_content"],
            "reasoning": {"effort": "low", "summary": "detailed", **self._unknown()},
            "text": {"format": {"type": "text"}, "verbosity": "low", **self._unknown()},
            "metadata": {"a": self._text()},
            "truncation": random.choice(["auto", "disabled"]),
            "max_output_tokens": 500,
            "prompt_cache_key": "k",
            "temperature": 0.5,
        }
        body = {name: value for name, value in optional.items() if random.random() < 0.6}
        if "reasoning" in body:
            body["include"] = optional["include"]
        return body | self._unknown() | {"input": [*items, self._message("user")], "tools": tools, "store": False}

    def response(self):
        random = self.random
        makers = [self._reasoning, self._answer, self._call, self._search, self._hosted]
        output = [random.choice(makers)() for _ in range(random.randrange(5))]
        output.append(random.choice([self._answer, self._call])())
        usage = {
            "input_tokens": 70,
            "input_tokens_details": {"cached_tokens": 5, "cache_write_tokens": 0, **self._unknown()},
            "output_tokens": 30,
            "output_tokens_details": {"reasoning_tokens": 4},
            "total_tokens": 100,
            **self._unknown(),
        }
        head = {"object": "response", "model": "m", "created_at": 17, "status": "completed", "service_tier": "flex"}
        return head | self._unknown() | {"output": output, "usage": usage}

    def follow_up(self, output):
        """Return a result for each call, in any order, and then perhaps other items."""
        items = [self._result(item) for item in output if "call_id" in item]
        self.random.shuffle(items)
        if self.random.random() < 0.5:
            items.append({"type": "mcp_approval_response", "approve": True, "approval_request_id": "a", "reason": None})
        return [*items, self._message("user")]

    def events(self, response):
        """Return the stream of a response. The events of neighbouring items may be interleaved."""
        head = {name: value for name, value in response.items() if name != "usage"}
        head |= {"status": "in_progress", "output": []}
        events = [{"type": "response.created", "response": head}, {"type": "response.in_progress", "response": head}]
        unsent = []
        for position, item in enumerate(response["output"]):
            first, *rest = (event | {"output_index": position} for event in self._item_events(item))
            events.append(first)
            unsent.append(rest)
            is_last = position == len(response["output"]) - 1
            while unsent and (is_last or self.random.random() < 0.9):
                events.append(self.random.choice(unsent).pop(0))
                unsent = [queue for queue in unsent if queue]
        events.append({"type": "response.novel_notice", "detail": self._text()})
        return [*events, {"type": "response.completed", "response": response}]

    def _item_events(self, item):
        place = {"item_id": item["id"]}
        inner = [{"type": "response.novel_call.working", **place, "delta": self._text()}]
        opened = item
        if item["type"] in ("message", "reasoning"):
            opened = item | {name: [] for name in ("summary", "content") if name in item}
            for name in ("summary", "content"):
                for index, part in enumerate(item.get(name, ())):
                    inner += self._part_events(place, index, part)
        elif item["type"] in CALL_TYPES.values():
            field = "input" if "input" in item else "arguments"
            opened = item | {field: ""}
            named = {"name": item["name"]} if field == "arguments" else {}
            inner += self._deltas(f"response.{item['type']}_{field}.delta", place, item[field])
            inner.append({"type": f"response.{item['type']}_{field}.done", **place, **named, field: item[field]})
        elif item["type"] == "tool_search_call":
            opened = item | {"arguments": {}}
        added = {"type": "response.output_item.added", "item": opened}
        return [added, *inner, {"type": "response.output_item.done", "item": item}]

    def _part_events(self, place, index, part):
        part_event, index_field, text_event, field = _STREAMS[part["type"]]
        place = place | {index_field: index}
        text_place = place | {"logprobs": []} if part["type"] == "output_text" else place
        events = [{"type": f"response.{part_event}.added", **place, "part": part | {field: ""}, **self._unknown()}]
        events += self._deltas(f"response.{text_event}.delta", text_place, part[field])
        for number, annotation in enumerate(part.get("annotations", ())):
            added = {"annotation_index": number, "annotation": annotation}
            events.append({"type": "response.output_text.annotation.added", **place, **added})
        events.append({"type": f"response.{text_event}.done", **text_place, field: part[field], **self._unknown()})
        return [*events, {"type": f"response.{part_event}.done", **place, "part": part}]

    def _deltas(self, event_type, place, text):
        pieces = [text[start : start + 4] for start in range(0, len(text), 4)]
        return [{"type": event_type, **place, "delta": piece, **self._unknown()} for piece in pieces]

    def _text(self):
        return self._id("text") + "".join(self.random.choices(_PIECES, k=self.random.randrange(5)))

    def _id(self, prefix):
        self._count += 1
        return f"{prefix}_{self._count}x{self.random.getrandbits(32):x}"

    def _unknown(self):
        if self.random.random() < 0.6:
            return {}
        return {self._id("novel"): self.random.choice([0, False, "", "x", [1, None], {"a": {"b": None}}])}

    def _tool(self, namespace=None):
        tool = {"type": "function", "name": self._id("f"), "parameters": SCHEMA}
        if self.random.random() < 0.4:
            tool = {"type": "custom", "name": self._id("c"), "format": GRAMMAR}
        elif self.random.random() < 0.5:
            tool["strict"] = False
        if self.random.random() < 0.7:
            tool["description"] = self._text()
        self._callable.append((tool, namespace))
        return tool | self._unknown()

    def _namespace(self):
        name = self._id("n" * self.random.choice([1, 50]))
        members = [self._tool(name) for _ in range(self.random.randint(1, 3))]
        return {"type": "namespace", "name": name, "description": self._text(), "tools": members, **self._unknown()}

    def _additional_tools(self):
        return {"type": "additional_tools", "role": "developer", "tools": [self._namespace(), self._tool()]}

    def _allowed_tools(self, tools):
        references = [{name: tool[name] for name in ("type", "name") if name in tool} for tool in tools[:3]]
        return {"type": "allowed_tools", "mode": "auto", "tools": references}

    def _content(self):
        if self.random.random() < 0.3:
            return self._text()
        parts = [
            {"type": "input_text", "text": self._text()},
            {"type": "input_text", "text": self._text()},
            {"type": "input_image", "image_url": f"data:image/png;base64,{PIXEL}", "detail": "high"},
            {"type": "input_image", "file_id": "file_1", "detail": "auto"},
            {"type": "input_file", "filename": "a.pdf", "file_data": "data:application/pdf;base64,JVBERi0x"},
            {"type": "input_file", "file_url": "https://example.com/a.pdf"},
            {"type": "input_file", "file_id": "file_2"},
            {"type": "input_novelty", "size": None},
        ]
        return [part | self._unknown() for part in self.random.sample(parts, self.random.randint(1, 3))]

    def _message(self, role):
        identity = self.random.choice([{}, {"type": "message"}, {"type": "message", "id": self._id("msg")}])
        return {"role": role, "content": self._content(), **identity, **self._unknown()}

    def _reasoning(self):
        item = {"type": "reasoning", "id": self._id("rs"), "encrypted_content": self._id("sealed"), **self._unknown()}
        item["summary"] = [{"type": "summary_text", "text": self._text()} for _ in range(self.random.randrange(3))]
        if self.random.random() < 0.3:
            item["content"] = [{"type": "reasoning_text", "text": self._text()}]
        return item

    def _answer(self):
        citation = {"type": "url_citation", "url": "https://example.com", "title": "T", "start_index": 0}
        parts = [
            {"type": "output_text", "text": self._text(), "annotations": [], "logprobs": []},
            {"type": "output_text", "text": self._text(), "annotations": [citation | self._unknown()]},
            {"type": "refusal", "refusal": self._text()},
        ]
        content = [part | self._unknown() for part in self.random.sample(parts, self.random.randint(1, 3))]
        fields = {
            "role": "assistant",
            "status": "completed",
            "phase": self.random.choice(["commentary", "final_answer"]),
        }
        return {"type": "message", "id": self._id("msg"), "content": content, **fields, **self._unknown()}

    def _call(self):
        tool, namespace = self.random.choice(self._callable)
        item = {"type": CALL_TYPES[tool["type"]], "call_id": self._id("call"), "name": tool["name"], **self._unknown()}
        if namespace:
            item["namespace"] = namespace
        if tool["type"] == "custom":
            return item | {"id": self._id("ctc"), "input": self._text()}
        return item | {"id": self._id("fc"), "status": "completed", "arguments": '{"q":  "潮"}'}

    def _search(self):
        fields = {"execution": "client", "status": "completed", "arguments": {"q": self._text()}, **self._unknown()}
        return {"type": "tool_search_call", "id": self._id("tsc"), "call_id": self._id("call"), **fields}

    def _hosted(self):
        item_type = self.random.choice(["web_search_call", "image_generation_call", "mcp_call", "novel_call"])
        return {"type": item_type, "id": self._id("ws"), "result": None, "error": "No luck", **self._unknown()}

    def _result(self, call):
        if call["type"] == "tool_search_call":
            fields = {"type": "tool_search_output", "execution": "client", "tools": [self._namespace()]}
        else:
            fields = {"type": f"{call['type']}_output", "output": self._content()}
        return fields | {"call_id": call["call_id"]} | self._unknown()
