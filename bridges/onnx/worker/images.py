"""This module puts a placeholder for each image into a conversation's text, which is all that templates are given."""

import secrets
from dataclasses import dataclass, field

from msgspec.structs import replace

from bridges.onnx.engine.engine import Work
from bridges.onnx.engine.runner import ImageStates
from bridges.onnx.llm.model import Model
from bridges.protocol import BridgeError, Turn


@dataclass
class Conversation:
    """This class holds turns that have only text, and the tokens that replace each placeholder in them."""

    turns: list[Turn] = field(default_factory=list)
    image_tokens: dict[str, list[int]] = field(default_factory=dict)
    image_states: ImageStates = field(default_factory=dict)


def read_images(model: Model, turns: list[Turn]) -> Work[Conversation]:
    """Encode the images of the turns, or raise `BridgeError` if the model cannot see them."""
    images = [image for turn in turns for image in turn.images]
    if not images:
        return Conversation(turns)
    if not model.image_encoder:
        advice = "Use one such as local:smolvlm-256m, on the CPU."
        raise BridgeError("invalid_input", f"This model takes no images. {advice}")
    encoded_images = yield from model.image_encoder.encode(images, model.context_tokens)
    conversation = Conversation()
    for turn in reversed(turns):
        content = turn.content
        for image in reversed(turn.images):  # Going backwards leaves the earlier positions as they were.
            placeholder = f"\ue001{secrets.token_hex(8)}"
            content = content[: image.position] + placeholder + content[image.position :]
            encoded = encoded_images.pop()
            conversation.image_tokens[placeholder] = encoded.tokens
            conversation.image_states |= encoded.states
        conversation.turns.insert(0, replace(turn, content=content, images=[]))
    return conversation
