"""The tools of MCP servers, on the official SDK."""
