"""This package turns speech into text with Whisper."""
