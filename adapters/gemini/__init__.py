"""This package speaks Google's `generateContent` protocol, through the `google-genai` SDK.

Schemas go whole, as `parametersJsonSchema` and `responseJsonSchema`. Gemini 2.5 refuses a JSON answer beside tools, and
Gemini 3 beside a forced call, so the format is then asked for in words. A reply that Gemini pauses is resumed with
further requests, and its usage is their sum. A client of Gemini's own dialect resumes the reply itself, and is the only
one that gets a reply's images.

These rules are tested against a fake built from the SDK's types and recorded requests, not against Gemini.
"""

PROTOCOL = "gemini"
