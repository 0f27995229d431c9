"""These tests run the real reranker and the real voice."""

import io
import math
import re

import av
import pytest

from adapters.base import Endpoint
from adapters.errors import GatewayError
from adapters.kinds import SpeechRequest
from adapters.local import LocalAdapter
from tests.support.gateway import Gateway

VOICE = "local:piper-ljspeech"
QUESTION = "How many people live in Berlin?"
ANSWER = "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers."
ASIDE = "Berlin is well known for its museums."


@pytest.fixture(scope="module")
def server(tmp_path_factory, models_dir):
    server = Gateway(tmp_path_factory.mktemp("kinds"), env={"HOBGATE_MODELS_DIR": models_dir})
    yield server
    server.stop()


def rerank(server, documents, query=QUESTION, **fields):
    body = {"model": "local:minilm-rerank", "query": query, "documents": documents, **fields}
    return server.http.post("/v2/rerank", json=body).raise_for_status()


def logits_of(response):
    scores = {result["index"]: result["relevance_score"] for result in response.json()["results"]}
    return {index: math.log(score / (1 - score)) for index, score in scores.items()}


def speak(server, text, **fields):
    return server.sdk.audio.speech.create(model=VOICE, input=text, voice="alloy", **fields)


def test_the_reranker_gives_the_scores_of_its_model_card(server):
    response = rerank(server, [ASIDE, ANSWER], priority=1)
    assert list(logits_of(response)) == [1, 0]
    assert logits_of(response) == pytest.approx({1: 8.607138, 0: -4.320078}, abs=2e-3)
    assert response.headers["x-hobgate-dropped"] == "priority"


def test_a_long_document_is_read_to_its_end_unless_it_is_cut(server):
    documents = ["The gulls cry over the grey harbour. " * 62 + ANSWER, ASIDE, ""]
    assert list(logits_of(rerank(server, documents, top_n=1))) == [0]
    assert list(logits_of(rerank(server, documents, top_n=1, max_tokens_per_doc=20))) == [1]
    # The query is cut to half of the model's 512 tokens, and a pair has three markers.
    assert rerank(server, ["sea"], query="tide " * 600).json()["usage"]["total_tokens"] == 256 + 1 + 3


def test_whisper_understands_the_voice(server):
    speech = speak(server, "Good morning. The weather is very [[nice]]\0 today.", instructions="Whisper it.")
    headers = speech.response.headers
    assert (headers["content-type"], headers["x-hobgate-dropped"]) == ("audio/mpeg", "voice, instructions")
    heard = server.sdk.audio.transcriptions.create(model="local:whisper-tiny", file=speech.content, language="en")
    assert " ".join(re.findall("[a-z]+", heard.text.lower())) == "good morning the weather is very nice today"


@pytest.mark.parametrize(("name", "codec"), [("opus", "opus"), ("aac", "aac"), ("flac", "flac"), ("wav", "pcm_s16le")])
def test_each_format_can_be_played(server, name, codec):
    with av.open(io.BytesIO(speak(server, "Hello.", response_format=name).content)) as file:
        assert file.streams.audio[0].codec.canonical_name == codec
        assert 0.4 < sum(frame.samples / frame.sample_rate for frame in file.decode()) < 1.6


def test_speed_sets_the_length_of_raw_samples_at_24_khz(server):
    for speed in (0.25, 4):
        seconds = len(speak(server, "Hello.", response_format="pcm", speed=speed).content) / 48_000
        assert 0.4 < seconds * speed < 1.6


async def test_a_missing_extra_gives_the_command_and_the_licence(monkeypatch, tmp_path):
    monkeypatch.setattr("adapters.local.adapter.find_spec", lambda name: name != "piper")
    adapter = LocalAdapter(Endpoint(prefix="local", variables={"HOBGATE_MODELS_DIR": str(tmp_path)}))
    with pytest.raises(GatewayError, match=r"GPL.*hobgate\[speech\]"):
        await anext(adapter.speak(SpeechRequest(model="piper-ljspeech", text="Hello")))
