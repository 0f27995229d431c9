import io

import numpy as np
import pytest
from PIL import Image

from bridges import protocol
from bridges.onnx.llm.vision.tiles import TiledImage

SIDE = 8
ROTATED_RIGHT = 6


def tiled(picture, detail=None, **options):
    file = io.BytesIO()
    picture.save(file, "PNG", **options)
    return TiledImage(protocol.Image(file.getvalue(), 0, detail), SIDE)


@pytest.mark.parametrize(
    ("size", "detail", "row_lengths"),
    [
        ((8, 3), None, []),
        ((9, 3), None, [2]),
        ((100, 75), None, [2, 2]),
        ((100, 75), "low", []),
        ((100, 75), "high", [4, 4, 4]),
        ((1, 999), "high", [1, 1, 1, 1]),
    ],
)
def test_the_tiles_cover_the_image_up_to_the_limit_of_its_detail(size, detail, row_lengths):
    image = tiled(Image.new("RGB", size), detail)
    rows, whole = image.cut()
    assert [len(row) for row in rows] == row_lengths
    assert image.tile_count == sum(row_lengths) + 1
    assert {tile.shape for row in [*rows, [whole]] for tile in row} == {(SIDE, SIDE, 3)}


def test_a_photograph_is_turned_upright():
    picture = Image.new("RGB", (16, 8), "blue")
    picture.paste("red", (0, 0, 8, 8))
    exif = Image.Exif()
    exif[Image.ExifTags.Base.Orientation] = ROTATED_RIGHT
    ((top,), (bottom,)), _ = tiled(picture, exif=exif).cut()
    assert (top[0, 0].tolist(), bottom[0, 0].tolist()) == ([255, 0, 0], [0, 0, 255])


@pytest.mark.parametrize(
    ("picture", "grey"),
    [
        (Image.new("RGBA", (4, 4), (0, 0, 0, 0)), 255),
        (Image.new("LA", (4, 4), (0, 0)), 255),
        (Image.new("P", (4, 4), (9, 9, 9)), 9),
        (Image.fromarray(np.full((4, 4), 0x4000, np.uint16)), 0x40),
    ],
    ids=["transparent", "transparent grey", "palette", "16 bits"],
)
def test_every_kind_of_pixel_looks_as_a_viewer_shows_it(picture, grey):
    _, whole = tiled(picture).cut()
    assert (whole == grey).all()


def test_an_image_that_does_not_fit_in_memory_is_refused_with_the_figures(monkeypatch):
    monkeypatch.setattr("bridges.onnx.machine.free_memory", lambda: 100_000_000)
    with pytest.raises(protocol.BridgeError, match=r"5000 by 4000 pixels needs 0\.24 GB of memory, and 0\.10 GB"):
        tiled(Image.new("1", (5000, 4000))).cut()


def test_a_small_file_that_claims_a_huge_size_is_refused_before_its_canvas_is_made(monkeypatch):
    file = io.BytesIO()
    Image.new("P", (1, 1)).save(file, "GIF", disposal=2)
    one_pixel = b",\0\0\0\0\1\0\1\0"
    data = file.getvalue().replace(one_pixel, one_pixel[:5] + b"\xff" * 4)
    Image.init()  # Some formats make an image when they are first imported.
    monkeypatch.delattr(Image.core, "fill")
    with pytest.raises(protocol.BridgeError, match="too large: the limit is 100 million"):
        TiledImage(protocol.Image(data, 0, None), SIDE)


def test_any_failure_of_the_decoder_is_put_down_to_the_image():
    file = io.BytesIO()
    Image.new("RGB", (1, 1)).save(file, "WEBP", exif=b"II*\0")
    with pytest.raises(protocol.BridgeError, match="cannot be read"):
        TiledImage(protocol.Image(file.getvalue(), 0, None), SIDE).cut()
