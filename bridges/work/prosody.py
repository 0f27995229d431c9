"""This module measures the pace, pauses, pitch and loudness of speech. SwiftF0 finds the pitch.

The pace is in words a minute, from the first sound to the last. A pause is a stretch that is much quieter than the
recording's loud parts and holds no voice, so noise or music can hide one. Loudness is that of the mean of the channels,
in dB below full scale, without the silences.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from swift_f0 import FRAME_PERIOD, SAMPLE_RATE, SwiftF0

from bridges.text.csv_export import write_csv
from bridges.work import Json, WorkError, new_artifact
from bridges.work.recordings import Resampler, open_recording

MAX_RECORDING_MINUTES = 60
MIN_PAUSE_SECONDS = 0.25
MIN_SOUND_DB = -70
MIN_PITCH_CONFIDENCE = 0.5
_SILENCE_BELOW_PEAK_DB = 25
_PEAK_PERCENTILE = 99
_VOICE_ABOVE_BACKGROUND_DB = 15
_BACKGROUND_PERCENTILE = 5
_MUTED_BELOW_PEAK_DB = 80
"""A muted stretch tells nothing of the background."""
_WORKING_PEAK = 0.5
"""SwiftF0 misses the pitch of very quiet sound, so the samples are scaled to this peak."""


@dataclass(frozen=True)
class _Frames:
    """Each array has a value for every `FRAME_PERIOD` seconds."""

    times: NDArray[Any]
    pitch_hz: NDArray[Any]
    loudness_db: NDArray[Any]
    is_sound: NDArray[np.bool_]
    is_voiced: NDArray[np.bool_]


def check(file: str) -> None:
    """Raise `WorkError` if the recording cannot be measured."""
    _read_samples(file)


def analyze(file: str, text: str, passages: list[tuple[float, float, str]], unit: str, max_rows: int) -> Json:
    """Measure the whole recording and each passage, which is a `unit`. All the passages go in a CSV artifact."""
    frames = _read_frames(file)
    sound_times = frames.times[frames.is_sound]
    pauses = _find_pauses(sound_times)
    lengths = [end - start for start, end in pauses]
    speaking_seconds = float(sound_times[-1] - sound_times[0]) + FRAME_PERIOD
    result: Json = {
        "words_per_minute": round(_count_words(text) * 60 / speaking_seconds),
        **_measure_voice(frames, slice(None)),
        "word_count": _count_words(text),
        "speaking_seconds": round(speaking_seconds, 2),
        "pause_count": len(pauses),
        "total_pause_seconds": round(sum(lengths), 2),
        "longest_pause_seconds": round(max(lengths, default=0), 2),
    }
    if frames.is_voiced.any():
        result["pitch_range_hz"] = np.percentile(frames.pitch_hz[frames.is_voiced], [5, 95]).round().tolist()
    else:
        result["warning"] = "No pitch of a voice was found, so the words and their pace may be invented."
    longest = sorted(pauses, key=lambda pause: pause[0] - pause[1])[:max_rows]
    result["longest_pauses"] = [{"start": round(start, 2), "end": round(end, 2)} for start, end in longest]
    rows = [_measure_passage(frames, *passage) for passage in passages]
    result[f"{unit}s"] = rows[:max_rows]
    if len(rows) > max_rows:
        result[f"further_{unit}s_in_artifact"] = len(rows) - max_rows
    if rows:
        artifact = new_artifact("speech-analysis.csv")
        write_csv(artifact, [rows[0].keys(), *(row.values() for row in rows)])
        result["artifact"] = artifact.name
    return result


def _measure_passage(frames: _Frames, start: float, end: float, text: str) -> Json:
    """Measure a passage. Its pace leaves out the silence at its ends, which a speech model's times often include."""
    span = slice(*np.searchsorted(frames.times, [start, end]))
    sound_times = frames.times[span][frames.is_sound[span]]
    pace = None
    if len(sound_times):
        pace = round(_count_words(text) * 60 / (sound_times[-1] - sound_times[0] + FRAME_PERIOD))
    row = {"text": text.strip(), "start": round(start, 2), "end": round(end, 2), "words_per_minute": pace}
    return row | _measure_voice(frames, span)


def _measure_voice(frames: _Frames, span: slice) -> Json:
    """Return the median pitch of the voiced frames, and the mean power of those that are not silent."""
    pitches = frames.pitch_hz[span][frames.is_voiced[span]]
    powers = 10 ** (frames.loudness_db[span][frames.is_sound[span]] / 10)
    return {
        "pitch_hz": round(float(np.median(pitches))) if len(pitches) else None,
        "loudness_dbfs": round(float(10 * np.log10(powers.mean())), 1) if len(powers) else None,
    }


def _find_pauses(sound_times: NDArray[Any]) -> list[tuple[float, float]]:
    gaps = np.flatnonzero(np.diff(sound_times) >= MIN_PAUSE_SECONDS)
    return [(float(sound_times[gap]), float(sound_times[gap + 1])) for gap in gaps]


def _count_words(text: str) -> int:
    """Count the words between spaces, which does not suit Chinese or Japanese."""
    return len([word for word in text.split() if any(map(str.isalnum, word))])


def _read_frames(file: str) -> _Frames:
    samples = _read_samples(file)
    gain = _WORKING_PEAK / _find_peak(samples)
    samples *= gain
    track = SwiftF0(threads=1).detect(samples, SAMPLE_RATE)
    loudness_db = track.loudness_db - 20 * np.log10(gain)
    peak_db = np.percentile(loudness_db, _PEAK_PERCENTILE)
    background_db = np.percentile(loudness_db[loudness_db >= peak_db - _MUTED_BELOW_PEAK_DB], _BACKGROUND_PERCENTILE)
    has_pitch = track.confidence >= MIN_PITCH_CONFIDENCE
    # A speaker who is far from the microphone is no pause. A hum has a pitch too, but it is part of the background.
    is_faint_voice = has_pitch & (loudness_db >= background_db + _VOICE_ABOVE_BACKGROUND_DB)
    is_sound = is_faint_voice | (loudness_db >= peak_db - _SILENCE_BELOW_PEAK_DB)
    is_voiced = is_sound & has_pitch
    return _Frames(track.timestamps, track.pitch_hz, loudness_db, is_sound, is_voiced)


def _read_samples(file: str) -> NDArray[np.float32]:
    """Return the mean of the channels, at SwiftF0's rate. A constant offset, which nobody hears, is removed."""
    resampler = Resampler(SAMPLE_RATE)
    pieces = [np.zeros(0, np.float32)]
    sample_count = 0
    with open_recording(file) as recording:
        if not recording.audio:
            raise WorkError(f"{recording.name} holds no sound.")
        for _, frame in recording.decode([recording.audio]):
            for piece in resampler.resample(frame):
                pieces.append(piece.to_ndarray().mean(axis=0))
                sample_count += piece.samples
            if sample_count > MAX_RECORDING_MINUTES * 60 * SAMPLE_RATE:
                message = f"{recording.name} is over {MAX_RECORDING_MINUTES} minutes long."
                raise WorkError(message, "Cut a part with cut_or_convert_media.", "tool_error")
    samples = np.concatenate(pieces)
    if samples.size:
        samples -= samples.mean()
    if _find_peak(samples) < 10 ** (MIN_SOUND_DB / 20):
        raise WorkError("The recording is silent.", failure="tool_error")
    return samples


def _find_peak(samples: NDArray[np.float32]) -> float:
    return float(max(samples.max(initial=0), -samples.min(initial=0)))
