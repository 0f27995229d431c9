"""The MCP servers that the user has listed."""

import json
import os
from pathlib import Path

from agent.mcp.servers import Server
from gateway.config.files import ConfigError, read_text
from gateway.config.settings import Settings
from gateway.config.tables import Table


def read_servers(settings: Settings) -> tuple[dict[str, Server], Path]:
    """From an `mcpServers` file and from `[mcp]`, and that file's path. A workspace's own is not read unasked."""
    named = settings.variables.get("HOBGATE_MCP_CONFIG") or settings.agent.mcp_file
    file = Path(os.path.expanduser(named)).absolute() if named else settings.home / "mcp.json"  # noqa: PTH111
    servers = {}
    if named or os.path.lexists(file):
        listed = _listed(file)
        # Other clients keep keys of their own in the same file.
        servers = {name: listed.get(name, Server) for name in listed.values}
    own = settings.config.table("mcp")
    servers |= {name: Server(**own.table(name).fields(Server)) for name in own.values}
    return {name: server for name, server in servers.items() if not server.disabled}, file


def _listed(file: Path) -> Table:
    try:
        document = json.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{file} is not valid JSON: {error}.") from error
    key = next((key for key in ("mcpServers", "servers") if isinstance(document, dict) and key in document), None)
    if not key:
        raise ConfigError(f"{file} has no `mcpServers`.")
    return Table(document, str(file)).table(key)
