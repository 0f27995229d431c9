"""A request's body may be compressed, on every route."""

import gzip
import json
import random
import zlib

import httpx
import pytest

from gateway.api.middleware.decompression import MAX_MEMBERS, decompress_body, zstd
from gateway.api.middleware.size_limit import MAX_BODY_BYTES
from tests.support.openai_wire import error_of, message_of, says
from tests.support.provider import whole

TEXT = "Grüße aus Vigo"
CHAT = json.dumps({"model": "lab:m", "messages": [{"role": "user", "content": TEXT}], "max_tokens": 9}).encode()
BODIES = {
    "/v1/chat/completions": CHAT,
    "/v1/messages": CHAT,
    "/v1/responses": json.dumps({"model": "lab:m", "input": TEXT}).encode(),
}
COMPRESSORS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstd.compress}
each_encoding = pytest.mark.parametrize("encoding", COMPRESSORS)


def post(gateway, body, encoding, path="/v1/chat/completions"):
    return gateway.http.post(path, content=body, headers={"content-encoding": encoding})


@each_encoding
@pytest.mark.parametrize("path", BODIES)
def test_a_compressed_chat_reaches_the_provider(gateway, provider, encoding, path):
    provider.answer(says("Hi"))
    assert post(gateway, COMPRESSORS[encoding](BODIES[path]), encoding, path).status_code == 200
    assert provider.sent["messages"][0]["content"] == TEXT


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("deflate", zlib.compress(CHAT, wbits=-15)),
        ("X-GZIP", gzip.compress(CHAT)),
        ("gzip, zstd", zstd.compress(gzip.compress(CHAT))),
        ("identity", CHAT),
        ("UTF-8", CHAT),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_spellings_are_read_from_a_chunked_body(gateway, provider, encoding, body):
    provider.answer(says("Hi"))
    assert post(gateway, iter([body[:1], body[1:]]), encoding).status_code == 200
    assert provider.sent["messages"][0]["content"] == TEXT


def test_a_form_may_be_compressed(gateway, provider):
    provider.answer(whole({"text": "Hi"}))
    form = httpx.Request("POST", "/", data={"model": "lab:m"}, files={"file": ("a.wav", b"RIFF sound")})
    headers = {"content-type": form.headers["content-type"], "content-encoding": "gzip"}
    response = gateway.http.post("/v1/audio/transcriptions", content=gzip.compress(form.read()), headers=headers)
    assert response.json()["text"] == "Hi"
    assert b"RIFF sound" in provider.requests[-1].body
    damaged = gateway.http.post("/v1/audio/transcriptions", content=form.read(), headers=headers)
    assert "not valid gzip" in message_of(damaged)


def test_a_request_with_no_body_may_name_an_encoding(gateway):
    assert gateway.http.get("/health", headers={"content-encoding": "gzip"}).status_code == 200


@each_encoding
def test_the_size_limit_counts_the_decompressed_body(gateway, encoding):
    half = COMPRESSORS[encoding](bytes(MAX_BODY_BYTES // 2))
    assert len(decompress_body(half * 2, encoding)) == MAX_BODY_BYTES
    response = post(gateway, half * 500, encoding)
    assert error_of(response) == (413, "invalid_input")
    assert "once decompressed" in message_of(response)


@each_encoding
@pytest.mark.parametrize(
    "damage",
    [lambda body: body[:-3], lambda body: body + b"more", lambda body: CHAT],
    ids=["cut off", "with a tail", "not compressed"],
)
def test_a_damaged_body_is_refused(gateway, encoding, damage):
    response = post(gateway, damage(COMPRESSORS[encoding](CHAT)), encoding)
    assert error_of(response) == (400, "invalid_input")
    assert f"not valid {encoding}" in message_of(response)


def test_a_body_of_countless_members_is_refused(gateway):
    assert "Compress it whole" in message_of(post(gateway, gzip.compress(b"") * (MAX_MEMBERS + 1), "gzip"))


@pytest.mark.parametrize("encoding", ["br", "gzip, compress", "gzip, gzip, gzip"])
def test_an_unknown_encoding_is_refused_in_the_clients_dialect(gateway, encoding):
    response = post(gateway, CHAT, encoding, "/v1/messages")
    assert (response.status_code, response.json()["type"]) == (415, "error")
    assert encoding in message_of(response)
    assert response.headers["accept-encoding"] == "gzip, deflate, zstd"


@each_encoding
@pytest.mark.parametrize("seed", range(5))
def test_members_of_any_size_are_joined(encoding, seed):
    rng = random.Random(seed)
    texts = [rng.randbytes(rng.choice([0, 9, 70_000])) + bytes(rng.choice([0, 300_000])) for _ in range(5)]
    assert decompress_body(b"".join(map(COMPRESSORS[encoding], texts)), encoding) == b"".join(texts)
