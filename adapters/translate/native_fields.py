"""This module tells which fields of a message, a part, a call or a tool are worth a report when they are lost."""

from collections.abc import Iterator

from adapters.request import Json

NOTE_PREFIX = "_"
"""A name with this prefix is a dialect's own note about the request's form, and no field of the client's."""
# These fields only identify what holds them, or are also carried by its common fields.
_UNREPORTED_FIELDS = ("id", "index", "type", "status", "name", "namespace", "is_error")


def list_reportable_fields(fields: Json) -> Iterator[str]:
    """Yield the names of the fields that the client set, and that say something which the common fields do not."""
    for name, value in fields.items():
        if value and name not in _UNREPORTED_FIELDS and not name.startswith(NOTE_PREFIX):
            yield name
