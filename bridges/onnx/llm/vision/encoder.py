"""This module writes images as tokens, in the layout of Idefics3.

A tile's tokens have negative ids, which come from a hash of its pixels. So the engine reuses a prompt with an image
as it does any other, and never takes one image for another.
"""

import hashlib
from collections import OrderedDict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bridges import protocol
from bridges.onnx.cpu_session import open_cpu_session
from bridges.onnx.engine.engine import Work
from bridges.onnx.engine.runner import ImageStates
from bridges.onnx.llm.vision.tiles import TiledImage
from bridges.onnx.llm.vocabulary import Vocabulary
from bridges.onnx.options import Options
from bridges.onnx.signature import PIXELS, VISION_GRAPH

MAX_REMEMBERED_TILES = 256
_BORDER = "<fake_token_around_image>"


@dataclass
class ImageTokens:
    """This class holds what stands for one image in a prompt."""

    tokens: list[int] = field(default_factory=list)
    states: ImageStates = field(default_factory=dict)


class ImageEncoder:
    """This class runs a model's image encoder, and remembers the latest tiles, since each turn sends them again."""

    def __init__(self, folder: Path, vocabulary: Vocabulary, options: Options) -> None:
        self._session = open_cpu_session(folder / VISION_GRAPH, options)
        self._tile_pixels: int = self._session.get_inputs()[0].shape[0]
        self._tile_tokens: int = self._session.get_outputs()[0].shape[1]
        self._vocabulary = vocabulary
        self._remembered: OrderedDict[bytes, ImageStates] = OrderedDict()

    def encode(self, images: list[protocol.Image], context_tokens: int) -> Work[list[ImageTokens]]:
        """Return the tokens of each image. Images that cannot fit the context are refused before any is encoded."""
        self._check_room(len(images), len(images), context_tokens)  # This spares reading very many headers.
        tiled_images = [TiledImage(image, self._tile_pixels) for image in images]
        self._check_room(sum(image.tile_count for image in tiled_images), len(images), context_tokens)
        results = []
        for image in tiled_images:
            result = yield from self._encode_image(image)
            results.append(result)
        return results

    def _check_room(self, tile_count: int, image_count: int, context_tokens: int) -> None:
        """Raise `BridgeError` if this many tiles would fill the context."""
        token_count = tile_count * self._tile_tokens
        if token_count >= context_tokens:
            raise protocol.prompt_too_long(f"at least {token_count} tokens in {image_count} images", context_tokens)

    def _encode_image(self, image: TiledImage) -> Work[ImageTokens]:
        """Write each tile after its row and column, and then the whole image."""
        result = ImageTokens()
        rows, whole = image.cut()
        line_break = ""
        for row_number, row in enumerate(rows, start=1):
            for column_number, tile in enumerate(row, start=1):
                yield from self._add_tile(result, f"{line_break}{_BORDER}<row_{row_number}_col_{column_number}>", tile)
                line_break = ""
            line_break = "\n"
        yield from self._add_tile(result, f"{line_break * 2}{_BORDER}<global-img>", whole)
        result.tokens += self._vocabulary.encode_raw(_BORDER)
        return result

    def _add_tile(self, result: ImageTokens, label: str, tile: NDArray[np.uint8]) -> Work[None]:
        yield
        digest = hashlib.sha256(tile.tobytes()).digest()
        states = self._remembered.pop(digest, None) or self._run(tile, digest)
        self._remembered[digest] = states
        if len(self._remembered) > MAX_REMEMBERED_TILES:
            self._remembered.popitem(last=False)
        result.tokens += [*self._vocabulary.encode_raw(label), *states]
        result.states |= states

    def _run(self, tile: NDArray[np.uint8], digest: bytes) -> ImageStates:
        """Run the encoder on one tile, and return the state of each of its tokens in order."""
        pixels = tile.astype(np.float32) / 127.5 - 1
        (states,) = self._session.run(None, {PIXELS: pixels})
        first_id = -1 - int.from_bytes(digest[:7], "little")
        return {first_id - number: state for number, state in enumerate(states[0])}
