"""Anthropic's Messages protocol, on the `anthropic` SDK."""
