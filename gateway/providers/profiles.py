"""Resolves the profile of a model."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from adapters.profile import Profile
from gateway.config.tables import Table


def profile_fields(table: Table) -> dict[str, Any]:
    fields = table.fields(Profile)
    try:
        re.compile(fields.get("tool_id_pattern", ""))
    except re.error as error:
        raise table.error("tool_id_pattern", f"Not a regular expression: {error}.") from error
    return fields


class Profiles:
    def __init__(self, table: Table) -> None:
        """`table` is the user's `[profiles]`, whose keys are patterns for `prefix:model`."""
        self._overrides = {pattern: profile_fields(table.table(pattern)) for pattern in table.values}

    def resolver(self, prefix: str, of_row: dict[str, Any]) -> Callable[[str], Profile]:
        """The row's own fields, and over them each of the user's tables that matches, in the file's order."""

        @lru_cache(maxsize=256)
        def resolve(model: str) -> Profile:
            fields = dict(of_row)
            for pattern, overrides in self._overrides.items():
                if fnmatchcase(f"{prefix}:{model}", pattern) or fnmatchcase(model, pattern):
                    fields |= overrides
            return Profile(**fields)

        return resolve
