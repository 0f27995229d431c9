import base64
import difflib
import io
import re
import wave
from pathlib import Path

import av
import openai
import pytest
from PIL import Image

from tests.support.documents import png
from tests.support.needs import require
from tests.support.provider import whole

LIBRIVOX = Path("/usr/share/pocketsphinx/test/data/librivox")
PAINTED = whole({"created": 1, "data": [{"b64_json": base64.b64encode(png()).decode()}], "size": "40x30"})


def shown(agent):
    urls = (part["image_url"]["url"] for part in agent.provider.sent["messages"][0]["content"][1:])
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


def strongest(picture):
    pixel = picture.getpixel((picture.width // 2, picture.height // 2))
    return "white" if min(pixel) > 200 else "rgb"[pixel.index(max(pixel))]


def test_an_svg_is_drawn_with_its_rasters_and_reads_no_other_file(agent):
    outside = agent.write("private.png", png("red"))
    images = (f"data:image/png;base64,{base64.b64encode(png('blue')).decode()}", outside)
    tags = "".join(f'<image href="{source}" width="40" height="30"/>' for source in images)
    agent.write(
        "a.svg", f'<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"><title>Plan</title>{tags}</svg>'
    )
    agent.script("A plan.")
    result = agent.post("tools/describe_image_file", arguments={"path": "a.svg"}, model="lab:m")["result"]
    assert (result["description"], result["text"], list(map(strongest, shown(agent)))) == (
        "A plan.",
        "Plan",
        ["b", "b"],
    )
    assert agent.result("describe_image_file", path="private.png")["width"] == 40
    assert agent.tool("describe_image_file", path="notes.txt")["failure"] == "parse_error"


def test_a_video_is_sampled_from_end_to_end(agent):
    with av.open(agent.workspace / "a.mp4", "w") as container:
        stream = container.add_stream("mpeg4", 10, width=64, height=48)
        for colour in ["red"] * 10 + ["lime"] * 10 + ["blue"] * 10:
            container.mux(stream.encode(av.VideoFrame.from_image(Image.new("RGB", (64, 48), colour))))
        container.mux(stream.encode())
    agent.script("Colours.")
    result = agent.post("tools/describe_video_file", arguments={"path": "a.mp4", "frames": 3}, model="lab:m")["result"]
    assert (result["seconds"], result["width"], list(map(strongest, shown(agent)))) == (3, 64, ["r", "g", "b"])


def test_media_tools_go_through_the_gate(start_agent, provider):
    rows = f'[providers.far]\nbase_url = "{provider.url}/v1"\nremote = true\n'
    agent = start_agent(f'[agent]\nvision_model = "far:v"\nimage_model = "lab:painter"\nspeech_model = "far:s"\n{rows}')
    agent.write("a.png", png())
    assert agent.tool("describe_image_file", path="a.png")["failure"] == "policy_block"
    assert ("gate is shut" in agent.tool("transcribe_audio", path="a.png")["message"], provider.requests) == (True, [])
    provider.answer(PAINTED)
    assert agent.artifact(agent.result("generate_image", prompt="A box")["artifact"]) == png()
    assert agent.result("edit_image", path="a.png", prompt="Bluer")["artifact"] == "image-2.png"
    assert [asked.path for asked in provider.requests] == ["/v1/images/generations", "/v1/images/edits"]
    with pytest.raises(openai.PermissionDeniedError):
        agent.server.sdk.images.generate(model="far:x", prompt="A box")


def test_the_sdk_makes_and_edits_images_and_transcribes_through_a_provider(gateway, provider):
    provider.answer(PAINTED)
    made = gateway.sdk.images.generate(model="openai:gpt-image-1", prompt="A box", quality="low")
    assert (made.size, provider.sent) == ("40x30", {"model": "gpt-image-1", "prompt": "A box", "quality": "low"})
    gateway.sdk.images.edit(model="openai:gpt-image-1", prompt="Mix", image=[png(), png("blue")], mask=png("lime"))
    body = provider.requests[-1].body
    assert (body.count(b'name="image[]"'), png("blue") in body, png("lime") in body) == (2, True, True)
    provider.answer(
        whole({"text": "Hi there", "duration": 61.5, "segments": [{"start": 0, "end": 61.5, "text": " Hi"}]})
    )
    cues = gateway.sdk.audio.transcriptions.create(model="openai:whisper-1", file=b"RIFF", response_format="srt")
    assert (cues, b"verbose_json" in provider.requests[-1].body) == ("1\n00:00:00,000 --> 00:01:01,500\nHi\n\n", True)
    for path, sent in (("audio/transcriptions", {"json": {}}), ("images/edits", {"files": {"model": b"x"}})):
        assert gateway.http.post(f"/v1/{path}", **sent).json()["error"]["code"] == "invalid_input"
    with pytest.raises(openai.BadRequestError, match="no images"):
        gateway.sdk.images.generate(model="claude:x", prompt="A box")


def as_wave(frames):
    with wave.open(saved := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(frames)
    return saved.getvalue()


def test_whisper_transcribes_a_minute_of_real_speech(start_agent, models_dir):
    require(LIBRIVOX.is_dir(), "needs Debian's pocketsphinx-testdata, for its recordings from LibriVox")
    frames = b"".join(file.read_bytes()[44:] + bytes(16_000) for file in sorted(LIBRIVOX.glob("*.wav"))) * 2
    said = " ".join(re.findall("<s> (.*) </s>", (LIBRIVOX / "transcription").read_text())).split() * 2
    agent = start_agent(env={"HOBGATE_MODELS_DIR": models_dir})
    agent.write("talk.wav", as_wave(frames))
    heard = agent.result("transcribe_audio", path="talk.wav")
    assert difflib.SequenceMatcher(None, re.findall("[a-z]+", heard["text"].lower()), said, False).ratio() > 0.8
    times = [time for segment in heard["segments"] for time in (segment["start"], segment["end"])]
    assert (heard["language"], times, heard["seconds"]) == ("en", sorted(times), len(frames) / 32_000)
    assert 50 < times[-1] <= heard["seconds"]
    transcribe = agent.server.sdk.audio.transcriptions.create
    assert transcribe(model="local:whisper-tiny", file=as_wave(bytes(64_000))).text == ""
    with pytest.raises(openai.BadRequestError, match="holds no audio"):
        transcribe(model="local:whisper-tiny", file=b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\ntalk.wav\n")
