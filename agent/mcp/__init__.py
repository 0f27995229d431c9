"""This package offers the tools of MCP servers to the agent, through the official SDK."""
