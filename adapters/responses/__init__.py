"""This package speaks OpenAI's Responses protocol, through the `openai` SDK.

By default nothing is stored at the provider, and each request holds the whole conversation.
"""

PROTOCOL = "responses"
