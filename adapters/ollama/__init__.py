"""This package speaks Ollama's native API.

Ollama's OpenAI-style route is not used, because it cannot set the context size and cuts long prompts silently.
"""
