"""This module prepares images and video for a vision model."""

import base64
import io
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from PIL import Image, ImageOps, UnidentifiedImageError

from bridges.media_files import open_container
from bridges.work import Json, WorkError, new_artifact

MAX_IMAGE_SIDE_PIXELS = 1568
MAX_FRAME_SIDE_PIXELS = 768
MAX_EMBEDDED_IMAGES = 4
MAX_SVG_TEXT_CHARACTERS = 2000
_EMBEDDED_IMAGE = re.compile(r"\s*data:image/(?:png|jpe?g|gif|webp);base64,")
_TEXT_TAG = re.compile(r"\b(text|title|desc)$")


def read_image(file: str) -> Json:
    """Return an image's format and size, with the data URLs to show a model under `images`."""
    path = Path(file)
    data = path.read_bytes()
    try:
        if path.suffix.lower() == ".svg":
            return _read_svg(data)
        picture = Image.open(io.BytesIO(data))
        upright = ImageOps.exif_transpose(picture)
        return {
            "format": picture.format,
            "width": upright.width,
            "height": upright.height,
            "images": [_to_data_url(upright)],
        }
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "it is no image of a known kind" if isinstance(error, UnidentifiedImageError) else error
        raise WorkError(f"{path.name} cannot be read: {cause}.") from None


def read_video(file: str, frames: int) -> Json:
    """Return a video's length and format, with `frames` evenly spaced frames, each also saved as an artifact."""
    import av

    try:
        with Path(file).open("rb") as source, open_container(source) as container:
            return _sample_video(container, frames, av.time_base)
    except (av.FFmpegError, IndexError):
        raise WorkError(f"{Path(file).name} is damaged, or holds no video.") from None


def _sample_video(container: Any, frame_count: int, ticks_per_second: int) -> Json:
    from bridges.work.pictures import to_shown_image

    stream = container.streams.video[0]
    seconds = (container.duration or 0) / ticks_per_second
    start = (container.start_time or 0) / ticks_per_second
    result: Json = {
        "seconds": round(seconds, 2),
        "width": stream.width,
        "height": stream.height,
        "fps": round(float(stream.average_rate or 0), 2),
        "codec": stream.codec_context.name,
        "has_audio": bool(container.streams.audio),
        "frames": [],
        "images": [],
    }
    for index in range(frame_count if seconds else 1):
        moment = start + seconds * (index + 0.5) / frame_count
        container.seek(int(moment * ticks_per_second))
        frame = _decode_until(container, stream, moment)
        if not frame:
            continue
        picture = to_shown_image(frame, stream)
        result["width"], result["height"] = picture.size
        picture.thumbnail((MAX_FRAME_SIDE_PIXELS, MAX_FRAME_SIDE_PIXELS))
        artifact = new_artifact(f"frame-{index + 1}.jpg")
        picture.save(artifact)
        result["frames"].append({"second": round((frame.time or 0) - start, 2), "artifact": artifact.name})
        result["images"].append(_to_data_url(picture))
    return result


def _decode_until(container: Any, stream: Any, moment: float) -> Any:
    """Return the first frame at or after `moment`, or else the last one. A seek stops at the key frame before it."""
    frame = None
    for frame in container.decode(stream):
        if (frame.time or 0) >= moment:
            break
    return frame


def _read_svg(data: bytes) -> Json:
    """Return a drawing's text, its rendering, and the first few images that are embedded in it."""
    import resvg_py

    root = ElementTree.fromstring(data)
    texts = [" ".join("".join(element.itertext()).split()) for element in root.iter() if _TEXT_TAG.search(element.tag)]
    embedded = _remove_outside_links(root)
    markup = ElementTree.tostring(root, encoding="unicode")
    rendering = bytes(resvg_py.svg_to_bytes(svg_string=markup, width=1024, height=1024, dpi=96))
    files = [rendering, *map(base64.b64decode, embedded[:MAX_EMBEDDED_IMAGES])]
    return {
        "format": "SVG",
        "text": " | ".join(filter(None, texts))[:MAX_SVG_TEXT_CHARACTERS],
        "embedded_images": len(embedded),
        "images": [_to_data_url(Image.open(io.BytesIO(file))) for file in files],
    }


def _remove_outside_links(root: ElementTree.Element) -> list[str]:
    """Delete each link to another file, which the renderer would read, and return the embedded images in base64."""
    embedded = []
    for element in root.iter():
        for name, value in list(element.attrib.items()):
            if not name.endswith("href") or value.startswith("#"):
                continue
            prefix = _EMBEDDED_IMAGE.match(value)
            if prefix:
                embedded.append(value[prefix.end() :])
            else:
                del element.attrib[name]
    return embedded


def _to_data_url(picture: Image.Image) -> str:
    """Encode a picture as a JPEG on white. The file's metadata, which can hold a location, is left out."""
    picture = picture.convert("RGBA")
    picture.thumbnail((MAX_IMAGE_SIDE_PIXELS, MAX_IMAGE_SIDE_PIXELS))
    opaque = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    buffer = io.BytesIO()
    opaque.save(buffer, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
