"""This package speaks OpenAI's Responses protocol, through the `openai` SDK.

By default nothing is stored at the provider, and each request holds the whole conversation.
"""

PROTOCOL = "responses"
ENCRYPTED_REASONING = "reasoning.encrypted_content"
"""A request with this in its `include` gets reasoning items that it can send back."""
LOGPROBS = "message.output_text.logprobs"
"""A request with this in its `include` gets the log probabilities of the answer's tokens."""
