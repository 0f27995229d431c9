"""This module defines what the agent needs in order to follow a reload, and to be kept from causing one."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gateway.agents.mcp_config import McpConfig
from gateway.agents.writes import AgentWrites


@dataclass(frozen=True)
class LiveSettings:
    """Any thread may call these functions, which give what holds at that moment."""

    get_mcp: Callable[[], McpConfig]
    list_files: Callable[[], list[Path]]
    """This returns the paths of the settings files, which tools must not touch. They need not exist."""
    writes: AgentWrites
