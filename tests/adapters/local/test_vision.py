"""The real SmolVLM, through the real server. Each new tile takes it seconds, so the tests share their images."""

import base64
import io

import openai
import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.support.dialects import claude_sdk, ollama_sdk
from tests.support.gateway import Gateway
from tests.support.sdk import complete

pytestmark = pytest.mark.timeout(2000)  # The first run downloads the model.
MODEL = "local:smolvlm-256m"
QUESTION = "What word is written here?"


def encode(picture):
    file = io.BytesIO()
    picture.save(file, "PNG")
    return file.getvalue()


def sign(word):
    picture = Image.new("RGB", (400, 200), "white")
    ImageDraw.Draw(picture).text((200, 100), word, "black", ImageFont.load_default(90), anchor="mm")
    return encode(picture)


def part(data):
    return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{base64.b64encode(data).decode()}"}}


@pytest.fixture(scope="module")
def server(tmp_path_factory, models_dir):
    env = {"HOBGATE_MODELS_DIR": models_dir, "PROMPTS_CACHE_ENABLED": "0"}
    server = Gateway(tmp_path_factory.mktemp("vision"), env=env)
    yield server
    server.stop()


def ask(server, *parts, model=MODEL):
    messages = [{"role": "user", "content": [*parts, {"type": "text", "text": QUESTION}]}]
    return complete(server, model, stream=False, messages=messages, max_tokens=12)


def test_an_image_is_read_and_reused_and_never_taken_for_another(server):
    first, second, again = (ask(server, part(sign(word))) for word in ("STOP", "HOTEL", "STOP"))
    assert "stop" in first.choices[0].message.content.lower()
    assert "hotel" in second.choices[0].message.content.lower()
    assert second.usage.prompt_tokens_details.cached_tokens < 10
    assert again.choices == first.choices
    assert again.usage.prompt_tokens_details.cached_tokens == first.usage.prompt_tokens - 1


def test_other_dialects_send_images_too(server):
    source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(sign("STOP")).decode()}
    content = [{"type": "image", "source": source}, {"type": "text", "text": QUESTION}]
    with claude_sdk(server) as claude:
        message = claude.messages.create(model=MODEL, messages=[{"role": "user", "content": content}], max_tokens=12)
    assert "stop" in message.content[0].text.lower()
    with ollama_sdk(server) as ollama:
        reply = ollama.generate(MODEL, QUESTION, images=[sign("STOP")], options={"num_predict": 12})
        assert "stop" in reply.response.lower()
        assert ["vision" in ollama.show(name).capabilities for name in (MODEL, "default")] == [True, False]


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        (lambda: [part(b"not an image")], "cannot be read"),
        (lambda: [part(sign("STOP")[:200])], "cannot be read"),
        (lambda: [part(encode(Image.new("1", (20_000, 6_000))))], "20000 by 6000 pixels is too large"),
        (lambda: [part(sign("STOP"))] * 130, "8320 tokens in 130 images"),
        (lambda: [{"type": "image_url", "image_url": {"url": "https://example.invalid/a.png"}}], "`data:` URL"),
    ],
    ids=["text", "cut off", "too large", "too many", "link"],
)
def test_a_bad_image_is_refused_with_the_cause(server, parts, words):
    with pytest.raises(openai.BadRequestError, match=words):
        ask(server, *parts())


def test_a_model_that_cannot_see_refuses_an_image(server):
    with pytest.raises(openai.BadRequestError, match="an image"):
        ask(server, part(sign("STOP")), model="default")


def test_the_agent_describes_an_image_with_no_key(start_agent, models_dir):
    agent = start_agent(env={"HOBGATE_MODELS_DIR": models_dir})
    agent.write("sign.png", sign("STOP"))
    assert "stop" in agent.result("describe_image_file", path="sign.png", question=QUESTION)["description"].lower()
