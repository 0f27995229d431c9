"""This module defines the result of a failed validation, apart from the validator, which is slow to import."""

from typing import NamedTuple


class SchemaProblem(NamedTuple):
    """This class says why a text does not fit its schema."""

    message: str
    """The problem in words, for the model that wrote the text."""
    keyword: str | None
    """The JSON Schema keyword that failed, such as `required`. It is None if the text is not JSON."""
