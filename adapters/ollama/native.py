"""This module defines how the fields that only Ollama understands travel from its dialect to its backend.

A request's `native["ollama"]` holds them by the names under which another protocol reports them as dropped. An option
is therefore named as `options.top_k` is.
"""

from adapters.request import Json, Native

PROTOCOL = "ollama"
OPTION_PREFIX = "options."
ORIGINALS = "_originals"
"""This native field holds the client's own values for what the typed fields also express, such as `think`.

Every request of an Ollama client has it. Other protocols lose nothing by leaving it out, so they do not report it.
"""
UNKNOWN_MEDIA = "images"
"""An `OpaquePart` of this kind holds a member of `images` that is no known image, such as audio, under `base64`."""

# Hobgate sets these fields itself unless the client has. Any other field that it sets comes from the typed request.
_DEFAULTED_FIELDS = ("truncate", "shift")


def to_native(fields: Json) -> Native:
    return {PROTOCOL: fields} if fields else {}


def restore_native_fields(body: Json, native: Native) -> None:
    """Put an Ollama client's own fields and options in the body of a request to Ollama."""
    fields = dict(native.get(PROTOCOL, {}))
    originals = dict(fields.pop(ORIGINALS, {}))
    think = originals.pop("think", None)
    if think is not None and "think" in body:
        body["think"] = think
    for name, value in (fields | originals).items():
        if name.startswith(OPTION_PREFIX):
            body.setdefault("options", {})[name.removeprefix(OPTION_PREFIX)] = value
        elif name not in body or name in _DEFAULTED_FIELDS:
            body[name] = value


def with_native_fields(document: Json, native: Native) -> Json:
    """Return a message, a tool or a call with its unknown fields, including those of its `function`."""
    fields = native.get(PROTOCOL)
    if not fields:
        return document
    merged = fields | document
    if "function" in fields and "function" in document:
        merged["function"] = fields["function"] | document["function"]
    return merged
