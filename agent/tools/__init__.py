"""Tools are typed functions. A package adds its own through the entry point `hobgate.tools`, as these are added."""

from agent.tools.tool import Context, Tool, tool
from agent.trace import Failure, ToolError

__all__ = ["Context", "Failure", "Tool", "ToolError", "tool"]
