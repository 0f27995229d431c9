"""One server's entry in an `mcpServers` file, or under `[mcp]`. The server imports this at start: keep it light."""

import re
from collections.abc import Mapping

from msgspec import Struct


class Server(Struct, frozen=True, kw_only=True):
    command: str | None = None
    args: list[str] = []
    env: dict[str, str | int] = {}
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = {}
    disabled: bool = False
    trusted: bool = False
    """Whether to believe it when it says that a tool only reads. Such a tool then needs no approval."""
    timeout: float = 60


def expanded(text: str | int, variables: Mapping[str, str]) -> str:
    """With each `${NAME}` filled in. That is the only way in which a server gets a key."""

    def value(found: re.Match[str]) -> str:
        if found[1] not in variables and found[2] is None:
            raise ValueError(f"the variable {found[1]} is not set")
        return variables.get(found[1], found[2])

    return re.sub(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}", value, str(text))
