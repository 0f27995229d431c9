"""This module reads an image, and cuts it into the square tiles that an image encoder takes."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from bridges import protocol
from bridges.onnx.machine import require_memory
from bridges.protocol import BridgeError

MAX_IMAGE_PIXELS = 100_000_000
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
_WORKING_BYTES_PER_PIXEL = 12
"""An image is in memory up to three times while it is turned upright and laid on white."""
_MAX_TILES_ON_A_SIDE = {"low": 1, "high": 4, "original": 4}
_USUAL_MAX_TILES_ON_A_SIDE = 2
_TOO_LARGE = f"is too large: the limit is {MAX_IMAGE_PIXELS // 1_000_000} million pixels in all. Make it smaller."

# Pillow warns above this size, and refuses twice as much. That is needed, since merely opening a GIF fills its canvas.
Image.MAX_IMAGE_PIXELS = MAX_IMAGE_PIXELS


class TiledImage:
    """This class plans the tiles of an image from its header, so that an image that is too large costs nothing."""

    def __init__(self, image: protocol.Image, tile_pixels: int) -> None:
        self._data = image.data
        self._tile_pixels = tile_pixels
        with self._open() as picture:
            self._width, self._height = picture.size
        if self._width * self._height > MAX_IMAGE_PIXELS:
            raise BridgeError("invalid_input", f"{self._describe()} {_TOO_LARGE}")
        self._max_tiles = _MAX_TILES_ON_A_SIDE.get(image.detail or "", _USUAL_MAX_TILES_ON_A_SIDE)

    @property
    def tile_count(self) -> int:
        """Return how many tiles there are, with the one that shows the whole image."""
        columns, rows = self._plan_grid(self._width, self._height)
        return 1 if columns == rows == 1 else columns * rows + 1

    def cut(self) -> tuple[list[list[NDArray[np.uint8]]], NDArray[np.uint8]]:
        """Return the rows of tiles, and the whole image as one tile. An image that fits one tile has no rows."""
        require_memory(self._describe(), self._width * self._height * _WORKING_BYTES_PER_PIXEL, "send a smaller image")
        with self._open() as opened:
            ImageOps.exif_transpose(opened, in_place=True)
            picture = _to_rgb(opened)
        columns, rows = self._plan_grid(*picture.size)
        side = self._tile_pixels
        stretched = picture.resize((columns * side, rows * side), Image.Resampling.LANCZOS)
        whole = np.asarray(stretched.resize((side, side), Image.Resampling.LANCZOS))
        if columns == rows == 1:
            return [], whole
        return [np.hsplit(row, columns) for row in np.vsplit(np.asarray(stretched), rows)], whole

    def _plan_grid(self, width: int, height: int) -> tuple[int, int]:
        """Return the columns and rows of tiles that cover the image, once it has been shrunk to fit the limit."""
        longest = max(width, height)
        tiles_on_long_side = min(math.ceil(longest / self._tile_pixels), self._max_tiles)
        return math.ceil(tiles_on_long_side * width / longest), math.ceil(tiles_on_long_side * height / longest)

    def _describe(self) -> str:
        return f"An image of {self._width} by {self._height} pixels"

    @contextmanager
    def _open(self) -> Iterator[Image.Image]:
        """Open the image, and turn any failure to decode it during the block into a `BridgeError`."""
        try:
            with Image.open(io.BytesIO(self._data), formats=_FORMATS) as picture:
                yield picture
        except Image.DecompressionBombError as error:
            raise BridgeError("invalid_input", f"An image {_TOO_LARGE}") from error
        except Exception as error:  # Pillow raises errors of many types for a damaged file.
            message = f"An image cannot be read. It is damaged, or is not one of {', '.join(_FORMATS)}."
            raise BridgeError("invalid_input", message) from error


def _to_rgb(picture: Image.Image) -> Image.Image:
    """Return the picture in 8-bit colour, on white wherever it is transparent."""
    if picture.mode.startswith("I;16"):  # Pillow would clip 16-bit grey, and not scale it.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    layer = picture.convert("RGBA")
    background = Image.new("RGB", picture.size, "white")
    background.paste(layer, mask=layer)
    return background
