import pytest

from adapters.bridge.translate import to_chat
from adapters.profile import Profile
from adapters.request import ChatRequest, ImagePart, TextPart, UserMessage

IMAGE = ImagePart("data:image/png;base64,AAAA")


def to_turn(parts):
    (turn,) = to_chat(ChatRequest(model="m", messages=[UserMessage(content=parts)]), Profile(images=True)).messages
    return turn


def test_an_image_stands_after_the_text_that_came_before_it():
    turn = to_turn([IMAGE, TextPart("ab"), IMAGE, TextPart(""), TextPart("c"), IMAGE])
    assert [turn.content[: image.position] for image in turn.images] == ["", "ab", "ab\n\nc"]


@pytest.mark.timeout(20)
def test_a_message_of_very_many_images_is_soon_translated():
    assert len(to_turn([IMAGE] * 30_000).images) == 30_000
