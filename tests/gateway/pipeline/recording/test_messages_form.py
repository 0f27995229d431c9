"""A Messages request is recorded in the form that version 0.1.0 gave it, so that those recordings still match."""

from copy import deepcopy

from adapters.request import CallOptions
from gateway.dialects.anthropic.request import read_request
from gateway.pipeline.recording.normalizer import RequestNormalizer

PDF = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBE"}}
NOTE = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Tide"}, "title": "T"}
FOUND = {"type": "search_result", "source": "s", "title": "T", "content": []}


def record(*blocks):
    # Each block is copied, since reading a request takes its fields apart.
    request = {"model": "m", "messages": [{"role": "user", "content": [deepcopy(block) for block in blocks]}]}
    return RequestNormalizer(str, {}).normalize(read_request(request, CallOptions(anthropic_version="")))["messages"]


def test_notes_on_the_form_are_left_out():
    result = {"type": "tool_result", "content": [{"type": "text", "text": "No"}], "is_error": True}
    _, second, said = record(
        result | {"tool_use_id": "a"}, result | {"tool_use_id": "b"}, {"type": "text", "text": "Hi"}
    )
    native = {"anthropic": {"is_error": True}}
    assert second == {"type": "ToolMessage", "call_id": "call_2", "content": "No", "native": native}
    assert said == {"type": "UserMessage", "content": "Hi"}


def test_documents_and_other_blocks_are_opaque():
    (message,) = record(PDF, NOTE, FOUND)
    assert message["content"][0].pop("extra")["file"]["filename"] == "document.pdf"
    assert message["content"] == [
        {"type": "OpaquePart", "kind": kind, "native": {"anthropic": block}}
        for kind, block in [("file", PDF), ("document", NOTE), ("search_result", FOUND)]
    ]
