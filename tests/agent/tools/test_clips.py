"""Cuts, conversions and frames are checked by decoding them."""

import io
from fractions import Fraction

import av
import numpy as np
import pytest
from av.video.reformatter import Colorspace
from PIL import Image

from bridges.work import WorkError
from bridges.work.clips import convert, save_frames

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
    result = agent.result("cut_or_convert_media", path="a.mp4", start="0:01.5", end="2.5")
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


def write_stills(file, picture, seconds, prepare=lambda stream: None, **options):
    """Write a video with one frame at each of the times, in the colours of HD video."""
    with av.open(file, "w", options=options) as container:
        video = container.add_stream("libx264", 10, width=picture.width, height=picture.height, options={"bf": "0"})
        video.codec_context.colorspace = Colorspace.ITU709
        prepare(video)
        for second in seconds:
            frame = av.VideoFrame.from_image(picture).reformat(format="yuv420p", dst_colorspace=Colorspace.ITU709)
            frame.pts, frame.time_base = round(second * 10), Fraction(1, 10)
            container.mux(video.encode(frame))
        container.mux(video.encode())
    return str(file)


@pytest.mark.parametrize(
    ("degrees", "is_mirrored", "size", "corner"),
    [(0, True, (128, 48), (120, 8)), (90, False, (48, 128), (8, 120)), (-90, False, (48, 128), (40, 8))],
)
def test_a_clip_and_a_frame_look_as_in_a_player(degrees, is_mirrored, size, corner, tmp_path, monkeypatch):
    def prepare(stream):
        stream.set_display_rotation(degrees, hflip=is_mirrored)
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    monkeypatch.setenv("ARTIFACTS", str(tmp_path))
    picture = Image.new("RGB", (64, 48))
    picture.paste((30, 190, 60), (0, 0, 16, 16))
    video = write_stills(tmp_path / f"{'n' * 251}.mp4", picture, [0, 0.1], prepare)
    with av.open(tmp_path / convert(video, 0, 0, "webm")["artifact"]) as clip:
        from_clip = next(clip.decode(video=0)).to_image()
    with Image.open(tmp_path / save_frames(video, [0])["frames"][0]["artifact"]) as saved:
        for shown in (from_clip, saved):
            assert (shown.size, shown.getpixel(corner)) == (size, pytest.approx((30, 190, 60), abs=8))


def test_a_still_picture_lasts_and_a_file_with_no_stated_length_still_ends(tmp_path, monkeypatch):
    monkeypatch.setenv("ARTIFACTS", str(tmp_path))
    video = write_stills(tmp_path / "a.mkv", Image.new("RGB", (64, 48)), [0, 0.1, 0.2, 2, 4.9], live="1")
    assert [convert(video, 0.1, 4, name)["seconds"] for name in ("mp4", "gif")] == pytest.approx([3.9, 3.9], abs=0.05)
    with pytest.raises(WorkError, match=r"5\.00 s long"):
        save_frames(video, [9])
    with pytest.raises(WorkError, match=r"5\.00 s long"):
        convert(video, 9, 0, "same")


def write_sounds(file, codec, rate, sounds, **options):
    """Write each array of samples at its time in seconds."""
    with av.open(file, "w", options=options) as container:
        audio = container.add_stream(codec, rate, layout="mono")
        for second, samples in sounds.items():
            frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[np.newaxis], format="flt", layout="mono")
            frame.sample_rate, frame.pts = rate, second * rate
            container.mux(audio.encode(frame))
        container.mux(audio.encode())
    return file


def test_a_sound_keeps_its_times_through_a_gap_or_a_change_of_rate(tmp_path, monkeypatch):
    monkeypatch.setenv("ARTIFACTS", str(tmp_path))
    with_gap = write_sounds(tmp_path / "a.mkv", "pcm_s16le", RATE, {0: np.full(RATE, 0.25), 2: np.full(RATE, 0.5)})
    with av.open(tmp_path / convert(str(with_gap), 0, 0, "wav")["artifact"]) as clip:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in clip.decode(audio=0)]) / 2**15
    assert [part.mean() for part in np.array_split(samples, 3)] == pytest.approx([0.25, 0, 0.5], abs=0.01)

    # The first part's high bit rate makes FFmpeg take the joined file for much shorter than it is.
    joined = tmp_path / "joined.mp3"
    for rate, seconds in [(44_100, 2), (8000, 8)]:
        part = write_sounds(
            tmp_path / "part.mp3", "mp3", rate, {0: np.zeros(rate * seconds)}, write_xing="0", id3v2_version="0"
        )
        with joined.open("ab") as file:
            file.write(part.read_bytes())
    assert convert(str(joined), 7, 0, "wav")["seconds"] == pytest.approx(3.2, abs=0.1)


def test_a_cut_that_cannot_be_made_names_the_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("ARTIFACTS", str(tmp_path))
    video = write_video(tmp_path / "a.mp4")
    playlist = tmp_path / "list.mp4"
    playlist.write_text("ffconcat version 1.0\nfile a.mp4\n")
    for file, start, end, cause in [(video, 9, 0, "s long"), (video, 2, 1, "not after"), (playlist, 0, 0, "damaged")]:
        with pytest.raises(WorkError, match=cause):
            convert(str(file), start, end, "same")
