"""Protocols and rows from entry points, ours and other packages' alike."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from typing import Any

from adapters.base import Backend, Endpoint
from adapters.errors import ErrorCode, GatewayError
from gateway.config.tables import Table
from gateway.providers.row import ProviderRow, read_row

PREFIX = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
NOT_A_PREFIX = "A prefix has only letters, digits, '.', '_' and '-'."


class Plugins:
    """A broken plugin is noted in `problems`, and its prefix or protocol answers with the reason."""

    def __init__(self) -> None:
        self.problems: dict[str, str] = {}
        self.protocols: dict[str, EntryPoint] = {}
        self.rows: dict[str, ProviderRow] = {}
        self.broken_prefixes: set[str] = set()
        found = entry_points()
        for point in sorted(found.select(group="hobgate.protocols"), key=_ours_first):
            self._attempt(self._add_protocol, point)
        for point in sorted(found.select(group="hobgate.providers"), key=_ours_first):
            if (problem := self._attempt(self._add_rows, point)) and point.name not in self.rows:
                # Aliases and settings that name the prefix stay valid, so the server still starts.
                self.rows[point.name] = ProviderRow(unavailable=problem)
                self.broken_prefixes.add(point.name)

    def load_protocol(self, name: str) -> Callable[[Endpoint], Backend]:
        """The protocol's backend class. Imports it, so it blocks."""
        point = self.protocols[name]
        try:
            return point.load()  # type: ignore[no-any-return]
        except GatewayError:
            raise
        except (Exception, SystemExit) as error:
            raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, _problem(point, error)) from error

    def _attempt(self, add: Callable[[EntryPoint], None], point: EntryPoint) -> str | None:
        try:
            add(point)
        except (Exception, SystemExit) as error:
            self.problems[point.name] = _problem(point, error)
            return self.problems[point.name]
        return None

    def _add_protocol(self, point: EntryPoint) -> None:
        if self.protocols.setdefault(point.name, point) is not point:
            raise ValueError(f"the protocol '{point.name}' exists already")
        # Ours are known to load, and some take seconds, so they wait for their first request.
        if _package(point) != "hobgate" and not callable(point.load()):
            raise TypeError("a protocol must be a class that takes an Endpoint")

    def _add_rows(self, point: EntryPoint) -> None:
        given: Mapping[str, Any] = point.load()
        table = Table(dict(given), point.value)
        taken = {name for prefix, row in self.rows.items() for name in (prefix, *row.also)}
        for prefix in table.values:
            if prefix in taken or not PREFIX.fullmatch(prefix):
                raise table.error(prefix, "The prefix is taken." if prefix in taken else NOT_A_PREFIX)
        self.rows |= {prefix: read_row(table.table(prefix), None, self.protocols) for prefix in table.values}


def _package(point: EntryPoint) -> str:
    return _name_of(point.dist) if point.dist else point.module


@lru_cache(maxsize=64)
def _name_of(distribution: Distribution) -> str:
    return distribution.name  # Parses the package's whole metadata each time.


def _ours_first(point: EntryPoint) -> bool:
    return _package(point) != "hobgate"


def _problem(point: EntryPoint, error: BaseException) -> str:
    cause = f"{type(error).__name__}: {error}".rstrip(".")
    return f"The plugin '{point.name}' of the package {_package(point)} is broken ({cause}). Upgrade or remove it."
