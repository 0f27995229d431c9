"""This package speaks OpenAI's Chat Completions protocol, which most other servers speak too.

Unknown fields pass in both directions, except inside `stream_options` and to a vendor that is known to refuse them. A
server that renders a model's own chat template refuses what the template cannot show, so the rules for templates in
adapters/families/ go by the model's name, on a user's rows too.

The vendors' rules are tested against fakes that follow their SDKs and reported errors, not against the live services.
"""

PROTOCOL = "openai"
FILE_HEADER_NOTE = "_header"
"""This native field holds what stood before the base64 in a `file_data` that stated no useful media type."""
