"""A Chat Completions file is recorded in the form that version 0.1.0 gave it, so that those recordings still match."""

import pytest

from adapters.request import CallOptions
from gateway.dialects.openai_chat.request import read_request
from gateway.pipeline.recording.normalizer import RequestNormalizer, sha256_hex

HASH = f"sha256:{sha256_hex(b'JVBERi0x')}"


@pytest.mark.parametrize(
    ("sent", "recorded"),
    [
        ("data:application/pdf;base64,JVBERi0x", f"data:application/pdf;base64,{HASH}"),
        ("data:application/octet-stream;base64,JVBERi0x", f"data:application/octet-stream;base64,{HASH}"),
        ("JVBERi0x", "JVBERi0x"),
    ],
)
def test_a_file_is_an_opaque_part(sent, recorded):
    part = {"type": "file", "file": {"filename": "tides.pdf", "file_data": sent, "pages": 1}, "cached": True}
    request, _ = read_request({"model": "m", "messages": [{"role": "user", "content": [part]}]}, CallOptions())
    (message,) = RequestNormalizer(str, {}).normalize(request)["messages"]
    extra = {"file": {"filename": "tides.pdf", "file_data": recorded, "pages": 1}, "cached": True}
    assert message["content"] == [{"type": "OpaquePart", "kind": "file", "extra": extra}]
