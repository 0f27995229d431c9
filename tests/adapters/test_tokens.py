"""This module tests the token estimates, the table of request kinds, and sums of usage."""

from typing import get_args

from adapters import tokens
from adapters.counts import MAX_COUNT_TOKENS
from adapters.events import Usage
from adapters.kinds import KINDS, METHODS, EmbeddingRequest, ImageRequest, Request, TranscriptionRequest
from adapters.request import ChatRequest, DocumentPart, ImagePart, TextPart, Tool, UserMessage


def test_every_type_of_request_has_a_row():
    assert set(KINDS) == set(get_args(Request))


def test_the_released_table_of_methods_keeps_its_rows():
    released = {EmbeddingRequest: "embed", TranscriptionRequest: "transcribe", ImageRequest: "paint"}
    assert released.items() <= METHODS.items()
    assert ChatRequest not in METHODS


def test_an_image_counts_as_an_image_and_not_as_its_data():
    message = UserMessage(content=[TextPart("é" * 8), ImagePart("data:image/png;base64," + "A" * 100_000)])
    size = tokens.measure_chat(ChatRequest(model="m", messages=[message]))
    assert size == tokens.Size(text_bytes=len('[""]') + 16, messages=1, images=1)
    assert tokens.likely(size) == 5 + 4 + 1600
    assert tokens.at_most(size) == 20 + 16 + 6000


def test_a_pdf_counts_by_its_likely_pages_and_a_text_file_as_text():
    def measure(media_type):
        document = DocumentPart(f"data:{media_type};base64," + "A" * 1_000_000)
        return tokens.measure_chat(ChatRequest(model="m", messages=[UserMessage(content=[document])]))

    assert 30_000 < tokens.likely(measure("application/pdf")) < 32_000
    assert tokens.at_most(measure("application/pdf")) > 750_000
    assert 187_000 < tokens.likely(measure("text/plain")) < 188_000


def test_the_upper_bound_allows_for_a_providers_tool_instructions():
    size = tokens.measure_chat(ChatRequest(model="m", messages=[], tools=[Tool("search")]))
    assert tokens.at_most(size) == size.text_bytes + 600


def test_an_estimate_rounds_up_at_any_margin():
    assert [tokens.likely(tokens.Size(9), bytes_per_token) for bytes_per_token in (4, 3, 2)] == [3, 3, 5]


def test_a_sum_of_usage_keeps_unknown_counts_unknown():
    first = Usage(10, 2, cached_tokens=4, reasoning_tokens=1, extra={"cost": 1})
    second = Usage(5, 3, reasoning_tokens=2, extra={"cost": 2})
    assert first + second == Usage(15, 5, cached_tokens=4, cache_write_tokens=None, reasoning_tokens=3)


def test_a_huge_sum_of_usage_does_not_become_zero():
    assert Usage(MAX_COUNT_TOKENS, 1) + Usage(1, 1) == Usage(MAX_COUNT_TOKENS, 2)
