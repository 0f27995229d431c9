"""Each module here knows how to point one coding agent at Hobgate."""

from gateway.cli.launch.agents import aider, claude, codex, gemini, opencode

AGENTS = {agent.program: agent for agent in (claude.AGENT, codex.AGENT, opencode.AGENT, gemini.AGENT, aider.AGENT)}
