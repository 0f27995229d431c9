"""This package speaks Anthropic's Messages protocol."""

PROTOCOL = "anthropic"
BETA_HEADER = "anthropic-beta"
"""This header turns on beta features. A request carries the client's value among its native fields."""
FIRST_VERSION = "2023-06-01"
"""A Messages client that names no version of the API is taken to speak this one."""
CURRENT_VERSION = "2026-10-21"
"""A request from a client of another dialect is sent in this version, which is that of the `anthropic` SDK."""

# The Messages dialect leaves these notes among the native fields, so that Anthropic gets a request in its own form.
BLOCKS_NOTE = "_blocks"
"""The content was a list of one plain text block, and not a string. On a request, the note is about its `system`."""
POSITION_NOTE = "_position"
"""A tool's result had this place among the results of its message."""
ENCLOSING_MESSAGE_FIELD = "enclosing_message"
"""A user's message that holds only results becomes no message of ours, so a result has its unknown fields here."""
EVENT_NOTE = "_event"
"""In a reply, this holds the unknown fields of the stream event that opened a tool call."""
