"""Seeded Messages requests and replies, with all that the API has today and some things that it may have one day."""

import json

from tests.support.dialects import PIXEL

TEXTS = ["Tide", " high\n", "é\u2028😀", '"quoted"', "a" * 40]
CITATION = {"type": "char_location", "cited_text": "Tide", "document_index": 0, "document_title": None}
CITATION |= {"start_char_index": 0, "end_char_index": 4}
PAGE = {"type": "web_search_result", "url": "https://example.com", "title": "T", "encrypted_content": "e"}
STOP_REASONS = ["end_turn", "max_tokens", "stop_sequence", "pause_turn", "refusal", "model_context_window_exceeded"]
STOP_REASONS += ["schema_enforcement_failed", "compaction", "future_reason"]


class Exchanges:
    def __init__(self, chance):
        self.chance = chance
        self.count = 0

    def request(self):
        messages = [self.more({"role": "user", "content": self.content(self.user_block)})]
        for _ in range(self.chance.randrange(3)):
            if self.chance.random() < 0.5:
                messages.append(self.system_message())
            blocks = [*self.assistant_blocks(), self.text()]
            messages.append(self.more({"role": "assistant", "content": blocks}))
            results = [self.result(block["id"]) for block in blocks if block["type"] == "tool_use"]
            self.chance.shuffle(results)
            content = results + self.several(self.user_block, 0) if results else self.content(self.user_block)
            messages.append(self.more({"role": "user", "content": content}))
        schema = {"type": "object", "properties": {"n": {"enum": [1, 2]}}, "additionalProperties": False}
        tools = [
            self.more({"name": "f", "input_schema": {"type": "object"}}, description="F", input_examples=[{}]),
            self.more({"name": "g", "input_schema": schema}, strict=True, defer_loading=True),
            self.more({"type": "web_search_20250305", "name": "web_search"}, max_uses=2, allowed_domains=["a.org"]),
            {"type": "future_tool", "name": "later"},
        ]
        return self.more(
            {"model": "claude-opus-4-8", "max_tokens": 2000, "messages": messages, "tools": tools},
            system=self.content(self.text),
            tool_choice=self.more({"type": self.chance.choice(["auto", "any"])}, disable_parallel_tool_use=True),
            thinking=self.more({"type": "adaptive"}, display="omitted"),
            output_config=self.more({"effort": "high"}, format=self.more({"type": "json_schema", "schema": schema})),
            context_management={"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
            container="container_1",
            stop_sequences=["END"],
            metadata={"user_id": "u"},
        )

    def reply(self):
        blocks = self.assistant_blocks()
        reason = self.chance.choice(STOP_REASONS)
        if reason == "end_turn" and any(block["type"] == "tool_use" for block in blocks):
            reason = "tool_use"
        usage = self.more(
            {"input_tokens": 5, "output_tokens": 9},
            cache_read_input_tokens=100,
            cache_creation={"ephemeral_1h_input_tokens": 0},
            server_tool_use={"web_search_requests": 1},
            service_tier="standard",
        )
        message = {"id": self.name("msg"), "type": "message", "role": "assistant", "model": "m", "content": blocks}
        return self.more(
            message | {"stop_reason": reason, "stop_sequence": self.chance.choice([None, "END"]), "usage": usage},
            stop_details={"type": "refusal", "category": None},
            container={"id": "container_1", "expires_at": "2027-01-01T00:00:00Z"},
            context_management={"applied_edits": []},
        )

    def stream(self, message):
        """Return events that add up to the message."""
        closing = {
            name: message[name]
            for name in ("stop_reason", "stop_sequence", "stop_details", "container")
            if name in message
        }
        outer = {name: message[name] for name in ("context_management", "usage") if name in message}
        opening = {name: value for name, value in message.items() if name not in closing | outer}
        opening |= {"content": [], "stop_reason": None, "stop_sequence": None}
        opening["usage"] = message["usage"] | {"output_tokens": 1}
        events = [self.more({"type": "message_start", "message": opening})]
        for index, block in enumerate(message["content"]):
            empty_block, deltas = self.pieces(block)
            events.append(self.more({"type": "content_block_start", "index": index, "content_block": empty_block}))
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append(self.more({"type": "content_block_stop", "index": index}))
            events += self.several(lambda: {"type": "future_event", "value": self.name("value")}, 0, 1)
        return [*events, {"type": "message_delta", "delta": closing, **outer}, self.more({"type": "message_stop"})]

    def pieces(self, block):
        def cut(kind, name, text):
            place = self.chance.randrange(len(text) + 1)
            return [{"type": kind, name: piece} for piece in (text[:place], text[place:]) if piece]

        match block["type"]:
            case "text":
                cited = [{"type": "citations_delta", "citation": citation} for citation in block.get("citations", ())]
                empty_block = block | {"text": ""} | ({"citations": []} if cited else {})
                return empty_block, cited + cut("text_delta", "text", block["text"])
            case "thinking":
                deltas = [{"type": "thinking_delta", "thinking": "", "estimated_tokens": 50}]
                deltas += cut("thinking_delta", "thinking", block["thinking"])
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
                return block | {"thinking": "", "signature": ""}, deltas
            case "tool_use" | "server_tool_use" if block["input"]:
                return block | {"input": {}}, cut("input_json_delta", "partial_json", json.dumps(block["input"]))
            case "compaction":
                return block | {"content": None}, [{"type": "compaction_delta", "content": block["content"]}]
            case "future_block":
                return block | {"words": ""}, cut("future_delta", "words", block["words"])
        return block, []

    def assistant_blocks(self):
        def search():
            use = {
                "type": "server_tool_use",
                "id": self.name("srvtoolu"),
                "name": "web_search",
                "input": {"query": "q"},
            }
            return [self.more(use), {"type": "web_search_tool_result", "tool_use_id": use["id"], "content": [PAGE]}]

        def call():
            arguments = self.chance.choice([{}, {"n": 1, "words": [self.words(), None]}])
            use = {"type": "tool_use", "id": self.name("toolu"), "name": "f", "input": arguments}
            return [self.more(use, caller={"type": "direct"})]

        def thought():
            text = self.chance.choice(["", self.words()])
            return [self.more({"type": "thinking", "thinking": text, "signature": self.name("signature")})]

        makers = [
            *(search, call, call, thought),
            lambda: [self.more(self.text(), citations=[CITATION, CITATION | {"cited_text": "high"}])],
            lambda: [self.more({"type": "redacted_thinking", "data": self.name("hidden")})],
            lambda: [{"type": "compaction", "content": self.chance.choice([None, self.words()])}],
            lambda: [{"type": "future_block", "words": self.words(), "nothing": None}],
        ]
        return [block for _ in range(self.chance.randrange(7)) for block in self.chance.choice(makers)()]

    def user_block(self):
        source = self.chance.choice(
            [
                {"type": "base64", "media_type": "application/pdf", "data": "JVBERi0="},
                {"type": "text", "media_type": "text/plain", "data": self.words()},
                {"type": "url", "url": "https://example.com/a.pdf"},
                {"type": "content", "content": [self.text()]},
                {"type": "file", "file_id": "file_1"},
            ]
        )
        document = {"type": "document", "source": self.more(source)}
        found = {"type": "search_result", "source": "https://example.com", "title": "T", "content": [self.text()]}
        image = {"type": "image", "source": self.more({"type": "base64", "media_type": "image/png", "data": PIXEL})}
        return self.chance.choice(
            [
                *(self.text(), self.text(), self.more(image), {"type": "future_block"}),
                self.more(document, title="Tides", context="From the port", citations={"enabled": True}),
                self.more(found, citations={"enabled": True}),
            ]
        )

    def system_message(self):
        addition = {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "g"}}
        content = self.chance.choice([self.content(self.text), [addition]])
        spoken = self.more({"role": "system", "content": content}, clear_at="next_user_message")
        return self.chance.choice([spoken, spoken, {"role": "system", "output_config": {"effort": "low"}}])

    def result(self, call_id):
        content = self.chance.choice([self.content(self.user_block), [{"type": "tool_reference", "tool_name": "g"}]])
        result = {"type": "tool_result", "tool_use_id": call_id}
        failure = self.more(result | {"content": content}, is_error=self.chance.random() < 0.5)
        return self.chance.choice([result, failure, failure])

    def content(self, make_block):
        return self.chance.choice([self.words(), self.several(make_block, 1)])

    def text(self):
        return self.more({"type": "text", "text": self.words()})

    def words(self):
        return self.chance.choice(TEXTS)

    def name(self, prefix):
        self.count += 1
        return f"{prefix}_{self.count}"

    def several(self, make, least, most=3):
        return [make() for _ in range(self.chance.randint(least, most))]

    def more(self, fields, **optional):
        """Add some of the optional fields, and now and then one that no one has heard of."""
        fields = fields | {name: value for name, value in optional.items() if self.chance.random() < 0.5}
        if self.chance.random() < 0.25:
            fields[self.name("future")] = {"value": [1, None]}
        return fields
