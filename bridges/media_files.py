"""This module opens audio and video with FFmpeg, which must not follow a playlist to other files or hosts."""

from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from av.container import InputContainer

_FORMATS = "wav,w64,mp3,flac,ogg,aac,aiff,amr,caf,mov,matroska,avi,asf,mpeg,mpegts,flv,gif"


def open_container(source: BinaryIO) -> "InputContainer":
    """Open a media file of a common format, with every protocol turned off."""
    import av

    limits = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
    return av.open(source, "r", container_options=limits, metadata_errors="replace")
