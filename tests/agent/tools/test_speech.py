"""Speech is measured on tones of known pitch, level and length."""

import io
import wave

import numpy as np
import pytest

from bridges.work.prosody import analyze
from tests.support.agent import call, turn
from tests.support.measuring import measure
from tests.support.provider import Reply, whole

RATE = 16_000
WORDS = [{"word": "low", "start": 0, "end": 1.2}, {"word": "high", "start": 1.2, "end": 2.5}]
TRANSCRIPT = {"text": "low high", "segments": [{"start": 0, "end": 2.5, "text": " low high"}]}


def two_tones():
    """Return a second at 120 Hz and -9 dBFS, half a second of silence, and a second at 240 Hz and -21 dBFS."""
    phase = 2 * np.pi * np.arange(RATE) / RATE
    return to_wav(np.concatenate([np.sin(120 * phase) / 2, np.zeros(RATE // 2), np.sin(240 * phase) / 8]))


def to_wav(samples):
    saved = io.BytesIO()
    with wave.open(saved, "wb") as sound:
        sound.setparams((1, 2, RATE, 0, "NONE", ""))
        sound.writeframes((samples * 32767).astype("<i2").tobytes())
    return saved.getvalue()


def test_speech_is_made_and_measured_by_word_or_else_by_phrase(start_agent, provider):
    agent = start_agent('[agent]\nspeech_model = "lab:ears"\nvoice_model = "lab:mouth"')
    provider.answer(Reply([two_tones()], content_type="audio/wav"))
    name = agent.result("speak_aloud", text="low high", format="wav")["artifact"]
    assert (provider.sent["model"], provider.sent["input"], agent.artifact(name)) == ("mouth", "low high", two_tones())

    provider.answer(whole(TRANSCRIPT | {"words": WORDS}))
    result = agent.result("analyze_speech", path=f"artifact:{name}", by="word")
    assert [word["pitch_hz"] for word in result["words"]] == pytest.approx([120, 240], rel=0.02)
    assert [word["loudness_dbfs"] for word in result["words"]] == pytest.approx([-9, -21.1], abs=0.3)
    assert result["longest_pauses"] == [pytest.approx({"start": 1, "end": 1.5}, abs=0.03)]
    assert result["words_per_minute"] == 48
    assert agent.artifact(result["artifact"]).splitlines()[2].startswith(b'"high",1.2,2.5,')

    provider.answer(whole({"error": {"message": "Words are not timed."}}, status=400), whole(TRANSCRIPT))
    result = agent.result("analyze_speech", path=f"artifact:{name}", by="word")
    assert ([phrase["text"] for phrase in result["phrases"]], "are phrases" in result["note"]) == (["low high"], True)

    agent.write("silence.wav", to_wav(np.zeros(RATE)))
    provider.answer(whole({"error": {"message": "Silence must not be sent."}}, status=400))
    assert agent.tool("analyze_speech", path="silence.wav")["message"] == "The recording is silent."
    assert agent.tool("speak_aloud", text=" ... ")["message"] == "The text has no words to say."


def test_a_faint_voice_is_no_pause_and_noise_is_no_voice(tmp_path):
    file = tmp_path / "a.wav"
    phase = 2 * np.pi * 150 * np.arange(RATE) / RATE
    tone = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 9)) / 3
    hiss = np.random.default_rng(0).normal(0, 0.0003, 4 * RATE)
    offset = 0.05
    file.write_bytes(to_wav(np.concatenate([tone, tone / 30, np.zeros(RATE), tone]) + hiss + offset))
    result = analyze(str(file), "one two three", [], "phrase", 5)
    assert result["longest_pauses"] == [pytest.approx({"start": 2, "end": 3}, abs=0.03)]
    assert "warning" not in result
    file.write_bytes(to_wav(hiss[:RATE] * 10))
    assert "may be invented" in analyze(str(file), "Thank you.", [], "phrase", 5)["warning"]


def test_the_self_test_has_the_tools_of_the_extras(start_agent, provider):
    agent = start_agent('[agent]\nspeech_model = "lab:ears"\nvoice_model = "lab:mouth"')
    names = ["speak_aloud", "analyze_speech", "cut_or_convert_media", "save_video_frames"]
    names += ["do_symbolic_math", "find_unknowns", "draw_diagram", "make_qr_code"]
    provider.answer(turn(call("speak_aloud", text="Hello")))
    cases = [{"question": "Say hello.", "tools": ["speak_aloud"]}]
    job = measure(agent.server, "/selftests", model="lab:m", cases=cases, modes=["native"])
    assert job["table"][0]["accuracy"] == 1
    assert set(names) <= {tool["function"]["name"] for tool in provider.sent["tools"]}
