"""This module draws QR codes with Segno."""

import segno

from bridges.work import Json, WorkError, new_artifact

MAX_QR_BYTES = 2331
"""The largest QR code holds this much at the level M of error correction."""
_MODULE_PIXELS = 8


def draw(text: str, image_format: str) -> Json:
    """Save a QR code of the text as an artifact."""
    # A reader guesses the encoding of other text than ASCII, unless the code declares it.
    encoding = None if text.isascii() else "utf-8"
    try:
        code = segno.make_qr(text, error="M", encoding=encoding, eci=bool(encoding))
    except segno.DataOverflowError:
        raise WorkError(
            f"A QR code holds about {MAX_QR_BYTES:,} bytes, and the text has more.", "Shorten it."
        ) from None
    artifact = new_artifact(f"qr-code.{image_format}")
    code.save(str(artifact), scale=_MODULE_PIXELS, light="white")
    return {"artifact": artifact.name, "text": text}
