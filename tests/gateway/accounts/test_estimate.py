"""A prompt's estimate is close to what a real tokenizer counts, and an image's follows its size."""

import base64
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.kinds import EmbeddingRequest
from adapters.request import AssistantMessage, ChatRequest, ImagePart, Tool, ToolCall, UserMessage
from gateway.accounts.estimate.images import estimate_image, read_dimensions
from gateway.accounts.estimate.prompt import estimate_prompt
from gateway.accounts.estimate.text import estimate_text
from tests.support.needs import require_module

# Each count is that of tiktoken's o200k_base for the text repeated 20 times. The weights were not fitted to these.
SAMPLES = [
    ("The harbour was quiet that morning, and the fishermen mended their nets while they waited for the tide. ", 421),
    ("def total(rows):\n    return sum(row.price * row.count for row in rows if row.count > 0)\n\n", 460),
    ('{"name":"read_file","parameters":{"type":"object","properties":{"path":{"type":"string"}}}},', 420),
    ("2027-01-05,1042.75,0.031,88213\n", 380),
    ("Der Hafen war an jenem Morgen ruhig, und die Fischer flickten ihre Netze. ", 361),
    ("В то утро в гавани было тихо, и рыбаки чинили сети в ожидании прилива. ", 501),  # noqa: RUF001
    ("كان الميناء هادئا في ذلك الصباح، وكان الصيادون يصلحون شباكهم. ", 501),
    ("उस सुबह बंदरगाह शांत था और मछुआरे अपने जाल ठीक कर रहे थे। ", 421),
    ("那天早上港口很安静。渔民们一边补网一边等待涨潮。", 480),
    ("その朝の港は静かで、漁師たちは潮を待ちながら網を直していた。", 501),
    ("그날 아침 항구는 조용했고 어부들은 그물을 손질하고 있었다. ", 401),
]


def to_url(data):
    return "data:image/png;base64," + base64.b64encode(data).decode()


def make_image(width, height, format="PNG", mode="RGB", **options):
    file = io.BytesIO()
    require_module("PIL.Image").new(mode, (width, height)).save(file, format, **options)
    return to_url(file.getvalue())


@pytest.mark.parametrize(("text", "tokens"), SAMPLES, ids=range(len(SAMPLES)))
def test_a_text_s_estimate_is_close(text, tokens):
    assert 0.7 < estimate_text(text * 20) / tokens < 1.4


@pytest.mark.parametrize("letters", ["acgt", "ACGT", "x"])
def test_letters_with_no_break_between_them_count_a_token_for_four(letters):
    assert estimate_text((letters * 12_000)[:12_000]) == pytest.approx(3000, rel=0.05)


def test_the_reasoning_of_a_tool_loop_counts():
    text, tokens = SAMPLES[0]
    calls = [ToolCall(id="call_1", name="read_file", arguments="{}")]
    replies = [AssistantMessage(tool_calls=calls, reasoning=reasoning) for reasoning in (None, text * 20)]
    without, with_reasoning = (estimate_prompt(ChatRequest(model="m", messages=[reply])) for reply in replies)
    assert with_reasoning - without == pytest.approx(tokens, rel=0.1)


@pytest.mark.parametrize(
    "options",
    [
        {"format": "PNG"},
        {"format": "GIF"},
        {"format": "JPEG", "icc_profile": bytes(100_000)},
        {"format": "JPEG", "progressive": True},
        {"format": "WEBP"},
        {"format": "WEBP", "lossless": True},
        {"format": "WEBP", "mode": "RGBA"},
    ],
    ids=range(7),
)
def test_an_image_s_size_is_read_from_its_header(options):
    assert read_dimensions(make_image(301, 77, **options)) == (301, 77)


@given(st.sampled_from([b"\x89PNG", b"GIF8", b"\xff\xd8", b"RIFF0000WEBPVP8X", b"RIFF0000WEBPVP8L"]), st.binary())
def test_any_image_has_a_bounded_estimate(start, rest):
    for protocol in ("openai", "anthropic"):
        assert 0 < estimate_image(ImagePart(to_url(start + rest)), protocol) <= 1600


def test_an_image_counts_by_its_vendor_s_rule():
    large, small = make_image(1000, 1000), make_image(200, 200)
    assert [estimate_image(ImagePart(url), "anthropic") for url in (large, small)] == [1334, 54]
    assert [estimate_image(ImagePart(url), "openai") for url in (large, small)] == [765, 255]
    assert estimate_image(ImagePart(large, "low"), "openai") == 85


def test_tools_images_and_token_ids_count():
    messages = [UserMessage(content=[ImagePart(make_image(1000, 1000))])]
    tools = [Tool("read_file", SAMPLES[0][0] * 20, {"type": "object"})]
    expected = 765 + SAMPLES[0][1]
    assert estimate_prompt(ChatRequest(model="m", messages=messages, tools=tools)) == pytest.approx(expected, rel=0.1)
    assert estimate_prompt(EmbeddingRequest(model="m", inputs=[[12345] * 500])) == 500
