"""This package speaks OpenAI's Responses protocol, through the `openai` SDK.

By default nothing is stored at the provider, and each request holds the whole conversation.

A Responses client's request goes as it was sent, and the client gets the provider's items and events, with these
differences. The response's id and its store are Hobgate's. Events are numbered again, and lose their `obfuscation`
padding. The `tools` that a response repeats lack a hosted tool's `authorization` and `headers`.

This is tested with recorded replies of xAI and with generated ones, not against a live provider.
"""

PROTOCOL = "responses"
ENCRYPTED_REASONING = "reasoning.encrypted_content"
"""A request with this in its `include` gets reasoning items that it can send back."""
LOGPROBS = "message.output_text.logprobs"
"""A request with this in its `include` gets the log probabilities of the answer's tokens."""
