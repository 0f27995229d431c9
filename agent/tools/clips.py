"""The tools here cut and convert audio and video, and take frames from a video."""

import asyncio
from typing import Annotated, Literal

from pydantic import Field

from adapters.request import Json
from agent.tools import Context, tool
from agent.tools.media import AUDIO_SUFFIXES, VIDEO_SUFFIXES
from agent.tools.offload import needs_extra, offload
from agent.tools.reading import FilePath

MAX_FRAMES = 50

_FORMAT_WORDS = "mp3 wav flac m4a ogg opus mp4 mov mkv webm gif"
MediaFormat = Literal["same", "mp3", "wav", "flac", "m4a", "ogg", "opus", "mp4", "mov", "mkv", "webm", "gif"]
Seconds = Annotated[float, Field(ge=0, le=1e6)]
ClockTime = Annotated[str, Field(pattern=r"^[0-9]{1,6}(:[0-5][0-9]){0,2}(\.[0-9]{1,3})?$")]
Time = Seconds | ClockTime


@tool(
    risk="low",
    permissions=("read",),
    timeout=1800,
    obstacle=needs_extra("media"),
    keywords=f"trim shorten soundtrack {_FORMAT_WORDS}",
    topic=f"cut trim shorten clip convert extract soundtrack {_FORMAT_WORDS}",
    suffixes=AUDIO_SUFFIXES + VIDEO_SUFFIXES,
)
async def cut_or_convert_media(
    context: Context,
    path: FilePath,
    start: Annotated[Time, Field(description="In seconds, or as minutes:seconds.")] = 0,
    end: Annotated[Time, Field(description="0 keeps all the rest.")] = 0,
    format: MediaFormat = "same",
) -> Json:
    """Cut a clip from an audio or video file, or convert it. An audio format keeps only a video's sound."""
    file = await asyncio.to_thread(context.file, path)
    result: Json = await offload(
        context, "clips:convert", file=str(file), start=_to_seconds(start), end=_to_seconds(end), format_name=format
    )
    return result


@tool(
    risk="low",
    permissions=("read",),
    timeout=600,
    obstacle=needs_extra("media"),
    keywords="screenshot snapshot thumbnail",
    topic="frame still screenshot snapshot thumbnail",
    suffixes=VIDEO_SUFFIXES,
)
async def save_video_frames(
    context: Context,
    path: FilePath,
    times: Annotated[
        list[Time], Field(min_length=1, max_length=MAX_FRAMES, description="In seconds, or as minutes:seconds.")
    ],
) -> Json:
    """Save the frames that a video shows at the given times, as images."""
    file = await asyncio.to_thread(context.file, path)
    result: Json = await offload(context, "clips:save_frames", file=str(file), times=list(map(_to_seconds, times)))
    return result


def _to_seconds(time: float | str) -> float:
    seconds = 0.0
    for part in str(time).split(":"):
        seconds = seconds * 60 + float(part)
    return seconds
