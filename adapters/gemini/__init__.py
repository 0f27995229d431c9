"""Google's `generateContent` protocol, on the `google-genai` SDK."""

PROTOCOL = "gemini"
