"""OpenAI's Responses protocol, on the `openai` SDK. Nothing is stored at the provider: each request is whole."""

PROTOCOL = "responses"
