"""Each family's tool format, with a small template that has the traits of the family's own."""

import pytest

from bridges.onnx.llm.formats import FORMATS, detect_format
from bridges.onnx.llm.template import ChatTemplate
from bridges.onnx.llm.vocabulary import Vocabulary
from bridges.onnx.signature import VISION_GRAPH
from bridges.protocol import Function, Invocation, Turn
from tests.bridges.tiny import write_tokenizer

TOOL = Function("weather", "Look up the weather.", {"type": "object"})
CALL = Invocation("weather", {"city": "Oslo"})
TURNS = [
    Turn("system", "Be brief."),
    Turn("user", "Oslo?"),
    Turn("assistant", "", [CALL]),
    Turn("tool", "Cold", name="weather"),
]
CONTENTS = "{% for m in messages %}{{ m.role }}:{{ m.content }}{% endfor %}"
TAGGED_CALLS = (
    "{{ tools | tojson }}{% for m in messages %}{{ m.content }}{% for c in m.tool_calls %}"
    "<tool_call>\n{{ c.function | tojson }}\n</tool_call>{% endfor %}{% endfor %}"
)
FAMILIES = {
    "Granite 4": ("granite", "<|start_of_role|>" + TAGGED_CALLS),
    "Qwen3": ("hermes", TAGGED_CALLS),
    "SmolLM3": ("smollm3", "{{ xml_tools or tools }}Use <tool_call>." + CONTENTS),
    "Llama 3": (
        "llama3",
        "{{ tools | tojson }}ipython{% for m in messages %}{{ m.content }}{% for c in m.tool_calls %}"
        "{{ {'name': c.function.name, 'parameters': c.function.arguments} | tojson }}{% endfor %}{% endfor %}",
    ),
    "Phi-4": ("phi4", "<|tool|>{{ messages[0].tools }}<|/tool|>" + CONTENTS),
    "Gemma 3 and Phi-3": (
        "plain",
        "{% for m in messages[1:] %}{% if m.role != loop.cycle('user', 'assistant') %}"
        "{{ raise_exception('The roles must alternate.') }}{% endif %}{% endfor %}" + CONTENTS,
    ),
}


@pytest.mark.parametrize(("name", "source"), FAMILIES.values(), ids=FAMILIES)
def test_a_prompt_shows_the_tools_and_a_call_as_the_model_must_write_one(tmp_path, name, source):
    write_tokenizer(tmp_path)
    (tmp_path / "chat_template.jinja").write_text(source)
    vocabulary = Vocabulary(tmp_path / "tokenizer.json")
    tool_format = detect_format(source)
    assert tool_format is FORMATS[name]
    tokens = ChatTemplate(tmp_path, vocabulary).encode(*tool_format.write_conversation(TURNS, [TOOL]))
    prompt = "".join(map(vocabulary.label, tokens))
    for text in ("Be brief.", TOOL.description, tool_format.write_calls([CALL]), "Cold"):
        assert text in prompt


def test_the_template_of_a_model_that_sees_may_read_only_lists_of_parts(tmp_path):
    write_tokenizer(tmp_path)
    (tmp_path / VISION_GRAPH).touch()
    source = "{% for m in messages %}{% for part in m.content %}{{ part.text }}{% endfor %}{% endfor %}"
    (tmp_path / "chat_template.jinja").write_text(source)
    vocabulary = Vocabulary(tmp_path / "tokenizer.json")
    tokens = ChatTemplate(tmp_path, vocabulary).encode([{"role": "user", "content": "Oslo?"}], [])
    assert tokens == vocabulary.encode("Oslo?")
