"""This module describes one server's entry in an `mcpServers` file, or under `[mcp]`.

Hobgate imports this module at start, so keep it light.
"""

import re
from collections.abc import Mapping

from msgspec import Struct

_VARIABLE_REFERENCE = re.compile(r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")


class Server(Struct, frozen=True, kw_only=True):
    """This class says how to reach an MCP server: by a `command` to start, or at a `url`."""

    command: str | None = None
    """Hobgate starts this program."""
    args: list[str] = []
    """The program gets these arguments."""
    env: dict[str, str | int] = {}
    """The program gets these variables."""
    cwd: str | None = None
    """The program runs in this folder."""
    url: str | None = None
    """A running server has this address."""
    headers: dict[str, str] = {}
    """That server gets these headers."""
    disabled: bool = False
    """True leaves the server out."""
    trusted: bool = False
    """True lets the tools that the server marks as read-only run without approval."""
    timeout: float = 60
    """A call may take this long."""


def find_variable_names(server: Server) -> set[str]:
    """Return the names of the variables that a server's entry refers to."""
    texts = [server.command, server.url, *server.args, *server.env.values(), *server.headers.values()]
    return {reference["name"] for text in texts for reference in _VARIABLE_REFERENCE.finditer(str(text))}


def expand_variables(text: str | int, variables: Mapping[str, str]) -> str:
    """Fill in each `${NAME}`, `${env:NAME}` and `${NAME:-default}`. That is the only way in which a server gets a key.

    Raise `ValueError` if a variable is not set and has no default.
    """

    def look_up(reference: re.Match[str]) -> str:
        name = reference["name"]
        if name not in variables and reference["default"] is None:
            raise ValueError(f"the variable {name} is not set")
        return variables.get(name, reference["default"])

    return _VARIABLE_REFERENCE.sub(look_up, str(text))
