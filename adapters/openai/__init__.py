"""This package speaks OpenAI's Chat Completions protocol, which most other servers speak too."""

PROTOCOL = "openai"
FILE_HEADER_NOTE = "_header"
"""This native field holds what stood before the base64 in a `file_data` that stated no useful media type."""
