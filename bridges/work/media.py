"""Images and video, made ready for a vision model."""

import base64
import io
import re
from pathlib import Path
from xml.etree import ElementTree

from PIL import Image, ImageOps, UnidentifiedImageError

from bridges.containers import open_container
from bridges.work import Json, WorkError, new_artifact

_LONGEST_SIDE = 1568
_MOST_RASTERS = 4
_FRAME_SIDE = 768


def image(file: str) -> Json:
    """Its facts, and under `images` what a model is to be shown."""
    data = Path(file).read_bytes()
    try:
        if Path(file).suffix.lower() == ".svg":
            return _svg(data)
        picture = Image.open(io.BytesIO(data))
        kind, upright = picture.format, ImageOps.exif_transpose(picture)
        return {"format": kind, "width": upright.width, "height": upright.height, "images": [_data_url(upright)]}
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "it is no image of a known kind" if isinstance(error, UnidentifiedImageError) else error
        raise WorkError(f"{Path(file).name} cannot be read: {cause}.") from None


def video(file: str, frames: int) -> Json:
    import av

    try:
        with Path(file).open("rb") as source, open_container(source) as container:
            stream, seconds = container.streams.video[0], (container.duration or 0) / av.time_base
            facts = {"seconds": round(seconds, 2), "width": stream.width, "height": stream.height}
            facts |= {"fps": round(float(stream.average_rate or 0), 2), "codec": stream.codec_context.name}  # type: ignore[dict-item]
            taken, images, start = [], [], (container.start_time or 0) / av.time_base
            for number in range(frames if seconds else 1):
                moment = start + seconds * (number + 0.5) / frames
                container.seek(int(moment * av.time_base))
                frame = None
                for frame in container.decode(stream):
                    if (frame.time or 0) >= moment:
                        break
                if frame:
                    (picture := frame.to_image()).thumbnail((_FRAME_SIDE, _FRAME_SIDE))  # type: ignore[no-untyped-call]
                    picture.save(saved := new_artifact(f"frame-{number + 1}.jpg"))
                    taken.append({"second": round((frame.time or 0) - start, 2), "artifact": saved.name})
                    images.append(_data_url(picture))
            return facts | {"has_audio": bool(container.streams.audio), "frames": taken, "images": images}
    except (av.FFmpegError, IndexError):
        raise WorkError(f"{Path(file).name} is damaged, or holds no video.") from None


def _svg(data: bytes) -> Json:
    import resvg_py

    root, rasters = ElementTree.fromstring(data), []
    texts = [" ".join("".join(e.itertext()).split()) for e in root.iter() if re.search(r"\b(text|title|desc)$", e.tag)]
    for element in root.iter():
        for name, value in list(element.attrib.items()):
            if name.endswith("href") and not value.startswith("#"):
                if found := re.match(r"\s*data:image/(?:png|jpe?g|gif|webp);base64,", value):
                    rasters.append(value[found.end() :])
                else:  # The renderer would read any file that this names.
                    del element.attrib[name]
    markup = ElementTree.tostring(root, encoding="unicode")
    drawn = Image.open(io.BytesIO(bytes(resvg_py.svg_to_bytes(svg_string=markup, width=1024, height=1024, dpi=96))))
    inner = [Image.open(io.BytesIO(base64.b64decode(raster))) for raster in rasters[:_MOST_RASTERS]]
    facts = {"format": "SVG", "text": " | ".join(filter(None, texts))[:2000], "embedded_images": len(rasters)}
    return facts | {"images": [_data_url(picture) for picture in (drawn, *inner)]}


def _data_url(picture: Image.Image) -> str:
    """On white, and without the file's metadata, which can hold a location."""
    picture = picture.convert("RGBA")
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    saved = io.BytesIO()
    Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB").save(
        saved, "JPEG", quality=90
    )
    return f"data:image/jpeg;base64,{base64.b64encode(saved.getvalue()).decode()}"
