"""Cuts, conversions and frames are checked by decoding them."""

import io

import av
import numpy as np
import pytest
from PIL import Image

from bridges.work import WorkError
from bridges.work.clips import convert

RATE = 22_050
SCENES = {"red": 300, "lime": 500, "blue": 700}
"""Each colour lasts a second, with a tone of this frequency."""


def write_video(file, codec="mpeg4"):
    with av.open(file, "w") as container:
        video = container.add_stream(codec, 10, width=64, height=48)
        audio = container.add_stream("aac", RATE, layout="mono")
        for colour, hertz in SCENES.items():
            for _ in range(10):
                container.mux(video.encode(av.VideoFrame.from_image(Image.new("RGB", (64, 48), colour))))
            tone = np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE).astype(np.float32) / 2
            frame = av.AudioFrame.from_ndarray(tone[np.newaxis], format="flt", layout="mono")
            frame.sample_rate = RATE
            container.mux(audio.encode(frame))
        container.mux(video.encode())
        container.mux(audio.encode())
    return str(file)


def strongest(picture):
    return "rgb"[np.argmax(picture.getpixel((20, 20)))]


def colours_of(data):
    with av.open(io.BytesIO(data)) as container:
        return "".join(strongest(frame.to_image()) for frame in container.decode(video=0))


def sound_of(data):
    """Return the length in seconds, and the frequency of each half."""
    with av.open(io.BytesIO(data)) as container:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
        seconds = len(samples) / container.streams.audio[0].rate
    tones = [np.abs(np.fft.rfft(half)).argmax() * 2 / seconds for half in np.array_split(samples, 2)]
    return seconds, [round(tone, -1) for tone in tones]


def test_a_cut_and_its_frames_hold_the_chosen_times(agent):
    write_video(agent.workspace / "a.mp4")
    result = agent.result("cut_or_convert_media", path="a.mp4", start="0:01.5", end=2.5)
    clip = agent.artifact(result["artifact"])
    assert (colours_of(clip), result["seconds"]) == ("gggggbbbbb", pytest.approx(1, abs=0.05))
    assert sound_of(clip) == (pytest.approx(1, abs=0.05), [500, 700])
    frames = agent.result("save_video_frames", path="a.mp4", times=[2, 0.99, "0:01"])["frames"]
    assert [strongest(Image.open(io.BytesIO(agent.artifact(frame["artifact"])))) for frame in frames] == list("brg")


@pytest.mark.parametrize("name", ["mp3", "wav", "flac", "m4a", "ogg", "opus", "mov", "mkv", "webm", "gif"])
def test_each_format_holds_the_same_cut(name, tmp_path, monkeypatch):
    monkeypatch.setenv("ARTIFACTS", str(tmp_path))
    data = (tmp_path / convert(write_video(tmp_path / "a.mp4"), 0.5, 1.5, name)["artifact"]).read_bytes()
    if name != "gif":
        assert sound_of(data) == (pytest.approx(1, abs=0.1), [300, 500])
    if name in ("mov", "mkv", "webm", "gif"):
        assert colours_of(data) == "rrrrrggggg"


def test_an_avi_file_keeps_the_frames_that_it_stores_out_of_order(tmp_path, monkeypatch):
    monkeypatch.setenv("ARTIFACTS", str(tmp_path))
    result = convert(write_video(tmp_path / "a.avi", "libx264"), 1.5, 2.5, "same")
    assert colours_of((tmp_path / result["artifact"]).read_bytes()) == "gggggbbbbb"


def test_a_cut_that_cannot_be_made_names_the_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("ARTIFACTS", str(tmp_path))
    video = write_video(tmp_path / "a.mp4")
    playlist = tmp_path / "list.mp4"
    playlist.write_text("ffconcat version 1.0\nfile a.mp4\n")
    for file, start, end, cause in [(video, 9, 0, "s long"), (video, 2, 1, "not after"), (playlist, 0, 0, "damaged")]:
        with pytest.raises(WorkError, match=cause):
            convert(str(file), start, end, "same")
