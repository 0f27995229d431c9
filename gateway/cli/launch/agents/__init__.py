"""Each module here knows how to point one coding agent at Hobgate.

A new agent's name must also be added to the command, in `gateway/cli/launch/__init__.py`.
"""

from gateway.cli.launch.agents import aider, claude, codex, gemini, opencode

AGENTS = {agent.program: agent for agent in (claude.AGENT, codex.AGENT, opencode.AGENT, gemini.AGENT, aider.AGENT)}
