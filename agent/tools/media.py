"""Tools for images, video and speech."""

import asyncio
import base64
import mimetypes
from pathlib import Path
from typing import Annotated

from pydantic import Field

from adapters.events import Picture, Transcript
from adapters.kinds import ImageRequest, TranscriptionRequest, Upload
from adapters.request import Json
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.asking import NO_VISION, ask, ask_in_words, vision_model
from agent.tools.offload import needs, offload, why_missing
from agent.tools.reading import FilePath
from agent.tools.web import fetch
from bridges.work import new_artifact

_LARGEST_UPLOAD = 100_000_000
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".svg")
_SOUNDS = (".wav", ".mp3", ".m4a", ".flac", ".ogg", ".opus")
Prompt = Annotated[str, Field(min_length=1, max_length=30_000)]
Size = Annotated[str, Field(description="Such as 1024x1024.")]


@tool(
    risk="low", permissions=("read",), timeout=600, obstacle=needs("media"), keywords="picture photo", suffixes=_IMAGES
)
async def describe_image_file(context: Context, path: FilePath, question: Prompt = "Describe this image.") -> Json:
    """Describe an image, or answer a question about it."""
    facts = await offload(context, "media:image", file=str(await asyncio.to_thread(context.file, path)))
    aside = " The first image is the whole drawing, and the rest are embedded in it." * bool(
        facts.get("embedded_images")
    )
    return await _described(context, facts, question + aside)


@tool(
    risk="low",
    permissions=("read",),
    timeout=900,
    obstacle=needs("media"),
    keywords="clip movie",
    suffixes=(".mp4", ".mov", ".mkv", ".webm", ".avi"),
    rare=("frames",),
)
async def describe_video_file(
    context: Context,
    path: FilePath,
    question: Prompt = "Describe this video.",
    frames: Annotated[int, Field(ge=1, le=16)] = 4,
) -> Json:
    """Get a video's length and size, and describe frames from it."""
    facts = await offload(context, "media:video", file=str(await asyncio.to_thread(context.file, path)), frames=frames)
    seconds = ", ".join(str(frame["second"]) for frame in facts["frames"])
    return await _described(context, facts, f"{question} These are its frames at {seconds} seconds.")


async def _described(context: Context, facts: Json, question: str) -> Json:
    images, model = facts.pop("images"), vision_model(context)
    if not model:
        return facts | {"description": None, "note": NO_VISION}
    return facts | {"description": await ask_in_words(context, model, question, images, None)}


def _why_no_speech(context: Context) -> str | None:
    model = context.settings.speech_model
    return (model.startswith("local:") and why_missing("media")) or context.models.obstacle(model)


@tool(
    risk="low",
    permissions=("read",),
    timeout=3600,
    obstacle=_why_no_speech,
    keywords="speech recording said listen",
    suffixes=_SOUNDS,
    rare=("language",),
)
async def transcribe_audio(
    context: Context, path: FilePath, language: Annotated[str, Field(description="Such as en.")] = ""
) -> Json:
    """Write out what is said in an audio or video file, with times in seconds."""
    audio, model = await asyncio.to_thread(_upload, context, path), context.settings.speech_model
    times = context.models.profile(model).timestamps
    request = TranscriptionRequest(
        model=model, audio=audio, language=language or None, timestamps=times, options=context.options
    )
    heard = next(event for event in await ask(context, request) if isinstance(event, Transcript))
    segments = [{"start": one.start, "end": one.end, "text": one.text.strip()} for one in heard.segments]
    return {"language": heard.language, "seconds": heard.seconds, "text": heard.text, "segments": segments}


def _why_no_images(context: Context) -> str | None:
    model = context.settings.image_model
    return context.models.obstacle(model) if model else "Name a model as agent.image_model in the configuration."


@tool(risk="medium", timeout=600, obstacle=_why_no_images, keywords="picture draw create illustration", rare=("size",))
async def generate_image(context: Context, prompt: Prompt, size: Size = "") -> Json:
    """Make an image from a description."""
    return await _painted(context, prompt, size, [])


@tool(
    risk="medium",
    permissions=("read",),
    timeout=600,
    obstacle=_why_no_images,
    keywords="picture change",
    rare=("size",),
)
async def edit_image(context: Context, path: FilePath, prompt: Prompt, size: Size = "") -> Json:
    """Make a changed copy of an image."""
    return await _painted(context, prompt, size, [await asyncio.to_thread(_upload, context, path)])


async def _painted(context: Context, prompt: str, size: str, images: list[Upload]) -> Json:
    model, extra = str(context.settings.image_model), {"size": size} if size else {}
    request = ImageRequest(model=model, prompt=prompt, images=images, extra=extra, options=context.options)
    picture = next(event for event in await ask(context, request) if isinstance(event, Picture))
    if picture.url and not picture.base64 and context.policy.untrusted_host(picture.url):
        return {"url": picture.url, "note": "The provider keeps the image there. download_file fetches it."}
    data = base64.b64decode(picture.base64) if picture.base64 else await fetch(context, picture.url or "")
    kind = "jpg" if data.startswith(b"\xff\xd8") else "webp" if data.startswith(b"RIFF") else "png"
    file = await asyncio.to_thread(new_artifact, f"image.{kind}", context.artifacts)
    return {"artifact": file.name, "bytes": await asyncio.to_thread(file.write_bytes, data)}


def _upload(context: Context, path: str) -> Upload:
    """The file's own name stays here."""
    if (file := context.file(path)).stat().st_size > _LARGEST_UPLOAD:
        raise ToolError(Failure.TOOL_ERROR, f"{path} is over {_LARGEST_UPLOAD // 10**6} MB.", "Split or compress it.")
    kind = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
    return Upload(f"upload{Path(path).suffix.lower()}", kind, file.read_bytes())
