"""This package holds the agent's tools, which are typed functions.

Another package adds tools through the entry point `hobgate.tools`, in the same way as these are added.
"""

from agent.tools.tool import Context, Tool, tool
from agent.trace import Failure, ToolError

__all__ = ["Context", "Failure", "Tool", "ToolError", "tool"]
