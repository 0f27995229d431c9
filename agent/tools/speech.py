"""The tools here read text aloud, and measure how something was spoken."""

import asyncio
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace
from pydantic import Field

from adapters.errors import ErrorCode, GatewayError
from adapters.events import Audio, Event, Extra, Transcript
from adapters.kinds import SpeechRequest, TranscriptionRequest, Upload
from adapters.request import Json
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.asking import send_request
from agent.tools.media import AUDIO_SUFFIXES, VIDEO_SUFFIXES, read_upload, why_no_transcription
from agent.tools.offload import offload, why_missing
from agent.tools.reading import FilePath
from bridges.work import new_artifact

MAX_SPOKEN_CHARACTERS = 4096
MAX_ROWS = 100
MAX_ROWS_FOR_SMALL_MODEL = 5
_WORD_TIMES: Json = {"timestamp_granularities[]": ["word", "segment"]}
_ANALYSIS_WORDS = "pace pause pitch loudness loud intonation prosody monotone wpm"


class _Word(msgspec.Struct):
    word: str
    start: float
    end: float


def _why_no_voice(context: Context) -> str | None:
    model = context.settings.voice_model
    if model.startswith("local:") and why_missing("speech"):
        return why_missing("speech")
    return context.models.obstacle(model)


@tool(
    risk="medium",
    timeout=600,
    obstacle=_why_no_voice,
    keywords="speech narrate narration voiceover tts",
    topic="aloud loud speak say spoken speech voice narrate narration voiceover tts",
    rare=("voice", "speed"),
)
async def speak_aloud(
    context: Context,
    text: Annotated[str, Field(min_length=1, max_length=MAX_SPOKEN_CHARACTERS, description="The words to say.")],
    format: Literal["mp3", "wav", "flac", "opus"] = "mp3",
    voice: Annotated[str, Field(max_length=100, description="For a model that has several.")] = "alloy",
    speed: Annotated[float, Field(ge=0.25, le=4)] = 1,
) -> Json:
    """Turn text into speech: say it in a spoken voice, and save the audio."""
    if not any(map(str.isalnum, text)):
        raise ToolError(Failure.MISSING_INPUT, "The text has no words to say.")
    request = SpeechRequest(
        model=context.settings.voice_model,
        text=text,
        voice=voice,
        format=format,
        speed=None if speed == 1 else speed,
        options=context.options,
    )
    events = await send_request(context, request)
    data = b"".join(event.data for event in events if isinstance(event, Audio))
    if not data:
        raise ToolError(Failure.TOOL_ERROR, f"{request.model} gave no audio.")
    file = await asyncio.to_thread(new_artifact, f"speech.{format}", context.artifacts)
    await asyncio.to_thread(file.write_bytes, data)
    return {"artifact": file.name, "bytes": len(data)}


@tool(
    risk="low",
    permissions=("read",),
    timeout=3600,
    obstacle=lambda context: why_missing("prosody") or why_no_transcription(context),
    keywords=f"{_ANALYSIS_WORDS} fast slow",
    topic=f"{_ANALYSIS_WORDS} fast slow quickly slowly speech speaking speaker voice volume silence",
    suffixes=AUDIO_SUFFIXES + VIDEO_SUFFIXES,
)
async def analyze_speech(context: Context, path: FilePath, by: Literal["phrase", "word"] = "phrase") -> Json:
    """Measure the pace, pauses, pitch and loudness of the voice in a recording."""
    file = await asyncio.to_thread(context.file, path)
    audio = await asyncio.to_thread(read_upload, context, path)
    # The check comes first, since a transcription can take an hour or cost money.
    await offload(context, "prosody:check", file=str(file))
    events = await _transcribe(context, audio, wants_words=by == "word")
    transcript = next(event for event in events if isinstance(event, Transcript))
    words = _find_words(transcript, events) if by == "word" else []
    passages = [(word.start, word.end, word.word) for word in words]
    if not passages:
        passages = [(segment.start, segment.end, segment.text) for segment in transcript.segments]
    result: Json = await offload(
        context,
        "prosody:analyze",
        file=str(file),
        text=transcript.text,
        passages=passages,
        unit="word" if words else "phrase",
        max_rows=MAX_ROWS_FOR_SMALL_MODEL if context.run_id and context.is_small else MAX_ROWS,
    )
    if transcript.text.strip() and not passages:
        result["note"] = f"{context.settings.speech_model} gives no times, so only the whole recording is measured."
    elif by == "word" and passages and not words:
        result["note"] = f"{context.settings.speech_model} does not time single words, so these are phrases."
    return result


async def _transcribe(context: Context, audio: Upload, *, wants_words: bool) -> list[Event]:
    """Transcribe a file. If the model refuses to time each word, ask again without that."""
    model = context.settings.speech_model
    request = TranscriptionRequest(
        model=model,
        audio=audio,
        timestamps=context.models.profile(model).timestamps,
        options=context.options,
    )
    if wants_words and request.timestamps:
        try:
            return await send_request(context, replace(request, extra=_WORD_TIMES))
        except ToolError as error:
            cause = error.__cause__
            if not (isinstance(cause, GatewayError) and cause.code == ErrorCode.INVALID_INPUT):
                raise
    return await send_request(context, request)


def _find_words(transcript: Transcript, events: list[Event]) -> list[_Word]:
    """Return the timed words, or none if any lacks its times. A server lists them in the reply or in each segment."""
    holders = [event.fields for event in events if isinstance(event, Extra) and event.fields.get("words")]
    holders = holders or [segment.extra for segment in transcript.segments]
    try:
        return [word for holder in holders for word in msgspec.convert(holder.get("words") or [], list[_Word])]
    except msgspec.ValidationError:
        return []
