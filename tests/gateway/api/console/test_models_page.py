"""These tests probe, pull and try models on the Models page, in Chromium."""

import base64
import io
import wave

from playwright.sync_api import expect

from tests.adapters.local.hub import serving
from tests.bridges.tiny import write_checkpoint
from tests.support.console import axe_violations, press
from tests.support.measuring import replying
from tests.support.needs import eventually
from tests.support.openai_wire import says
from tests.support.provider import HANG, Reply, whole

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
PNG = base64.b64decode(PIXEL)


def one_second_of_silence():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    return file.getvalue()


def test_models_are_probed_and_a_pull_is_cancelled_and_repeated(start_console, provider, tmp_path):
    write_checkpoint(tmp_path / "hub")
    with serving(tmp_path / "hub") as hub:
        hub.flowing.clear()
        page, agent = start_console("#/models", env={"HF_ENDPOINT": hub.url, "OPENAI_API_KEY": "unused"})
        expect(page.get_by_role("banner")).to_contain_text("Gate shut")
        expect(page.get_by_role("row", name="HOBGATE_ALLOW_REMOTE=openai")).to_contain_text("remote")
        cards = page.get_by_label("Local models").get_by_role("listitem")
        expect(cards.first).to_contain_text(agent.http.get("/local/models").json()["recommended"])
        expect(cards.first).to_contain_text("Recommended")
        expect(cards.filter(has_text="smollm2-135m")).to_contain_text("Fits")

        provider.answer(replying(lambda model, _: "OK" if model == "m" else whole({"error": "It is retired"}, 404)))
        press(page, "Probe all")
        expect(page.get_by_role("row", name="lab:dear")).to_contain_text("unusable")
        expect(page.get_by_role("row", name="lab:m local chat usable")).to_be_visible()

        page.get_by_label("Another, from Hugging Face").fill("Lab/Tiny")
        press(page, "Pull by name")
        press(page, "Cancel the pull of local:lab/tiny")
        expect(page.get_by_role("progressbar")).to_have_count(0)
        expect(page.get_by_role("alert")).to_have_count(0)
        press(page, "Pull by name")
        expect(page.get_by_role("progressbar")).to_be_visible()
        hub.flowing.set()
        expect(page.get_by_label("Inventory")).to_contain_text("local:lab/tiny")


def test_each_kind_of_model_is_tried(start_console, provider):
    alias = 'others = ["lab:tts", "lab:rerank", "lab:whisper", "lab:embed"]\n'
    page, _ = start_console("#/models", alias, refusals=[404])
    dialog = page.get_by_role("dialog")
    result = dialog.get_by_role("status")

    provider.answer(whole({"error": "It is retired"}, 404), says("<b>Red</b>"), Reply([HANG]))
    press(page, "Try lab:m")
    dialog.get_by_label("Prompt").fill("Which colour?")
    press(dialog, "Ask")
    expect(dialog.get_by_role("alert")).to_contain_text("It is retired")
    dialog.get_by_label("Image").set_input_files({"name": "red.png", "mimeType": "image/png", "buffer": PNG})
    press(dialog, "Ask")
    expect(result).to_contain_text("<b>Red</b>")
    assert provider.sent["messages"][0]["content"][1]["image_url"]["url"] == f"data:image/png;base64,{PIXEL}"
    assert axe_violations(page) == []
    press(dialog, "Ask")
    eventually(lambda: len(provider.requests) == 3)
    page.keyboard.press("Escape")
    assert provider.caller_left.wait(10)
    expect(page.get_by_role("button", name="Try lab:m")).to_be_focused()

    provider.answer(Reply([one_second_of_silence()], content_type="audio/wav"))
    press(page, "Try lab:tts")
    press(dialog, "Speak")
    expect(result.locator("audio")).to_have_js_property("duration", 1)
    assert provider.sent["input"] == "The tide turns at noon."
    press(dialog, "Close")

    provider.answer(whole({"results": [{"index": 0, "relevance_score": 0.25}, {"index": 1, "relevance_score": 0.5}]}))
    press(page, "Try lab:rerank")
    dialog.get_by_label("Documents").fill("Gulls\n\nParis\n")
    press(dialog, "Rank")
    expect(result.get_by_role("listitem")).to_have_text(["Paris 0.500", "Gulls 0.250"])
    assert axe_violations(page) == []
    press(dialog, "Close")

    provider.answer(whole({"text": "Hush"}))
    press(page, "Try lab:whisper")
    recording = {"name": "hush.wav", "mimeType": "audio/wav", "buffer": one_second_of_silence()}
    dialog.get_by_label("Recording").set_input_files(recording)
    press(dialog, "Transcribe")
    expect(result).to_contain_text("Hush")
    assert recording["buffer"] in provider.requests[-1].body
    press(dialog, "Close")

    provider.answer(whole({"data": [{"index": 0, "embedding": [2, 0]}, {"index": 1, "embedding": [3, 4]}]}))
    press(page, "Try lab:embed")
    press(dialog, "Compare")
    expect(result).to_contain_text("0.600, over 2 dimensions")
