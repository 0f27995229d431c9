"""Ollama's native API. Its OpenAI-style route cannot set the context size, and cuts long prompts silently."""
