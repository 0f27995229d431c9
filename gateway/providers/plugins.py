"""This module loads protocols and provider rows from entry points. Hobgate's own are loaded as any plugin's are."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from typing import Any

from adapters.base import Backend, Endpoint
from adapters.errors import ErrorCode, GatewayError
from gateway.config.tables import Table
from gateway.providers.row import ProviderRow, inherit_quirks, read_row

PREFIX_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
INVALID_PREFIX_MESSAGE = "A prefix has only letters, digits, '.', '_' and '-'."


class Plugins:
    """This class holds the protocols and rows of the installed packages.

    A broken plugin does not stop the server. It is noted in `problems`, and its prefix answers with the reason.
    """

    def __init__(self) -> None:
        self.problems: dict[str, str] = {}
        self.protocols: dict[str, EntryPoint] = {}
        self.rows: dict[str, ProviderRow] = {}
        self.broken_prefixes: set[str] = set()
        installed = entry_points()
        # Hobgate's own entry points come first, so that no other package can take one of their names.
        for entry_point in sorted(installed.select(group="hobgate.protocols"), key=_is_third_party):
            self._try_to_add(self._add_protocol, entry_point)
        for entry_point in sorted(installed.select(group="hobgate.providers"), key=_is_third_party):
            problem = self._try_to_add(self._add_rows, entry_point)
            if problem and not self._has_fixed_row(entry_point.name):
                # Aliases and settings that name the prefix stay valid, so the server still starts.
                self.rows[entry_point.name] = ProviderRow(unavailable=problem)
                self.broken_prefixes.add(entry_point.name)

    def load_protocol(self, name: str) -> Callable[[Endpoint], Backend]:
        """Import and return a protocol's backend class. The import blocks, so call this in a thread."""
        entry_point = self.protocols[name]
        try:
            return entry_point.load()  # type: ignore[no-any-return]
        except GatewayError:
            raise
        except (Exception, SystemExit) as error:
            raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, _describe_problem(entry_point, error)) from error

    def _try_to_add(self, add: Callable[[EntryPoint], None], entry_point: EntryPoint) -> str | None:
        """Call `add`. If it fails, note the problem and return it."""
        try:
            add(entry_point)
        except (Exception, SystemExit) as error:
            problem = _describe_problem(entry_point, error)
            self.problems[entry_point.name] = problem
            return problem
        return None

    def _has_fixed_row(self, prefix: str) -> bool:
        """Return whether the prefix has a row that does not give way to a plugin's."""
        return prefix in self.rows and not self.rows[prefix].replaceable

    def _add_protocol(self, entry_point: EntryPoint) -> None:
        if entry_point.name in self.protocols:
            raise ValueError(f"the protocol '{entry_point.name}' exists already")
        self.protocols[entry_point.name] = entry_point
        # Hobgate's own protocols are known to load, and some take seconds, so they wait for their first request.
        if _is_third_party(entry_point) and not callable(entry_point.load()):
            raise TypeError("a protocol must be a class that takes an Endpoint")

    def _add_rows(self, entry_point: EntryPoint) -> None:
        """Add all of a plugin's rows, or none of them if one has a mistake."""
        raw_rows: Mapping[str, Any] = entry_point.load()
        table = Table(dict(raw_rows), entry_point.value)
        taken_prefixes = set(filter(self._has_fixed_row, self.rows))
        for row in self.rows.values():
            taken_prefixes.update(row.also)
        for prefix in table.values:
            if prefix in taken_prefixes:
                raise table.error(prefix, "The prefix is taken.")
            if not PREFIX_PATTERN.fullmatch(prefix):
                raise table.error(prefix, INVALID_PREFIX_MESSAGE)
        rows = {}
        for prefix in table.values:
            row = read_row(table.table(prefix), None, self.protocols)
            rows[prefix] = inherit_quirks(row, table.table(prefix), self.rows)
        for prefix, row in rows.items():
            for name in (prefix, *row.also):
                if not self._has_fixed_row(name):
                    self.rows.pop(name, None)
        self.rows.update(rows)


def _is_third_party(entry_point: EntryPoint) -> bool:
    return _package_name(entry_point) != "hobgate"


def _package_name(entry_point: EntryPoint) -> str:
    return _distribution_name(entry_point.dist) if entry_point.dist else entry_point.module


@lru_cache(maxsize=64)
def _distribution_name(distribution: Distribution) -> str:
    """Return a package's name. It is cached, since `Distribution.name` parses the whole metadata each time."""
    return distribution.name


def _describe_problem(entry_point: EntryPoint, error: BaseException) -> str:
    cause = f"{type(error).__name__}: {error}".rstrip(".")
    package = _package_name(entry_point)
    return f"The plugin '{entry_point.name}' of the package {package} is broken ({cause}). Upgrade or remove it."
