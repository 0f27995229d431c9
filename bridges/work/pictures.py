"""This module turns a video's stored frames into the pictures that a player shows."""

from typing import Any

import av
import numpy as np


def read_shown_size(frame: Any, stream: Any) -> tuple[int, int]:
    """Return the width and height of the upright picture, in square pixels."""
    width = round(frame.width * (stream.sample_aspect_ratio or 1))
    if _is_sideways(frame):
        return frame.height, width
    return width, frame.height


def to_shown_image(frame: Any, stream: Any) -> Any:
    """Return the frame as a Pillow image, upright and at full size."""
    return PictureFilter(frame, read_shown_size(frame, stream), "rgb24").apply(frame).to_image()


class PictureFilter:
    """This class makes frames upright, and gives them one size and pixel format. `first` is a frame of the video."""

    def __init__(self, first: Any, size: tuple[int, int], pixel_format: str) -> None:
        width, height = reversed(size) if _is_sideways(first) else size
        self._graph = av.filter.Graph()
        source = self._graph.add(
            "buffer",
            video_size=f"{first.width}x{first.height}",
            pix_fmt=first.format.name,
            time_base="1",
            colorspace=str(int(first.colorspace)),
            range=str(int(first.color_range)),
        )
        # The scaling comes first, because no other filter copes with a size that changes in mid-stream.
        steps = [("scale", f"{width}:{height}:out_range=tv"), ("format", pixel_format), *_list_turns(first)]
        filters = [self._graph.add(name, arguments) for name, arguments in steps]
        self._graph.link_nodes(source, *filters, self._graph.add("buffersink")).configure()

    def apply(self, frame: Any) -> Any:
        self._graph.push(frame)
        return self._graph.pull()


def _list_turns(frame: Any) -> list[tuple[str, str | None]]:
    """Return the filters that do what the frame's display matrix asks for. It can mirror as well as rotate."""
    turns: list[tuple[str, str | None]] = []
    if _is_sideways(frame):
        turns.append(("transpose", "cclock_flip"))
    horizontal, vertical = _read_display_matrix(frame).sum(axis=0)
    if horizontal < 0:
        turns.append(("hflip", None))
    if vertical < 0:
        turns.append(("vflip", None))
    return turns


def _is_sideways(frame: Any) -> bool:
    matrix = abs(_read_display_matrix(frame))
    return bool(matrix[0, 1] > matrix[0, 0])


def _read_display_matrix(frame: Any) -> Any:
    """Return the matrix that takes a stored point (x, y) to the screen. Only its proportions have a meaning."""
    data = frame.side_data.get("DISPLAYMATRIX")
    if data is None:
        return np.eye(2)
    return np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2]
