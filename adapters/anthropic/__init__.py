"""This package speaks Anthropic's Messages protocol.

A Messages client's request goes as it was sent, with its `anthropic-version` and `anthropic-beta`, and the client gets
every block and event of the reply. Only the form may change: neighbouring messages of one role are merged, and blank
texts, nulls and some defaults are left out. What Anthropic would refuse is still repaired.

For any other client, system messages become the system text. One that follows signed thinking is sent as the user's,
since a change to the system text would void the signature. Messages has no JSON mode, so `json_object` becomes an
instruction. A turn that Anthropic pauses during a web search finishes as `length`.

The newest models refuse signed thinking once an earlier message has changed. Anthropic can be asked to pass over such
thinking, but Azure cannot, so there the request can fail.
"""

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
