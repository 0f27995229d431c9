"""This package speaks Google's `generateContent` protocol, through the `google-genai` SDK."""

PROTOCOL = "gemini"
