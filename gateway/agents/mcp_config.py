"""This module reads the list of MCP servers that the user has configured."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from agent.mcp.servers import Server
from gateway.config.files import ConfigError
from gateway.config.settings import Settings
from gateway.config.tables import Table


class McpConfig(NamedTuple):
    servers: dict[str, Server]
    """This maps the name of each enabled server to its settings."""
    variables: Mapping[str, str]
    """The servers' entries can use these variables."""


def read_mcp_config(settings: Settings) -> McpConfig:
    """Read the servers of the `mcpServers` file and of the `[mcp]` table, which wins a clash of names.

    The file is the one that the settings name, or `mcp.json` in Hobgate's home. A workspace's own file is never read
    unless the settings name it.
    """
    configured_path = settings.variables.get("HOBGATE_MCP_CONFIG") or settings.agent.mcp_file
    file = settings.home / "mcp.json"
    if configured_path:
        file = Path(os.path.expanduser(configured_path)).absolute()  # noqa: PTH111

    servers = {}
    if configured_path or settings.snapshot.exists(file):
        file_table = _parse_servers_table(settings.snapshot.read(file), file)
        for name in file_table.values:
            # Unknown keys are allowed here, because other MCP clients keep keys of their own in the same file.
            servers[name] = file_table.get(name, Server)
    settings_table = settings.config.table("mcp")
    for name in settings_table.values:
        servers[name] = Server(**settings_table.table(name).fields(Server))

    enabled_servers = {name: server for name, server in servers.items() if not server.disabled}
    return McpConfig(enabled_servers, settings.variables)


def _parse_servers_table(text: str, file: Path) -> Table:
    """Return the JSON file's `mcpServers` object, which some clients call `servers`."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{file} is not valid JSON: {error}.") from error
    for key in ("mcpServers", "servers"):
        if isinstance(document, dict) and key in document:
            return Table(document, str(file)).table(key)
    raise ConfigError(f"{file} has no `mcpServers`.")
