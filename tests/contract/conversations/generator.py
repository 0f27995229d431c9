"""Makes a conversation from a seed, with the oddities that real clients' histories have."""

from tests.contract.conversations import Call, Conversation, File, Message, Text, Tool
from tests.support import files

TEXTS = ("{}", "{} ", " {}\n", 'Say "{}" \\ {{x}}', "{} é 潮 🌊", "<b>{}</b>", "{}\n\n```py\nx = 1\n```")
NAMES = (
    "read",
    "Get-Tide_2",
    "files.read",
    "mcp__harbour office__list/berths",
    "3d_plot",
    "天気",
    "mcp__" + "a_very_long_server_name_" * 4 + "lookup",
    "mcp__" + "a_very_long_server_name_" * 6 + "lookup",
)
IDS = ("call_{}", "toolu_01A{}", "functions.read:{}", "{}", "call_" + "x" * 70 + "{}", "fc_1|call {}")
STRING = {"type": "string"}
CLOSED = {"type": "object", "properties": {"text": STRING}, "required": ["text"], "additionalProperties": False}
OPTIONAL = {"type": "object", "properties": {"text": STRING, "limit": {"type": "integer", "minimum": 1, "default": 5}}}
NODE = {"type": "object", "properties": {"text": STRING, "children": {"type": "array", "items": {"$ref": "#/$defs/n"}}}}
EXAMPLE = {"text": "Vigo"}
TOOL_SCHEMAS = (
    (CLOSED, EXAMPLE),
    (OPTIONAL, EXAMPLE),
    (None, {}),
    ({}, {}),
    ({"type": "object"}, {}),
    ({"properties": {"text": STRING}}, EXAMPLE),
    (CLOSED | {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Read"}, EXAMPLE),
    ({"anyOf": [CLOSED, {"type": "object", "properties": {"path": STRING}, "required": ["path"]}]}, EXAMPLE),
    ({"$ref": "#/$defs/n", "$defs": {"n": NODE}}, EXAMPLE),
    ({"type": "object", "properties": {"text": STRING, "root": {"$ref": "#/$defs/n"}}, "$defs": {"n": NODE}}, EXAMPLE),
    ({"type": "object", "properties": {"text": {"type": ["string", "null"]}, "rows": {"type": "array"}}}, EXAMPLE),
    ({"type": "object", "properties": {"text": {"oneOf": [{"const": "Vigo"}, {"enum": [1, 2]}]}}}, EXAMPLE),
    ({"type": "object", "properties": {"url": {"type": "string", "format": "uri"}, "any": {}}}, {}),
)
SETTINGS = {
    "temperature": (0.37, 0.37, 1.37),
    "top_p": (0.83,),
    "top_k": (47,),
    "seed": (90210,),
    "presence_penalty": (0.29,),
    "frequency_penalty": (0.41,),
    "max_tokens": (1, 7777, 7777, 777777),
    "stop": (["HALT7"], ["HALT7", "\n\n"], [f"HALT{number}" for number in range(7)]),
    "effort": ("low", "high"),
    "answer": ("object", CLOSED, OPTIONAL),
    "tool_choice": ("none", "required", "named"),
    "one_call": (True,),
    "strict": (True,),
    "cache": (True,),
    "hosted_tool": (True,),
}
TOOL_SETTINGS = ("tool_choice", "one_call", "strict")


class Generator:
    """`lacks` names what the client cannot say, and what the target cannot serve."""

    def __init__(self, random, lacks):
        self._random = random
        self._lacks = lacks
        self._marks = 0
        self._tools = []

    def conversation(self):
        count = self._random.choice((0, 1, 2, 3))
        self._tools = [self._tool(name) for name in self._random.sample(NAMES, count)]
        messages = [self._instruction() for _ in range(self._random.choice((0, 1, 1, 2)))]
        for _ in range(self._random.randint(0, 5)):
            messages += self._episode()
        messages += self._ending()
        return Conversation(messages, self._tools, self._settings(), stream=self._chance(0.5))

    def _episode(self):
        kind = self._random.choice(("user", "user", "reply", "calls", "calls", "instruction", "oddity"))
        if kind == "user":
            return [self._user()]
        if kind == "reply":
            return [Message("assistant", [self._text()], thinking=self._thinking())]
        if kind == "calls":
            return self._calls()
        if kind == "instruction" and "later_instructions" not in self._lacks:
            return [self._instruction()]
        # A user interrupted a reply, or a client trimmed the call that a result answers.
        return [self._random.choice((Message("assistant", []), self._result(self._call(99))))]

    def _ending(self):
        if self._chance(0.3):
            return [self._user(), *self._calls(answers_all=True)]
        if self._chance(0.2):
            return [self._user(), Message("assistant", [self._text()])]
        return [self._user()]

    def _calls(self, answers_all=False):
        first_number = self._random.choice((0, self._marks))  # Some vendors number their calls from 0 in every reply.
        calls = [self._call(first_number + index) for index in range(self._random.choice((1, 1, 2, 3)))]
        parts = [self._text()] if self._chance(0.5) else []
        results = [self._result(call) for call in calls if answers_all or self._chance(0.85)]
        if "call_ids" not in self._lacks:
            self._random.shuffle(results)
        return [Message("assistant", parts, calls, self._thinking()), *results]

    def _call(self, number):
        # The history may call a tool that is no longer offered.
        name = self._random.choice([*(tool.name for tool in self._tools if not tool.is_custom), "old.tool"])
        is_broken = self._chance(0.2, "broken_calls")
        return Call(self._random.choice(IDS).format(number), name, self._mark(), is_broken)

    def _result(self, call):
        parts = [self._text()] if self._chance(0.9) else []
        if self._chance(0.3, "files_in_results"):
            parts += self._files()
        return Message("tool", parts, answers=call, is_error=self._chance(0.25, "failed_results"))

    def _instruction(self):
        role = "developer" if self._chance(0.3, "developer") else "system"
        return Message(role, [self._text() for _ in range(self._random.choice((1, 1, 2)))])

    def _user(self):
        parts = [self._text() for _ in range(self._random.choice((1, 1, 2)))]
        if self._chance(0.35):
            attached = [file for file in self._files() if file.kind != "image" or "sight" not in self._lacks]
            parts = self._random.choice((parts + attached, attached + parts, attached or parts))
        return Message("user", parts)

    def _files(self):
        kinds = [kind for kind in ("image", "image", "pdf", "notes") if kind not in self._lacks]
        return [self._file(kind) for kind in self._random.choices(kinds, k=self._random.choice((1, 1, 2)))]

    def _file(self, kind):
        mark = self._mark()
        stem = self._random.choice(("report", "Q3 (final).v2", "潮汐  表"))
        if kind == "image":
            form = self._random.choice(("png", "png", "jpeg"))
            return File(kind, f"image/{form}", files.base64(files.image(self._marks, form)), f"{stem}.{form}", mark)
        if kind == "pdf":
            return File(kind, "application/pdf", files.base64(files.pdf(mark)), f"{stem}.pdf", mark)
        return File(kind, "text/plain", files.base64(mark.encode()), f"{stem}.txt", mark)

    def _tool(self, name):
        if self._chance(0.15, "custom_tools"):
            return Tool(name, self._mark(), None, {}, is_custom=True)
        return Tool(name, self._mark(), *self._random.choice(TOOL_SCHEMAS))

    def _settings(self):
        settings = {name: self._random.choice(values) for name, values in SETTINGS.items() if self._chance(0.25, name)}
        if not any(not tool.is_custom for tool in self._tools):
            settings = {name: value for name, value in settings.items() if name not in TOOL_SETTINGS}
        if "forcing" in self._lacks and settings.get("tool_choice") != "none":
            settings.pop("tool_choice", None)
        if "schemas" in self._lacks and "answer" in settings:
            settings["answer"] = "object"
        if "any_object" in self._lacks and settings.get("answer") == "object":
            del settings["answer"]
        if "high_temperature" in self._lacks and "temperature" in settings:
            settings["temperature"] = 0.37
        return settings

    def _thinking(self):
        return self._text() if self._chance(0.3) else None

    def _text(self):
        mark = self._mark()
        return Text(mark, self._random.choice(TEXTS).format(mark))

    def _mark(self):
        self._marks += 1
        return f"mark{self._marks}z"

    def _chance(self, probability, feature=None):
        return self._random.random() < probability and feature not in self._lacks
