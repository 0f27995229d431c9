"""This package speaks Ollama's native API.

Ollama's OpenAI-style route is not used, because it cannot set the context size and cuts long prompts silently.

Ollama has no `tool_choice`. Only the chosen tools are offered, but a call cannot be forced, so a forcing choice is
named as dropped.
"""
