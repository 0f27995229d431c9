"""These tests cover speech from providers."""

import base64
import json
import threading

import httpx
import pytest

from tests.support.openai_wire import error_of, message_of
from tests.support.provider import HANG, RESET, Reply, sse, whole

LOOKS_LIKE_A_KEY = base64.b64decode("AAA/AKIA" + "A" * 24)
USAGE = {"input_tokens": 3, "output_tokens": 40, "total_tokens": 43}


def sound(*pieces):
    return Reply(list(pieces), content_type="audio/mpeg")


def delta(data):
    return {"type": "speech.audio.delta", "audio": base64.b64encode(data).decode()}


def speak(gateway, model="openai:tts-1", **fields):
    return gateway.http.post("/v1/audio/speech", json={"model": model, "input": "Hello", "voice": "alloy", **fields})


def events_of(response):
    return [json.loads(line.removeprefix("data: ")) for line in response.text.splitlines() if line]


def test_a_providers_audio_is_passed_on_as_it_arrives(gateway, provider):
    is_heard = threading.Event()
    provider.answer(sound(b"first", is_heard, b"second"))
    fields = {"input": "Hi", "voice": {"id": "v"}, "response_format": "opus", "speed": 1.5, "instructions": "Calmly"}
    with gateway.sdk.audio.speech.with_streaming_response.create(model="openai:tts", timeout=10, **fields) as response:
        chunks = response.iter_bytes()
        assert next(chunks) == b"first"
        is_heard.set()
        assert b"".join(chunks) == b"second"
    assert (provider.requests[0].path, provider.sent) == ("/v1/audio/speech", {"model": "tts", **fields})
    assert (response.headers["content-type"], response.headers["x-hobgate-model"]) == ("audio/ogg", "openai:tts")


def test_a_client_that_leaves_ends_the_providers_call(gateway, provider):
    provider.answer(sound(b"first", HANG))
    with gateway.sdk.audio.speech.with_streaming_response.create(model="lab:t", input="Hi", voice="ash") as response:
        assert next(response.iter_bytes()) == b"first"
    assert provider.caller_left.wait(10)


def test_events_come_from_a_provider_with_or_without_them(gateway, provider):
    done = {"type": "speech.audio.done", "usage": USAGE}
    provider.answer(sse(delta(b"one"), delta(b"two"), done, "[DONE]"), sound(b"plain"))
    assert events_of(speak(gateway, stream_format="sse")) == [delta(b"one"), delta(b"two"), done]
    assert provider.sent["stream_format"] == "sse"
    assert events_of(speak(gateway, stream_format="sse"))[0] == delta(b"plain")


def test_audio_that_breaks_off_is_never_taken_for_whole(gateway, provider):
    provider.answer(sound(b"first", 0.05, RESET))
    with pytest.raises(httpx.RemoteProtocolError):
        speak(gateway)
    provider.answer(sse(delta(b"one")))
    assert [event["type"] for event in events_of(speak(gateway, stream_format="sse"))] == [
        "speech.audio.delta",
        "error",
    ]


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (whole({"error": {"message": "No such voice"}}, 400), (400, "invalid_input")),
        (whole({"detail": "This is no audio"}), (502, "parse_error")),
        (Reply([b"OK"], content_type="text/plain"), (502, "parse_error")),
        (sse(delta(b""), {"type": "speech.audio.done"}), (502, "parse_error")),
        (sound(), (502, "parse_error")),
    ],
)
def test_a_failure_before_any_audio_has_its_own_status(gateway, provider, reply, error):
    provider.answer(reply)
    assert error_of(speak(gateway)) == error


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"input": ""}, "input"),
        ({"speed": 5}, "speed"),
        ({"voice": 1}, "voice"),
        ({"stream_format": "morse"}, "stream_format"),
        ({"model": "claude:t"}, "model"),
        ({"model": "local:whisper-tiny"}, "model"),
        ({"model": "local:piper-ljspeech", "input": "a" * 4097}, "input"),
        ({"model": "local:piper-ljspeech", "response_format": "midi"}, "response_format"),
    ],
)
def test_a_bad_request_is_refused_unsent(gateway, provider, fields, param):
    response = speak(gateway, **fields)
    assert (error_of(response), response.json()["error"]["param"]) == ((400, "invalid_input"), param)
    assert not provider.requests


def test_a_voice_that_is_not_installed_gives_the_command(gateway):
    assert "hobgate models pull piper-ljspeech" in message_of(speak(gateway, "local:piper-ljspeech"))


def test_speech_and_rankings_are_gated_recorded_and_replayed(start_gateway, provider, lab, tmp_path):
    config = f'{lab}[aliases]\ntts-1 = ["openai:tts-1", "lab:t"]\n'
    question = {"model": "lab:r", "query": "Who?", "documents": ["a", "b"]}
    ranking = [{"index": 1, "relevance_score": 0.5}, {"index": 0, "relevance_score": 0.25}]
    provider.answer(sound(LOOKS_LIKE_A_KEY), whole({"results": ranking}))
    for flag, cache in (("--record", "bypass"), ("--replay", "replay")):
        gateway = start_gateway(flag, tmp_path / "recordings", config=config)
        assert error_of(speak(gateway, "openai:tts-1")) == (403, "permission_denied")
        response = speak(gateway, "tts-1")
        assert (response.content, response.headers["x-hobgate-cache"]) == (LOOKS_LIKE_A_KEY, cache)
        assert gateway.http.post("/v1/rerank", json=question).json()["results"] == ranking
    assert len(provider.requests) == 2
